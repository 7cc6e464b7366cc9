"""Commands and buttons, by subject."""
