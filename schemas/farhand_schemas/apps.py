"""What each chat app can carry."""

from msgspec import Struct

from farhand_schemas.ids import DESK


class App(Struct, frozen=True):
    title: str
    text_limit: int
    """UTF-16 units in one message."""


APPS = {"telegram": App("Telegram", text_limit=4096)}
CONNECTORS = tuple(APPS)
_DESK = App("the desk", text_limit=60_000)


def app_named(name: str) -> App:
    return _DESK if name == DESK else APPS[name]


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def utf16_prefix(text: str, units: int) -> str:
    """As much of the text as fits, and never half a character."""
    return text[:units].encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore")
