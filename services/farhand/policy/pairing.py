"""Requests to pair. A code or a link only asks: the desk alone confirms."""

import os
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import astuple

from farhand_schemas.ids import Account, new_id
from farhand_schemas.inbound import Message

LIFETIME_SECONDS = 600
MOST_PENDING = 3
"""On each app."""
MOST_ACCOUNTS = 5
_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # 32 characters, none that look alike


class Request(Struct, frozen=True):
    code: str
    app: str
    user_id: str
    name: str
    chat_id: str
    via: str
    expires_at: float


def pending(db: Connection, now: float) -> list[Request]:
    return [Request(*row) for row in db.execute("SELECT * FROM requests WHERE expires_at > ? ORDER BY rowid", (now,))]


def new_link(db: Connection, now: float) -> str:
    """Only the newest link works. Older ones are remembered for a day, to say that they have expired."""
    db.execute("DELETE FROM links WHERE expires_at < ?", (now - 86400,))
    db.execute("UPDATE links SET expires_at = min(expires_at, ?)", (now,))
    db.execute("INSERT INTO links VALUES (?, ?)", (code := new_id(16), now + LIFETIME_SECONDS))
    return code


def use_link(db: Connection, message: Message, now: float) -> bool | None:
    """Spend the link that this message came by. False if it no longer works, None if there is no such link."""
    verb, code = message.command or ("start", message.text.strip().strip("`"))
    if verb != "start" or not db.execute("SELECT 1 FROM links WHERE code = ?", (code,)).fetchone():
        return None
    return bool(
        db.execute("UPDATE links SET expires_at = ?1 - 1 WHERE code = ?2 AND expires_at > ?1", (now, code)).rowcount
    )


def ask(db: Connection, account: Account, message: Message, via: str, now: float) -> tuple[Request, bool] | None:
    """The account's request and whether it is new, or None while too many others wait. A link always gets a place."""
    waiting = [request for request in pending(db, now) if request.app == account.app]
    if via == "code":
        for request in waiting:
            if request.user_id == account.user_id:
                return request, False
        if len(waiting) >= MOST_PENDING:
            return None
    code = "".join(_ALPHABET[byte % 32] for byte in os.urandom(8))
    request = Request(
        code, account.app, account.user_id, message.name[:64], message.chat.id, via, now + LIFETIME_SECONDS
    )
    db.execute("DELETE FROM requests WHERE expires_at <= ?", (now,))
    db.execute("REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?)", astuple(request))
    return request, True
