"""For a platform that gives a direct chat an id of its own: the channel of each user's."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from farhand.connectors.kit.connector import Connector

REMEMBERED = 1000
V = TypeVar("V")


def remember(memory: dict[str, V], key: str, value: V) -> None:
    """For whatever strangers can add to: the oldest entry gives way."""
    memory[key] = value
    if len(memory) > REMEMBERED:
        del memory[next(iter(memory))]


class Channels:
    def __init__(self, connector: Connector, look_up: Callable[[str], Awaitable[str]]) -> None:
        self._connector, self._look_up = connector, look_up
        self._known: dict[str, str] = {}

    def known(self, user: str) -> str:
        return self._known.get(user) or self._connector.directory.note(f"channel {user}")

    def learn(self, user: str, channel: str) -> None:
        """Only a paired user's is stored."""
        connector, name = self._connector, f"channel {user}"
        remember(self._known, user, channel)
        if connector.directory.note(name) != channel and connector.is_paired(user):
            connector.spawn(connector.keep(name, channel))

    async def of(self, user: str) -> str:
        if not (channel := self.known(user)):
            with self._connector.preparing():
                self.learn(user, channel := await self._look_up(user))
        return channel
