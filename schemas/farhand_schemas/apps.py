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
