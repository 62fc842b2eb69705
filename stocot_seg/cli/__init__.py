"""Arguments, progress and messages. `--help` imports no numerical library."""
