"""Storing what people say, before the platform hears that it arrived."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

import msgspec

from farhand.connectors.kit.outbox import Outbox
from farhand_bus.service import Service
from farhand_schemas.inbound import Inbound, Message, Tap, UnstoredStop, is_stop

E = TypeVar("E", bound=msgspec.Struct)
PATIENCE_SECONDS = 1.0
REMIND_SECONDS = 5.0
log = logging.getLogger("intake")


def encodable(event: E) -> E:
    """A platform's JSON can hold half a character, and an event cannot."""
    try:
        msgspec.json.encode(event)
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(event), ensure_ascii=False)
        return msgspec.json.decode(text.encode(errors="replace"), type=type(event))
    return event


class Intake:
    def __init__(self, service: Service, outbox: Outbox, on_stall: Callable[[], None]) -> None:
        self._service, self._outbox, self._on_stall = service, outbox, on_stall
        self._unacknowledged: dict[str, asyncio.Task[None]] = {}
        self.stalled = 0
        """How many have waited too long for the journal."""

    async def store(self, batch: Mapping[str, Message | Tap]) -> bool:
        """For a platform that is polled: whether the journal has the whole batch, which is keyed by event id.

        If not, acknowledge nothing, look at the platform again, and call with all that it still holds. What was in
        an earlier batch keeps its first times, so that waiting for the disk does not make it old.
        """
        await self.settle(*batch.values())
        earlier = self._unacknowledged
        self._unacknowledged = {id: earlier.get(id) or self.publish(id, said) for id, said in batch.items()}
        if batch and (await asyncio.wait(self._unacknowledged.values(), timeout=PATIENCE_SECONDS))[1]:
            return False
        self._unacknowledged = {}
        return True

    async def settle(self, *batch: Message | Tap) -> None:
        """Typed words can answer a card only once its receipt is in, so a quick answer must not overtake that."""
        if not any(map(is_stop, batch)):
            await self._outbox.settle(said.chat.id for said in batch if isinstance(said, Message))

    def publish(self, id: str, said: Message | Tap) -> asyncio.Task[None]:
        """Events keep the order of these calls. The task ends when the journal has this one, however late."""
        return self._service.spawn(self._stored(said, self._service.publish(encodable(Inbound(said)), id=id)))

    async def _stored(self, said: Message | Tap, publishing: Awaitable[None]) -> None:
        stored = asyncio.ensure_future(publishing)
        await asyncio.wait([stored], timeout=PATIENCE_SECONDS)
        if not stored.done():
            self.stalled += 1
            self._on_stall()
            while not stored.done():
                # A transient event is lost if its reader is down, and a repeat is harmless: it ends only older turns.
                if is_stop(said):
                    log.warning("A Stop cannot be stored, and is passed on without that")
                    self._service.announce(encodable(UnstoredStop(said)))
                await asyncio.wait([stored], timeout=REMIND_SECONDS)
            self.stalled -= 1
            self._on_stall()
        stored.result()
