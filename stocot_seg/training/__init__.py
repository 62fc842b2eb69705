"""The training loop, the run directory, devices and processes."""
