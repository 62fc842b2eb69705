"""Workflows of several commands: `compare` and `demo`."""
