"""What the bridge stores. A record is JSON, beside the few columns that it is looked up by."""

import time
from sqlite3 import Connection
from typing import Generic, Literal, TypeVar

import msgspec
from msgspec import Struct

from farhand.bridge.risk import Risk
from farhand_bus.store import Origin
from farhand_schemas.ids import DESK, DESK_ACCOUNT, DESK_CHAT, OWNER, Account, Chat, Person
from farhand_schemas.inbound import Attachment, Message
from farhand_schemas.runs import Answer, Asked, Ended, Figures, LongText, Mode

DAY_MINUTES = 24 * 60
MIGRATIONS = (
    """
    CREATE TABLE chats (id TEXT PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE sessions (id TEXT PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE turns (id TEXT PRIMARY KEY, record BLOB NOT NULL, state TEXT NOT NULL);
    CREATE INDEX turns_unfinished ON turns (state) WHERE state != 'ended';
    CREATE TABLE needs (id TEXT PRIMARY KEY, record BLOB NOT NULL, state TEXT NOT NULL, request TEXT NOT NULL UNIQUE);
    CREATE INDEX needs_by_state ON needs (state);
    """,
    """
    ALTER TABLE sessions ADD COLUMN used_at REAL NOT NULL DEFAULT 0;
    CREATE INDEX sessions_by_use ON sessions (used_at);
    """,
)


class Speaker(Struct, frozen=True):
    chat: Chat
    account: Account
    person: Person

    @property
    def at_desk(self) -> bool:
        return self.chat.app == DESK


DESK_SPEAKER = Speaker(DESK_CHAT, DESK_ACCOUNT, OWNER)


class Paste(Struct):
    """A message whose rest may still come."""

    message: Message
    late: bool
    too_long: bool = False
    seam: str = ""
    """What goes between its text and the next part."""


class ChatState(Struct, kw_only=True):
    id: str
    speaker: Speaker
    session: str = ""
    last_project: str = ""
    used_at: float = 0
    greeting: bool = False
    """A back-online line is on its way, so a further restart needs none."""
    quiet: tuple[int, int] | None = None
    """The minutes of the day from which and until which answers are silent. The same twice: all day."""
    paste: Paste | None = None
    late_turns: list[str] = []
    late_others: int = 0
    """Old messages that the chat has yet to be told about: prompts, and a count of the rest."""
    withheld: list[str] = []
    """The ids of views that policy held back, until the chat can be put right."""

    def is_quiet(self, now: float) -> bool:
        """By this computer's clock and time zone."""
        if self.quiet is None:
            return False
        (start, end), local = self.quiet, time.localtime(now)
        return (local.tm_hour * 60 + local.tm_min - start) % DAY_MINUTES < ((end - start) % DAY_MINUTES or DAY_MINUTES)


class Session(Struct, kw_only=True):
    id: str
    person: Person
    project: str
    """Empty for a Chat session."""
    folder: str
    harness: str
    mode: Mode = "ask"
    grants: list[str] = []
    figures: Figures = Figures()
    created_at: float
    title: str = ""
    """The first line of its first prompt."""
    used_at: float = 0
    """When its last turn started, to the minute."""


class Turn(Struct, kw_only=True):
    id: str
    session: str
    """Empty for a message that came too late to run, unless it was written in a session's thread."""
    speaker: Speaker
    origin: Origin
    prompt: LongText
    said_at: float
    age: float = 0
    position: int = 0
    """How old its message was at `said_at`, and its place in its chat."""
    files: list[Attachment] = []
    """Those that have yet to be fetched. The turn cannot start before."""
    inbox: list[str] = []
    """The paths of those that have been."""
    state: Literal["queued", "running", "held", "ended"] = "queued"
    mode: Mode = "ask"
    """The session's when it was sent, or a stricter one chosen before it started."""
    commands: int = 0
    """Commands and tools that were allowed, and may have changed files."""
    next_up: bool = False
    stopping: bool = False
    retried: bool = False
    started_at: float = 0
    ended_at: float = 0
    result: Ended | None = None
    status_revision: int = 0
    """0 until a status message is posted."""
    delivery: Literal["", "sending", "delivered", "withheld", "undeliverable"] = ""
    reason: str = ""
    """Why it is held, or why its answer did not arrive."""


class Card(Struct):
    """A need as one chat has it."""

    speaker: Speaker
    posts: int = 0
    posted_epoch: int = 0
    shown_at: int = 0
    """Its position in the chat, once it has arrived."""
    step_seen_at: float = 0
    """When it came to show the question that is now asked, if that is not the first."""
    unseen: bool = False
    """It was withheld or could not be delivered."""


class Need(Struct, kw_only=True):
    id: str
    request: str
    asked: Asked
    risk: Risk | None
    created_at: float
    reaches_vault: bool = False
    """It names a vault from a session outside it, so a chat app sees none of it."""
    state: Literal["open", "allowed", "denied", "stopped", "expired"] = "open"
    confirm_by: float | None = None
    """Set after the first tap on a destructive action."""
    answers: list[Answer] = []
    ticked: list[int] = []
    """The choices ticked so far, in a question that takes several."""
    decided_by: str = ""
    """An app's name."""
    decided_at: float = 0
    granted: bool = False
    cards: list[Card] = []
    """Empty if a rule decided it. The first is in the chat that its turn came from."""
    revision: int = 0
    step_revision: int = 0
    """The last revision that showed an earlier question."""
    file: str = ""
    """The whole action, for a card that shows only its beginning."""


R = TypeVar("R", ChatState, Session, Turn, Need)


class Table(Generic[R]):
    def __init__(self, db: Connection, name: str, kind: type[R], *columns: str) -> None:
        self._db, self._name, self._columns = db, name, columns
        self._kind: type[R] = kind

    def get(self, id: str) -> R | None:
        return next(iter(self.where("id = ?", id)), None)

    def __getitem__(self, id: str) -> R:
        return self.where("id = ?", id)[0]

    def where(self, clause: str, *values: object) -> list[R]:
        """Matching records, oldest first."""
        rows = self._db.execute(f"SELECT rowid, record FROM {self._name} WHERE {clause}", values)
        return [msgspec.json.decode(record, type=self._kind) for _, record in sorted(map(tuple, rows))]

    def latest(self, limit: int) -> list[R]:
        return self.where("1 ORDER BY rowid DESC LIMIT ?", limit)

    def put(self, record: R) -> None:
        self._db.execute(
            f"INSERT INTO {self._name} VALUES (?, ?{', ?' * len(self._columns)}) ON CONFLICT (id) DO UPDATE SET "
            + ", ".join(f"{column} = excluded.{column}" for column in ("record", *self._columns)),
            (record.id, msgspec.json.encode(record), *(getattr(record, column) for column in self._columns)),
        )
