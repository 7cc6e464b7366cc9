"""A service's own SQLite file: its state, how far it has read, its timers and the events it owes the bus.

All four change in one transaction, so a crash leaves either the whole effect of an event or none of it.
"""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from farhand_bus.disk import locked
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_schemas import topics
from farhand_schemas.events import MAX_EVENT_BYTES, Event
from farhand_schemas.ids import derived_id, new_id

STORAGE_ERRORS = (sqlite3.OperationalError, OSError)

_MIGRATIONS = (
    """
    CREATE TABLE bus_outbox (n INTEGER PRIMARY KEY AUTOINCREMENT, event BLOB NOT NULL);
    CREATE TABLE bus_values (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
    CREATE TABLE bus_timers (
        kind TEXT, key TEXT, due REAL NOT NULL, trace TEXT NOT NULL, cause TEXT NOT NULL, PRIMARY KEY (kind, key)
    ) WITHOUT ROWID;
    CREATE TABLE bus_parked (id TEXT PRIMARY KEY, event BLOB NOT NULL, error TEXT NOT NULL, retry INTEGER DEFAULT 0);
    """,
)


def is_storage_error(error: BaseException) -> bool:
    """Whether the disk failed, and not the code: trying again later may work."""
    if isinstance(error, sqlite3.OperationalError):
        return error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_ERROR
    return isinstance(error, OSError) and not isinstance(error, FileNotFoundError)


def connect(path: Path, **migrations: Sequence[str]) -> sqlite3.Connection:
    """Open a database and bring each named set of numbered migrations up to date. Released ones never change."""
    path.touch(0o600)
    db = sqlite3.connect(path, isolation_level=None, timeout=10)
    db.row_factory = sqlite3.Row
    if not path.stat().st_size:
        with locked(path.parent / "create.lock"):  # SQLite does not wait for a rival while it changes this mode
            db.execute("PRAGMA journal_mode=WAL")
    db.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON;")
    # A short log is soon written over in place, which flushes faster than growing it.
    db.execute("PRAGMA wal_autocheckpoint=100")
    wanted = {name: len(steps) for name, steps in migrations.items()}
    if _versions(db) == wanted:
        return db
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute("CREATE TABLE IF NOT EXISTS versions (name TEXT PRIMARY KEY, version INTEGER NOT NULL)")
        found = _versions(db)
        if any(version > wanted.get(name, 0) for name, version in found.items()):
            raise FarhandError(f"{path} was written by a newer Farhand. Upgrade Farhand to open it.")
        for name, steps in migrations.items():
            for step in steps[found.get(name, 0) :]:
                for statement in step.split(";\n"):
                    db.execute(statement)
            db.execute("REPLACE INTO versions VALUES (?, ?)", (name, len(steps)))
    return db


def open_existing(home: Home, service: str) -> sqlite3.Connection | None:
    """For the tables that every store has. None if the service has not made its store yet."""
    if not home.database(service).exists():
        return None
    db = sqlite3.connect(home.database(service), isolation_level=None, timeout=10)
    return db if _versions(db) else None


def _versions(db: sqlite3.Connection) -> dict[str, int]:
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'versions'").fetchone():
        return {}
    return dict(db.execute("SELECT name, version FROM versions"))


class Origin(Struct, frozen=True):
    """A place in a trace. Store it to give later work the right cause."""

    trace: str = ""
    cause: str = ""


def envelope(
    source: str, body: Struct, origin: Origin | None = None, *, id: str = "", to: str = "", note: str = ""
) -> Event:
    encoded = msgspec.json.encode(body)
    if len(encoded) > MAX_EVENT_BYTES:
        raise ValueError(f"an event of {len(encoded)} bytes is over the limit of {MAX_EVENT_BYTES}")
    id, origin = id or new_id(10), origin or Origin()
    return Event(
        id=id,
        topic=topics.BY_BODY[type(body)].name,
        source=source,
        time=time.time(),
        trace=origin.trace or id,
        cause=origin.cause,
        to=to,
        note=note,
        body=Raw(encoded),
    )


class Transaction:
    """What a handler works through. Nothing is published, and no `after` runs, until it has committed."""

    def __init__(self, store: "Store", origin: Origin, event: Event | None) -> None:
        self.db = store.db
        self.origin = origin
        self.source = event.source if event else store.name
        """Who published the event being handled, as the broker vouches."""
        self.events: list[Event] = []
        self.callbacks: list[Callable[[], object]] = []
        self.timers_changed = False
        self._name = store.name
        self._handling = event.id if event else ""

    def emit(self, body: Struct, *, to: str = "", note: str = "", origin: Origin | None = None) -> None:
        id = derived_id(self._handling, self._name, len(self.events)) if self._handling else ""
        self.events.append(envelope(self._name, body, origin or self.origin, id=id, to=to, note=note))

    def after(self, callback: Callable[[], object]) -> None:
        self.callbacks.append(callback)

    def get(self, name: str, default: Any = None) -> Any:
        row = self.db.execute("SELECT value FROM bus_values WHERE name = ?", (name,)).fetchone()
        return row[0] if row else default

    def set(self, name: str, value: str | float | None) -> None:
        self.db.execute("REPLACE INTO bus_values VALUES (?, ?)", (name, value))

    def set_timer(self, kind: str, key: str, due: float) -> None:
        """Run the `kind` timer handler with `key` at wall-clock time `due`, even after a restart."""
        self.db.execute(
            "REPLACE INTO bus_timers VALUES (?, ?, ?, ?, ?)", (kind, key, due, self.origin.trace, self.origin.cause)
        )
        self.timers_changed = True

    def clear_timer(self, kind: str, key: str) -> None:
        self.db.execute("DELETE FROM bus_timers WHERE kind = ? AND key = ?", (kind, key))
        self.timers_changed = True


class Store:
    """The desk opens a service's store through that service's own code, so its commands work with the group down."""

    def __init__(self, home: Home, name: str, migrations: Sequence[str] = ()) -> None:
        self.name = name
        self.db = connect(home.database(name), bus=_MIGRATIONS, service=migrations)

    @contextmanager
    def begin(self, origin: Origin | None = None, event: Event | None = None) -> Iterator[Transaction]:
        """A bare transaction, for a caller that deals with the events itself."""
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield Transaction(self, origin or Origin(), event)

    @contextmanager
    def transaction(self, origin: Origin | None = None) -> Iterator[Transaction]:
        """From outside the service, which publishes the events when it is next refreshed or started."""
        with self.begin(origin) as tx:
            yield tx
            self.owe(tx.events)

    def owe(self, events: Sequence[Event]) -> None:
        self.db.executemany(
            "INSERT INTO bus_outbox (event) VALUES (?)",
            [(msgspec.json.encode(event),) for event in events if topics.BY_NAME[event.topic].durable],
        )
