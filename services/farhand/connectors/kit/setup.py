"""What the desk needs from a connector's `setup` module, which leaves a running connector alone."""

import re
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Protocol, TypeVar

from msgspec import Struct

from farhand_bus.errors import FarhandError
from farhand_schemas.apps import APPS, TOKENS
from farhand_schemas.tokens import StoredToken

T = TypeVar("T")


class Bot(Struct, frozen=True):
    name: str
    id: str


class Invitation(Struct, frozen=True):
    link: str
    steps: str
    """What to do with the link and the code, in a sentence or two."""


class Finding(Struct, frozen=True):
    problem: str
    fix: str
    serious: bool = True
    """False for something that is worth knowing, and may be just as you want it."""


class Trouble(FarhandError):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem} {fix}")
        self.finding = Finding(problem, fix)


class Setup(Protocol):
    """`name` is one of the app's token names, and `settings` its section. Importing the module imports no SDK."""

    def steps(self, name: str) -> str:
        """How to get this token."""

    def extract_token(self, name: str, pasted: str) -> str: ...

    def check_token(self, settings: Any, name: str, token: str) -> Bot: ...

    def invitation(self, bot: StoredToken, code: str) -> Invitation:
        """Policy takes the code as a message by itself, or after `/start`."""

    def diagnose(self, settings: Any, tokens: Mapping[str, str]) -> list[Finding]:
        """A `Trouble` that it raises is its one finding."""

    def mend(self, settings: Any, tokens: Mapping[str, str]) -> None:
        """Apply the fixes that need no choice."""


def find_token(name: str, pasted: str) -> str:
    """The one token of this name's shape in a paste, or nothing. Several, or one for another command, are an error."""
    found = {other: set(re.findall(APPS[app].tokens[other], pasted, re.ASCII)) for other, app in TOKENS.items()}
    if len(found[name]) > 1:
        raise FarhandError(f"That holds more than one {APPS[TOKENS[name]].title} token. Paste only this bot's.")
    if found[name]:
        return str(found[name].pop())
    for other in filter(found.get, found):
        raise FarhandError(f"That is the {APPS[TOKENS[other]].title} token that `farhand token set {other}` takes.")
    return ""


def ask(app: str, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run requests to a platform from a command, and turn their faults into a `Trouble`."""
    import asyncio  # these load slowly, and most commands ask a platform nothing

    from farhand.connectors.kit.platform import BadToken, Fault

    try:
        return asyncio.run(call())
    except Trouble:
        raise
    except (BadToken, FarhandError) as fault:
        problem, _, fix = str(fault).partition(". ")
        raise Trouble(f"{problem}.", fix) from None
    except Fault as fault:
        fix = f"Check the network, and the {app}.api_url and {app}.proxy settings."
        raise Trouble(f"Cannot reach {APPS[app].title}: {fault}.", fix) from None
