"""The process group."""
