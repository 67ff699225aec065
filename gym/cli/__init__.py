"""The `gym` command: one file for each of its commands."""
