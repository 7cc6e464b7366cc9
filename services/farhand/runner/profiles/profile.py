"""What the driver must know of a harness. As it stands, this is the profile of one from the settings."""

import os
import shutil
from typing import Any

from msgspec import Struct

from farhand.runner import environment
from farhand.runner.actions import Call
from farhand.runner.failures import Failed
from farhand_bus.home import Home
from farhand_schemas.settings import HarnessSettings, Settings

BRIEFING = (
    "The user reads your replies in a chat app on a phone, and cannot see your terminal or your tool output. "
    "Keep replies short, lead with the result, and avoid wide tables."
)


class Place(Struct, frozen=True):
    """Where an agent works, and on what terms."""

    folder: str
    plan: bool
    trusted: bool


class Launch(Struct, frozen=True):
    command: list[str]
    folder: str
    env: dict[str, str]
    meta: dict[str, Any] = {}
    """Sent with every new, load and resume."""


class Profile:
    sign_in = ""
    caveat = "Farhand can only trust it to ask before it acts."
    briefs_itself = False
    """It gets the briefing at its start, and not with a prompt."""

    def __init__(self, name: str, home: Home, settings: Settings) -> None:
        self.name = self.title = name
        self.home = home
        self.own = settings.harness.get(name) or HarnessSettings()
        self.ask_mode, self.plan_mode = self.own.ask_mode, self.own.plan_mode
        self.local: bool | None = self.own.local
        """None: only `is_local` can tell."""

    def problem(self) -> str:
        """Why it cannot be started, and what to do about it."""
        return "" if self._program() else f"The command of harness.{self.name} was not found. Check the settings."

    def launch(self, place: Place) -> Launch:
        if not (program := self._program()):
            raise Failed("not_installed", self.problem())
        return Launch([program, *self.own.command[1:]], place.folder, environment.clean(self.own.pass_env))

    def _program(self) -> str | None:
        found = shutil.which(os.path.expanduser(self.own.command[0]))
        return found and os.path.abspath(found)  # never a file of the same name in a project

    def fits(self, other: "Profile") -> bool:
        """Whether an agent started under this profile can serve the other."""
        return (self.name, self.own) == (other.name, other.own)

    def can_move(self, old: Place, new: Place) -> bool:
        """Whether a change of mode is enough to take a running agent from one to the other."""
        return (old.folder, old.trusted) == (new.folder, new.trusted)

    async def is_local(self, model: str) -> bool:
        return bool(self.local)

    def exact(self, call: Call, place: Place) -> Call:
        """The call with exactly what it will do, in ACP's usual fields."""
        return call

    def keeps_asking(self, option: str) -> bool:
        """Whether this way of approving a plan leaves the agent asking."""
        return option == self.ask_mode

    def mode_in(self, text: str) -> str:
        """The mode that this piece of a reply announces, if that is all it does."""
        return ""

    def hopeless(self, method: str, params: Any) -> Failed | None:
        """The failure behind a notification, when the agent would go on trying in silence."""
        return None
