"""The error that is shown to a person as it is."""


class FarhandError(Exception):
    """Its text names the cause and the next step."""
