"""One module a command. Each offers `command`, and imports its work only when run."""
