"""The commands as functions. Each resolves the task once, and calls it."""
