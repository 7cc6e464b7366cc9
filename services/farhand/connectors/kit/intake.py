"""Storing what people say, before the platform hears that it arrived."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass

from farhand.connectors.kit.outbox import Outbox
from farhand_bus.service import Service
from farhand_schemas.inbound import Inbound, Message, Tap, UnstoredStop, is_stop

PATIENCE_SECONDS = 1.0
REMIND_SECONDS = 5.0


@dataclass
class _Sighting:
    said: Message | Tap
    stored: asyncio.Future[None]
    remind_at: float = 0.0


class Intake:
    def __init__(self, service: Service, outbox: Outbox) -> None:
        self._service, self._outbox = service, outbox
        self._unacknowledged: dict[str, _Sighting] = {}

    async def store(self, batch: Mapping[str, Message | Tap]) -> bool:
        """Whether the journal has the whole batch, which is keyed by event id.

        If not, acknowledge nothing, look at the platform again, and call with all that it still holds. What was in
        an earlier batch keeps its first times, so that waiting for the disk does not make it old.
        """
        # Typed words can answer a card only once its receipt is in, so a quick answer must not overtake that.
        if not any(map(is_stop, batch.values())):
            await self._outbox.settle(said.chat.id for said in batch.values() if isinstance(said, Message))
        earlier = self._unacknowledged
        self._unacknowledged = {id: earlier.get(id) or self._publish(id, said) for id, said in batch.items()}
        sightings = self._unacknowledged.values()
        if not sightings:
            return True
        _, unstored = await asyncio.wait([each.stored for each in sightings], timeout=PATIENCE_SECONDS)
        for each in sightings:
            if each.stored not in unstored:
                each.stored.result()
            # A transient event is lost if its reader is down, and a repeat is harmless: it ends only older turns.
            if unstored and is_stop(each.said) and each.remind_at <= time.monotonic():
                each.remind_at = time.monotonic() + REMIND_SECONDS
                self._service.announce(UnstoredStop(each.said))
        if not unstored:
            self._unacknowledged = {}
        return not unstored

    def _publish(self, id: str, said: Message | Tap) -> _Sighting:
        return _Sighting(said, asyncio.ensure_future(self._service.publish(Inbound(said), id=id)))
