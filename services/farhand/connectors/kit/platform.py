"""What the kit needs from a chat app: its limits, a few calls, and a name for each way that they fail."""

from collections.abc import Sequence
from typing import NoReturn, Protocol

from msgspec import Struct

from farhand_schemas.outbound import Button, RichText


class Limits(Struct, frozen=True, kw_only=True):
    text_units: int
    """UTF-16 units in one message."""
    text_bytes: int
    spans: int
    burst: int
    """Requests that one chat may get at once, before `per_second` applies."""
    per_second: float
    glimpse_seconds: float
    """The least time between two passing edits in one chat."""


class Part(Struct, frozen=True):
    """One message."""

    body: RichText
    buttons: Sequence[Sequence[Button]] = ()


class Fault(Exception):
    """A request failed. The text is fit for a log or a receipt, and never holds the token."""


class Unreached(Fault):
    """It had no effect, and may work later."""


class Unconfirmed(Fault):
    """It may or may not have had its effect."""


class SlowDown(Fault):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"asked to wait {seconds:g} s")
        self.seconds = seconds


class Refused(Fault):
    """The platform will not take this content."""


class Gone(Refused):
    """The message to edit no longer exists."""


class ChatClosed(Fault):
    """The bot may not write to this chat."""


class BadToken(Fault):
    """Nothing will work until the token is replaced. The text says how."""


class Platform(Protocol):
    """No call retries, pings anyone or shows a link preview. Each ends in bounded time, or raises a `Fault`."""

    limits: Limits
    identity: str
    """Which bot this is. Message ids mean nothing to another."""

    def is_direct(self, chat: str) -> bool: ...

    async def probe(self) -> None:
        """A request with no effect, which shows that the platform answers and takes the token."""

    async def post(self, chat: str, part: Part, *, silent: bool) -> str:
        """Returns the new message's id: a decimal number, its position in the chat."""

    async def edit(self, chat: str, message: str, part: Part) -> None: ...

    async def upload(self, chat: str, name: str, data: bytes, *, caption: str, silent: bool) -> None: ...

    async def set_menu(self, commands: Sequence[tuple[str, str]]) -> None: ...


class Listener(Protocol):
    async def listen(self) -> NoReturn:
        """Hand what people say to the intake, for good. Raises only `BadToken`."""
