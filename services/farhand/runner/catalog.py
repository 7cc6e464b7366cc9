"""Which harnesses there are, and whether each can run. Light enough for the CLI to import."""

import os

from msgspec import Struct

from farhand.runner.profiles.builtin import Builtin
from farhand.runner.profiles.profile import Profile
from farhand_bus.home import Home
from farhand_schemas.settings import Settings


class HarnessInfo(Struct, frozen=True):
    name: str
    title: str
    installed: bool
    local: bool
    caveat: str
    """Where it cannot hold the promise of Ask mode."""
    sign_in: str
    problem: str


def profiles(home: Home, settings: Settings) -> dict[str, Profile]:
    """In order of preference."""
    kinds: dict[str, type[Profile]] = {name: Profile for name, own in settings.harness.items() if own.command}
    kinds["builtin"] = Builtin
    return {name: kind(name, home, settings) for name, kind in kinds.items()}


def harnesses(home: Home, settings: Settings) -> list[HarnessInfo]:
    return [
        HarnessInfo(p.name, p.title, not p.problem(), bool(p.local), p.caveat, p.sign_in, p.problem())
        for p in profiles(home, settings).values()
    ]


def first_found(home: Home, settings: Settings) -> str:
    return next(name for name, profile in profiles(home, settings).items() if not profile.problem())


def is_trusted(settings: Settings, folder: str) -> bool:
    """`folder` is resolved. A folder inside a trusted project is not trusted: it may be someone else's clone."""
    return any(
        project.trusted and os.path.realpath(os.path.expanduser(project.path)) == folder
        for project in settings.project.values()
    )
