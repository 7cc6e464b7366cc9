"""Long polling. Telegram forgets an update when a poll names a higher offset, so that moves only after storing."""

import asyncio
import time
from typing import NoReturn

from farhand.connectors.kit.connector import Connector
from farhand.connectors.kit.deadlines import Vigil
from farhand.connectors.kit.pacing import Backoff
from farhand.connectors.kit.platform import BadToken, Fault, SlowDown, Unconfirmed
from farhand.connectors.telegram import reading
from farhand.connectors.telegram.client import Client, Rival, Webhook
from farhand.connectors.telegram.listening import Ear
from farhand.connectors.telegram.reading import Json

POLL_SECONDS = 25
GRACE_SECONDS = 10.0
"""How long past its own timeout a poll may stay unanswered."""
WATCH_SECONDS = 2.0
RIVAL_MEMORY_SECONDS = 300
RIVAL = (
    "Another program is reading this bot's messages, such as a second Farhand or an agent's Telegram plugin. "
    "Stop it, or give Farhand a bot of its own."
)
WEBHOOK = "This bot's messages go to a webhook, so Farhand gets none. Run `farhand doctor --fix` to remove the webhook."


class Poller:
    def __init__(self, connector: Connector, client: Client) -> None:
        self._connector, self._client, self._ear = connector, client, Ear(connector, client)
        self._network, self._rivalry = Backoff(0.1, 10), Backoff(2, 60)
        self._rival_seen = -float("inf")

    async def listen(self) -> NoReturn:
        offset, patience = None, 0  # a poll that does not wait shows at once whether Telegram can be reached
        while True:
            await self._connector.pass_gate()
            try:
                updates = await self._poll(offset, patience)
            except BadToken:
                raise
            except Fault as fault:
                # An offset that outlived a long outage could be above a new run of ids. A repeat does no harm.
                offset, patience = None, POLL_SECONDS if isinstance(fault, Rival) else 0
                await asyncio.sleep(self._recover(fault))
                continue
            self._network.reset()
            offset, patience = None, POLL_SECONDS
            if not await self._ear.store(updates):
                continue
            self._connector.connected()
            if updates:
                offset = updates[-1]["update_id"] + 1

    async def _poll(self, offset: int | None, patience: int) -> list[Json]:
        """Given up after sleep: its connection is dead, and any answer that waits in it is of unknown age."""
        vigil = Vigil()
        poll = asyncio.create_task(self._ask(offset, patience))
        try:
            while not poll.done():
                await asyncio.wait([poll], timeout=WATCH_SECONDS)
                if vigil.slept:
                    raise Unconfirmed("the computer slept")
            return poll.result()
        finally:
            poll.cancel()

    async def _ask(self, offset: int | None, patience: int) -> list[Json]:
        arguments = {"offset": offset, "timeout": patience, "allowed_updates": reading.KINDS}
        with self._client.faults():
            updates: list[Json] = await self._client.bot.do_api_request(
                "getUpdates", arguments, read_timeout=patience + GRACE_SECONDS
            )
        return updates

    def _recover(self, fault: Fault) -> float:
        """Say what is wrong, and return the seconds to wait."""
        if isinstance(fault, Rival):
            # Two pollers oust each other in turn, so one poll that gets through does not mean that it is over.
            if time.monotonic() - self._rival_seen > RIVAL_MEMORY_SECONDS:
                self._rivalry.reset()
            self._rival_seen = time.monotonic()
            self._connector.explain(RIVAL)
            return self._rivalry.take()
        if isinstance(fault, Webhook):
            self._connector.explain(WEBHOOK)
            return max(1, self._network.take())
        self._connector.report(f"cannot reach Telegram: {fault}; trying again")
        return fault.seconds if isinstance(fault, SlowDown) else self._network.take()
