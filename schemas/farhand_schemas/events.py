"""The envelope around every event, and the few events that belong to no one service."""

from msgspec import Raw, Struct

SCHEMA_VERSION = 1
MAX_EVENT_BYTES = 1 << 20


class Event(Struct, frozen=True, kw_only=True):
    id: str
    topic: str
    source: str
    time: float
    version: int = SCHEMA_VERSION
    trace: str
    """The id of the first event in this chain of causes."""
    cause: str = ""
    to: str = ""
    """On an addressed topic, the one reader that gets it."""
    note: str = ""
    """A reason for the trace to show. Never anyone's text."""
    body: Raw


class Activity(Struct, frozen=True):
    """A line for the activity log."""

    kind: str
    text: str
    notice: bool = False
    """The desk should look at it."""


class Erase(Struct, frozen=True):
    """Asks the broker to wipe the body of this event's cause."""


class Ping(Struct, frozen=True):
    pass


class Pong(Struct, frozen=True):
    pid: int
