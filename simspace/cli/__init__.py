"""The commands: arguments to settings, progress and exit codes."""
