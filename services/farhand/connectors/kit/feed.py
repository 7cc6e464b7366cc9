"""The way in from a platform that pushes its events, and forgets those that a bot missed."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from msgspec import Struct

from farhand.connectors.kit.connector import Connector
from farhand.connectors.kit.directory import Bookmark
from farhand.connectors.kit.pacing import Allowance, Backoff
from farhand.connectors.kit.platform import ChatClosed, Refused, SlowDown, Unconfirmed, Unreached
from farhand_bus.store import Transaction
from farhand_schemas.ids import Account, new_id
from farhand_schemas.inbound import Message, Peek, Tap
from farhand_schemas.outbound import ClearedPeek

HOLD_SECONDS = 1.5
"""How long a new message waits for missed ones to be stored first. Platforms want an acknowledgement within three."""
PEEK_SECONDS = 2.0
BOOKMARK_SECONDS = 2.0
"""A bookmark is saved this much later, out of the answer's way. What is read twice is dropped by its id."""
STRANGERS_AT_ONCE, STRANGERS_PER_SECOND = 30, 2
log = logging.getLogger("feed")


class Missed(Struct, frozen=True):
    said: dict[str, Message]
    """By event id, which is the one that it has when it comes live."""
    newest: int
    """The highest position that was looked at, the bot's own messages included. 0: none."""


class Feed:
    def __init__(self, connector: Connector, history: Callable[[Bookmark], AsyncIterator[Missed]]) -> None:
        """`history` gives all that a direct chat got after a bookmark, in one or more lots, or raises a `Fault`."""
        self._connector, self._service, self._history = connector, connector.service, history
        self._open = False
        self._readers: dict[str, asyncio.Task[None]] = {}
        self._tried: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        """Set once a chat's history has been read on this connection, or has failed to be."""
        self._gapless: set[str] = set()
        self._lines: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._reading = asyncio.Semaphore(4)
        self._read: dict[str, int] = {}
        self._peeks: dict[str, asyncio.Future[ClearedPeek]] = {}
        self._strangers, self._shed_at = Allowance(STRANGERS_AT_ONCE, STRANGERS_PER_SECOND), -float("inf")
        connector.on_paired, connector.on_peek = self._catch_up, self._peeked

    def opened(self) -> None:
        """The platform has confirmed a connection, so whatever is said from now on comes by it."""
        self._open = True
        for chat in self._connector.directory.paired(self._service.gate().revoked):
            self._catch_up(chat)
        self._connector.connected()

    def broken(self) -> None:
        """The connection has ended, or may have dropped something."""
        self._open = False
        self._gapless.clear()
        for reader in self._readers.values():
            reader.cancel()
        for tried in self._tried.values():
            tried.clear()

    def take(self, id: str, said: Message | Tap) -> asyncio.Task[None] | None:
        """Call in the order of arrival. Acknowledge once the task has ended, which may be long after any deadline.

        Wait for it with `asyncio.wait` or `asyncio.shield`: it must not be cancelled along with a connection.
        None: it is part of a flood of strangers, and was dropped.
        """
        if self._is_paired(said.account) and (said.direct or said.private):
            return self._service.spawn(self._store(id, said, time.monotonic() + HOLD_SECONDS))
        return self._connector.intake.publish(id, said) if self._has_room() else None

    async def peek(self, account: Account, command: str = "", typed: str = "") -> ClearedPeek | None:
        """What may be shown, now and not later. It is empty for anyone that policy refuses, and None with no answer."""
        if not (self._is_paired(account) or self._has_room()):
            return None
        id = new_id()
        self._peeks[id] = asyncio.get_running_loop().create_future()
        self._service.announce(Peek(id, account, command, typed[:200]))
        try:
            answer = await asyncio.wait_for(self._peeks[id], PEEK_SECONDS)
        except TimeoutError:
            return None
        finally:
            del self._peeks[id]
        return answer if self._connector.may_connect() and answer.epoch == self._service.gate().epoch else None

    def _peeked(self, answer: ClearedPeek) -> None:
        if (waiting := self._peeks.get(answer.id)) and not waiting.done():
            waiting.set_result(answer)

    def _is_paired(self, account: Account | None) -> bool:
        return account is not None and self._connector.is_paired(account.user_id)

    def _has_room(self) -> bool:
        """Each event costs the journal and policy a flush, and they serve the other apps too."""
        if not self._strangers.wait():
            self._strangers.spend()
            return True
        if time.monotonic() - self._shed_at > 60:
            self._shed_at = time.monotonic()
            log.warning("Strangers send more than %d events a second; the rest are dropped", STRANGERS_PER_SECOND)
        return False

    async def _store(self, id: str, said: Message | Tap, deadline: float) -> None:
        chat, intake = said.chat.id, self._connector.intake
        if isinstance(said, Tap):
            return await intake.publish(id, said)
        async with self._lines[chat]:
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline - time.monotonic()):
                    await self._tried[chat].wait()
                    await intake.settle(said)
            gapless, storing = chat in self._gapless, intake.publish(id, said)
        await storing
        if gapless and not said.private:  # a slash command is in no history
            self._mark(chat, said.position)

    # What was missed

    def _catch_up(self, chat: str) -> None:
        if self._open:
            if chat in self._readers:
                self._readers[chat].cancel()
            self._readers[chat] = self._connector.spawn(self._read_history(chat))

    async def _read_history(self, chat: str) -> None:
        backoff = Backoff(0.5, 60)
        while self._connector.may_connect():
            try:
                return await self._read_once(chat)
            except (Unreached, Unconfirmed, SlowDown, Refused, ChatClosed) as fault:
                log.warning("Cannot read what chat %s missed: %s", chat, fault)
                self._tried[chat].set()
                if isinstance(fault, Refused | ChatClosed):
                    return
                await asyncio.sleep(fault.seconds if isinstance(fault, SlowDown) else backoff.take())

    async def _read_once(self, chat: str) -> None:
        storing, newest = [], 0
        async with self._reading:
            async for missed in self._history(self._connector.directory.bookmark(chat)):
                in_order = sorted(missed.said.items(), key=lambda item: item[1].position)
                storing += [self._connector.intake.publish(id, said) for id, said in in_order]
                newest = missed.newest
                self._tried[chat].set()
        self._gapless.add(chat)  # the journal keeps order, so whatever is stored later implies these
        if storing:
            await asyncio.wait(storing)
        self._mark(chat, newest)

    def _mark(self, chat: str, position: int) -> None:
        if not self._read:
            self._service.spawn(self._save_marks())
        self._read[chat] = max(position, self._read.get(chat, 0))

    async def _save_marks(self) -> None:
        await asyncio.sleep(BOOKMARK_SECONDS)
        marks, self._read = self._read, {}

        def save(_: Transaction) -> None:
            for chat, position in marks.items():
                self._connector.directory.reach(chat, "read_to", position)

        await self._service.commit(save)
