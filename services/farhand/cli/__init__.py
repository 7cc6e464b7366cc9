"""The desk, as a command line."""
