"""Lists the cases of a manifest or directory, and reads each case into validated arrays."""
