"""The `Task` protocol, its records, and the parts of each command that do not depend on the task."""
