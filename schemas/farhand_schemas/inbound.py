"""What people send, from a connector through policy to the bridge."""

import re
from typing import Literal

from msgspec import Struct

from farhand_schemas.ids import Account, Chat, Person

PASTE_SECONDS = 2.0
"""How long the rest of a paste may take to follow a part marked `more`."""

_COMMAND = re.compile(r"\s*/([A-Za-z][\w-]*)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)


class Message(Struct, frozen=True, kw_only=True, tag=True):
    chat: Chat
    account: Account | None
    """None when the platform names no sender."""
    name: str = ""
    direct: bool = True
    text: str
    origin: Literal["typed", "forwarded", "quoted", "caption"] = "typed"
    """Only typed text can be a command or a decision."""
    attachment: str = ""
    """What came with the text, in a word or two ("photo"). It is not downloaded."""
    seen_at: float
    """When the connector first saw it, by this computer's clock."""
    age: float = 0.0
    """Seconds from sending to `seen_at`, by the platform's clock alone."""
    position: int = 0
    """Its place in the chat. Whatever comes later, from either side, has a higher one."""
    more: bool = False
    """The text is so near the platform's limit that the rest of a paste may follow."""

    @property
    def command(self) -> tuple[str, str] | None:
        """The verb and the rest of `/verb@bot rest`."""
        found = _COMMAND.fullmatch(self.text) if self.origin == "typed" else None
        return (found[1].lower().replace("-", "_"), (found[2] or "").strip()) if found else None

    @property
    def verb(self) -> str:
        return (self.command or ("", ""))[0]


class Tap(Struct, frozen=True, kw_only=True, tag=True):
    """A button was pressed."""

    chat: Chat
    account: Account | None
    direct: bool = True
    action: str
    """The button's `verb:argument`."""
    seen_at: float

    @property
    def verb(self) -> str:
        return self.action.partition(":")[0]


def is_stop(said: Message | Tap) -> bool:
    return said.verb == "stop" or (isinstance(said, Message) and said.verb == "cancel")


class Inbound(Struct, frozen=True):
    said: Message | Tap


class Admitted(Struct, frozen=True):
    said: Message | Tap
    account: Account
    person: Person
    late: bool = False
    """Too old to act on unasked."""


class FromDesk(Struct, frozen=True):
    said: Message | Tap


class UnstoredStop(Struct, frozen=True):
    """A Stop that the journal could not take, as on a full disk. The stored one follows when it can."""

    said: Message | Tap


class AdmittedStop(Struct, frozen=True):
    said: Message | Tap


class Refused(Struct, frozen=True):
    """Where a message stopped. The envelope's note gives the reason."""
