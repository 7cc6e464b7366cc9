"""What Farhand shows, from the bridge through policy to a connector."""

from typing import Literal

from msgspec import Struct

from farhand_schemas.ids import Account, Chat

PAIRING = "pair-"
"""How the ids of replies about pairing begin. They alone may go to someone who is not paired."""

Kind = Literal["plain", "card", "picker"]
"""A `card` gets the accent colour. A `picker`'s buttons are one choice, and become a drop-down in private."""


class Block(Struct, frozen=True, omit_defaults=True):
    """A paragraph. Only the `markdown` style gives its characters any meaning."""

    text: str
    style: Literal["text", "title", "note", "code", "folded", "markdown"] = "text"
    limit: int = 0
    """Policy cuts it to this many UTF-16 units, after redaction, and marks the cut. 0 keeps it whole."""
    language: str = ""
    tight: bool = False
    """On the line after the previous block, with no empty line between."""


class Button(Struct, frozen=True, omit_defaults=True):
    label: str
    action: str
    """`verb:argument`, at most 64 bytes."""
    style: Literal["plain", "good", "danger"] = "plain"


class File(Struct, frozen=True):
    name: str
    ref: str
    """Its name in the home's folder of files."""


class View(Struct, frozen=True, omit_defaults=True):
    blocks: list[Block]
    buttons: list[list[Button]] = []
    files: list[File] = []
    kind: Kind = "plain"
    thread_title: str = ""
    """For the thread of its route's session, if that has yet to be opened."""


class Span(Struct, frozen=True, omit_defaults=True):
    """A style over `text[start:end]`, in code points."""

    style: Literal["bold", "italic", "strike", "code", "pre", "quote", "folded"]
    start: int
    end: int
    language: str = ""


class RichText(Struct, frozen=True):
    """Exactly the characters that the reader will see. Spans nest and never cross."""

    text: str
    spans: list[Span] = []


class Route(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where a view goes, how, and all that policy needs to judge it."""

    id: str
    chat: Chat
    account: Account
    epoch: int
    """The gate's epoch when the view was made."""
    folders: list[str] = []
    """The project folders that it speaks of. If one is vaulted, the view is withheld."""
    session: str = ""
    """It goes in this session's thread, where the app keeps one."""
    private: str = ""
    """It goes in this private place, from a message or a tap. If that has lapsed, it goes to the chat."""
    slot: str = ""
    """Views with one slot are one message: the first posts it, and later ones edit it."""
    revision: int = 0
    """Within a slot, a view with a lower revision than one already seen is stale."""
    edit_only: bool = False
    """If the slot is not posted yet, drop this view and whatever waits to post the slot."""
    priority: Literal["control", "normal", "status"] = "normal"
    """`control` skips pacing. `status` waits for everything else."""
    silent: bool = False
    files_first: bool = False
    """The message is posted only after its files have arrived."""


class Reply(Struct, frozen=True):
    route: Route
    view: View


class Glimpse(Reply, frozen=True):
    """A passing edit of a posted slot. It is never stored, and only the newest matters."""


class DeskReply(Reply, frozen=True):
    """A view for the terminal chat."""


class DeskGlimpse(Reply, frozen=True):
    """A passing view for the terminal chat."""


class Cleared(Struct, frozen=True):
    """A view that policy has redacted and let out. It may be sent only while the gate is at `epoch`."""

    route: Route
    epoch: int
    body: RichText
    buttons: list[list[Button]] = []
    files: list[File] = []
    kind: Kind = "plain"
    thread_title: str = ""


class ClearedGlimpse(Cleared, frozen=True):
    """Dropped if its slot is not posted or the gate has moved."""


class Recheck(Struct, frozen=True):
    """The gate moved while a view waited in a connector."""

    route: Route


class Rechecked(Struct, frozen=True):
    id: str
    epoch: int | None
    """The epoch under which it may go now. None: drop it; policy has sent the receipt."""


class Receipt(Struct, frozen=True):
    """How a stored view ended."""

    id: str
    outcome: Literal["delivered", "withheld", "undeliverable"]
    reason: str = ""
    position: int = 0
    """Its message's place in the chat, if it was posted or edited."""


class Connected(Struct, frozen=True):
    """A connector has reached its platform, or the terminal chat has opened."""


class Choice(Struct, frozen=True):
    label: str
    argument: str


class Peeked(Struct, frozen=True):
    """The answer to a peek: a dashboard's panels, or suggestions."""

    route: Route
    """Its id is the peek's."""
    panels: list[View] = []
    choices: list[Choice] = []


class Panel(Struct, frozen=True):
    body: RichText
    buttons: list[list[Button]] = []


class ClearedPeek(Struct, frozen=True):
    """Empty if the peek was refused."""

    id: str
    epoch: int
    panels: list[Panel] = []
    choices: list[Choice] = []


class MenuItem(Struct, frozen=True):
    name: str
    summary: str
    usage: str = ""
    argument: str = ""
    """One lower-case word for what it takes, if anything. A peek suggests values, and none is ever required."""


class Menu(Struct, frozen=True):
    app: str
    commands: list[MenuItem]


class ClearedMenu(Menu, frozen=True):
    pass
