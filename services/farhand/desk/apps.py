"""The chat apps' tokens."""

from importlib import import_module
from types import ModuleType

from farhand.desk import settings
from farhand.policy import desk as policy
from farhand.secrets import tokens
from farhand_bus import config, control, gate
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_schemas.apps import APPS
from farhand_schemas.tokens import StoredToken

KEY_IN_FILE = (
    "There is no OS keyring here, so the key that encrypts tokens is in a file that only you can read. "
    "Any program that runs as you can read it too."
)


def setup_of(app: str) -> ModuleType:
    """The connector's `setup` module."""
    if app not in APPS:
        raise FarhandError(f"There is no app called {app}. Choose from: {', '.join(APPS)}.")
    return import_module(f"farhand.connectors.{app}.setup")


def set_token(home: Home, app: str, pasted: str) -> StoredToken:
    setup, current = setup_of(app), getattr(config.read(home), app)
    gate.require_network(home, "check a token")
    token = setup.extract_token(pasted)
    stored = tokens.save(home, app, token, bot=setup.check_token(current, token))
    if not current.enabled:
        settings.put(home, [app, "enabled"], True)
    control.refresh(home)
    policy.note(home, "token", f"Saved a token for {app}")
    return stored


def remove_token(home: Home, app: str) -> None:
    if app not in APPS or not tokens.remove(home, app):
        raise FarhandError(f"No token is saved for {app}.")
    control.refresh(home)
    policy.note(home, "token", f"Removed the token for {app}")


def pair_link(home: Home, app: str = "telegram") -> str:
    stored = tokens.stored(home, app)
    if stored is None:
        raise FarhandError(f"A link needs a bot. Run `farhand token set {app}` first.")
    link: str = setup_of(app).pair_link(stored.bot, policy.new_link(home))
    return link
