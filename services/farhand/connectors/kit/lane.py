"""One chat's sender. Each chat has its own, so that a stuck one holds up no other.

The ledger is the truth. A step reads it, and then makes one request or one change.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from farhand.connectors.kit.ledger import Ledger, Waiting
from farhand.connectors.kit.order import arrange
from farhand.connectors.kit.pacing import Pace
from farhand.connectors.kit.pieces import REPEAT_LABEL, Pieces, as_repeat, unstyled
from farhand.connectors.kit.platform import (
    BadToken,
    ChatClosed,
    Gone,
    Part,
    Platform,
    Refused,
    SlowDown,
    Unconfirmed,
    Unreached,
)
from farhand_bus import files
from farhand_bus.service import Service
from farhand_bus.store import Transaction
from farhand_schemas.outbound import ClearedGlimpse, File, Recheck, Route

ATTEMPTS = 2
"""A piece whose fate stays unknown goes once more, and never a third time."""
LONGEST_NAP_SECONDS = 5
"""The loop's clock stops while the computer sleeps, so a long wait is checked against the wall clock."""
log = logging.getLogger("outbox")
Change = Callable[[Transaction], None]


class Lane:
    def __init__(
        self, service: Service, ledger: Ledger, platform: Platform, chat: str, turns: asyncio.Semaphore
    ) -> None:
        self._service, self._ledger, self._platform, self._chat = service, ledger, platform, chat
        self.pace = Pace(platform.limits, ledger.banned_until(chat))
        self._turns = turns
        self.requesting = asyncio.Lock()
        """Held from before a request until its result is stored."""
        self._woken = asyncio.Event()
        self._glimpses: dict[str, ClearedGlimpse] = {}
        self._glimpse_at = 0.0
        self._in_touch = False
        self._split: tuple[str, Pieces] | None = None

    def wake(self) -> None:
        self._woken.set()

    def show(self, glimpse: ClearedGlimpse) -> None:
        waiting = self._glimpses.get(glimpse.route.slot)
        if waiting is None or waiting.route.revision <= glimpse.route.revision:
            self._glimpses[glimpse.route.slot] = glimpse
            self.wake()

    def outdate_glimpse(self, route: Route) -> None:
        if (waiting := self._glimpses.get(route.slot)) and waiting.route.revision <= route.revision:
            del self._glimpses[route.slot]

    async def run(self) -> NoReturn:
        while True:
            async with self._turns:
                outcome = await self._work()
            if outcome != 0:
                with suppress(TimeoutError):
                    async with asyncio.timeout(outcome and min(outcome, LONGEST_NAP_SECONDS)):
                        await self._woken.wait()

    async def _work(self) -> float | None:
        """Take steps until there is a reason to wait."""
        while True:
            self._woken.clear()
            async with self.requesting:
                outcome = await self._step()
                if not callable(outcome):
                    return outcome
                await self._service.commit(outcome)

    async def _step(self) -> Change | float | None:
        """A change to store, or the seconds to wait, or None to wait for news."""
        gate, views = self._service.gate(), self._ledger.waiting(self._chat)
        if not gate.connects or any(view.epoch is None for view in views):
            return None
        if outdated := [view for view in views if view.epoch != gate.epoch]:
            return lambda tx: self._recheck(tx, outdated)
        view, needless = arrange(views, self._ledger.slot)
        if needless:
            return lambda tx: self._drop(tx, needless)
        try:
            if view is None:
                self._split = None
                return await self._glimpse(gate.epoch)
            return self.pace.wait(view.route.priority) or await self._send(view)
        except SlowDown as fault:
            log.warning("Chat %s: %s", self._chat, fault)
            self.pace.banned_until = time.time() + fault.seconds
            return lambda tx: self._ledger.ban(self._chat, self.pace.banned_until)

    def _recheck(self, tx: Transaction, views: list[Waiting]) -> None:
        for view in views:
            self._ledger.update(view, epoch=None, sending=False)
            tx.emit(Recheck(view.route), origin=view.origin)

    def _drop(self, tx: Transaction, needless: list[tuple[Waiting, str]]) -> None:
        for view, reason in needless:
            self._ledger.finish(tx, view, "delivered", reason)

    # Stored views

    async def _send(self, view: Waiting) -> Change | float:
        ledger = self._ledger
        if self._split is None or self._split[0] != view.route.id:
            self._split = view.route.id, Pieces(ledger.cleared(view), self._platform.limits)
        pieces, index, editing = self._split[1], view.piece, ""
        if not pieces.all:
            return lambda tx: ledger.finish(tx, view, "delivered", "nothing to show")
        slot = ledger.slot(view.route)
        if slot.message and index in pieces.text and index <= pieces.replacing(slot.parts):
            index, editing = pieces.replacing(slot.parts), slot.message
        piece = pieces.all[index]

        def failed(why: str) -> Change:
            return lambda tx: self._advance(tx, view, pieces, index, trouble=why)

        if not editing:  # an edit can be repeated freely
            if view.doubts >= ATTEMPTS:
                return failed("sent twice, but never confirmed")
            if not view.sending:
                return (lambda tx: ledger.update(view, sending=True)) if self._in_touch else await self._probe()
        try:
            self.pace.spend()
            message = await self._request(view, piece, editing)
        except (Unreached, Unconfirmed) as fault:
            log.warning("Chat %s, view %s: %s", self._chat, view.route.id, fault)
            self.pace.failed()
            self._in_touch = False
            doubts = view.doubts + (isinstance(fault, Unconfirmed) and not editing)
            return lambda tx: ledger.update(view, sending=False, doubts=doubts)
        except BadToken:
            await self._service.commit(lambda tx: ledger.update(view, sending=False))
            raise
        except ChatClosed as fault:
            why = str(fault)
            return lambda tx: ledger.finish(tx, view, "undeliverable", why)
        except Refused as fault:
            log.warning("Chat %s, view %s: %s", self._chat, view.route.id, fault)
            if editing and isinstance(fault, Gone):
                return lambda tx: self._vacate(tx, view, pieces)
            if isinstance(piece, Part) and piece.body.spans and not view.plain:
                return lambda tx: ledger.update(view, sending=False, plain=True)
            return failed(str(fault))
        self.pace.reached()
        self._in_touch = True
        return lambda tx: self._advance(tx, view, pieces, index, message=message)

    async def _probe(self) -> float:
        """A restart during a send uses up one of the piece's two attempts, so none is begun during an outage."""
        try:
            await self._platform.probe()
            self._in_touch = True
        except (Unreached, Unconfirmed, Refused, ChatClosed):
            self.pace.failed()
        return 0

    async def _request(self, view: Waiting, piece: Part | File, editing: str) -> str:
        """Returns the id of the message that shows a part."""
        silent = view.route.silent
        if isinstance(piece, File):
            try:
                data = files.path(self._service.home, piece.ref).read_bytes()
            except FileNotFoundError:
                raise Refused("its file is no longer on the computer") from None
            caption = REPEAT_LABEL if view.doubts else ""
            await self._platform.upload(self._chat, piece.name, data, caption=caption, silent=silent)
            return ""
        part = unstyled(piece) if view.plain else piece
        if editing:
            await self._platform.edit(self._chat, editing, part)
            return editing
        return await self._platform.post(self._chat, as_repeat(part) if view.doubts else part, silent=silent)

    def _advance(
        self, tx: Transaction, view: Waiting, pieces: Pieces, index: int, *, message: str = "", trouble: str = ""
    ) -> None:
        if not trouble:
            self._ledger.wrote_to(view.route)
        if message and view.route.slot and index == pieces.text[-1]:
            self._ledger.fill_slot(view.route, message, parts=len(pieces.text), buttons=pieces.has_buttons)
        lacks_its_file = trouble and index < pieces.text.start
        trouble = view.trouble or trouble
        if lacks_its_file or index + 1 == len(pieces.all):
            self._ledger.finish(tx, view, "undeliverable" if trouble else "delivered", trouble, message)
        else:
            self._ledger.update(view, piece=index + 1, sending=False, doubts=0, plain=False, trouble=trouble)

    def _vacate(self, tx: Transaction, view: Waiting, pieces: Pieces) -> None:
        """The reader deleted the slot's message. Buttons are posted anew, since something waits for them."""
        self._ledger.fill_slot(view.route, "", parts=0, buttons=False)
        if pieces.has_buttons and not view.route.edit_only:
            self._ledger.update(view, piece=pieces.text.start, sending=False, doubts=0)
        else:
            self._ledger.finish(tx, view, "delivered", "not needed: its message was deleted")

    # Passing edits

    async def _glimpse(self, epoch: int) -> float | None:
        if not self._glimpses:
            return None
        if wait := max(self.pace.wait("status"), self._glimpse_at - time.monotonic()):
            return wait
        glimpse = self._glimpses.pop(next(iter(self._glimpses)))
        slot, pieces = self._ledger.slot(glimpse.route), Pieces(glimpse, self._platform.limits)
        if slot.message and pieces.text and glimpse.epoch == epoch and glimpse.route.revision >= slot.revision:
            part = pieces.all[pieces.replacing(slot.parts)]
            assert isinstance(part, Part)
            self.pace.spend()
            self._glimpse_at = time.monotonic() + self._platform.limits.glimpse_seconds
            with suppress(Unreached, Unconfirmed, Refused, ChatClosed):  # a newer one will follow
                await self._platform.edit(self._chat, slot.message, part)
        return 0
