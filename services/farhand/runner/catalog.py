"""Which harnesses there are, and whether each can run. Light enough for the CLI to import."""

from msgspec import Struct

from farhand.runner.failures import Failed
from farhand.runner.profiles.builtin import Builtin
from farhand.runner.profiles.claude import Claude, rival_pollers
from farhand.runner.profiles.codex import Codex
from farhand.runner.profiles.gemini import Gemini
from farhand.runner.profiles.packaged import Packaged
from farhand.runner.profiles.profile import Profile
from farhand_bus import config, gate
from farhand_bus.home import Home
from farhand_schemas.settings import Settings

PACKAGED: dict[str, type[Packaged]] = {"claude": Claude, "codex": Codex, "gemini": Gemini}


class HarnessInfo(Struct, frozen=True):
    name: str
    title: str
    installed: bool
    local: bool
    """Going by the settings alone."""
    caveat: str
    """Where it cannot hold the promise of Ask mode."""
    sign_in: str
    problem: str


def profiles(home: Home, settings: Settings) -> dict[str, Profile]:
    """In order of preference."""
    kinds: dict[str, type[Profile]] = dict(PACKAGED)
    kinds |= {name: Profile for name, own in settings.harness.items() if own.command}
    kinds.setdefault("builtin", Builtin)
    return {name: kind(name, home, settings) for name, kind in kinds.items()}


def harnesses(home: Home, settings: Settings) -> list[HarnessInfo]:
    return [
        HarnessInfo(p.name, p.title, not p.problem(), p.seems_local(), p.caveat, p.sign_in(), p.problem())
        for p in profiles(home, settings).values()
    ]


def first_found(home: Home, settings: Settings) -> str:
    return next(name for name, profile in profiles(home, settings).items() if not profile.problem())


def builtin_models(home: Home, settings: Settings) -> list[str]:
    """The installed models that can call tools, local ones first. Empty if their server does not answer."""
    try:
        found = Builtin("builtin", home, settings).describe(local_only=gate.read(home).airgap)
    except Failed:
        return []
    usable = [model for model in found.models if model.tools is not False]
    return [model.name for model in sorted(usable, key=lambda model: (not model.local, not model.tools))]


def doctor(home: Home, settings: Settings) -> list[tuple[str, str]]:
    """Each problem, with its fix. A harness that nobody chose may be missing."""
    known = profiles(home, settings)
    chosen = settings.session.harness or first_found(home, settings)
    found = []
    if chosen not in known:
        fix = f"Run `farhand config set session.harness NAME` with one of: {', '.join(known)}."
        found.append((f"session.harness names {chosen}, which does not exist.", fix))
    for name in settings.harness.keys() - known.keys():
        found.append((f"harness.{name} has no command.", "Give it one in the settings, or remove it."))
    for name, profile in known.items():
        if name == chosen or name in settings.harness or (isinstance(profile, Packaged) and profile.folder.exists()):
            found += profile.examine()
    return found + rival_pollers(home)


def is_trusted(settings: Settings, folder: str) -> bool:
    """`folder` is resolved. A folder inside a trusted project is not trusted: it may be someone else's clone."""
    return any(
        settings.project[name].trusted and path == folder for name, path in config.project_folders(settings).items()
    )
