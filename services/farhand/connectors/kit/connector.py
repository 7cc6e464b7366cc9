"""A connector's life: its token, its state in `farhand status`, and how it ends.

It trusts the gate file and what policy has cleared. It trusts nothing that the platform sends.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from farhand.connectors.kit.directory import Directory
from farhand.connectors.kit.fetching import Fetcher
from farhand.connectors.kit.intake import Intake
from farhand.connectors.kit.outbox import Outbox
from farhand.connectors.kit.platform import BadToken, Listener, Platform, Unconfirmed, Unreached
from farhand.connectors.kit.schema import MIGRATIONS
from farhand.secrets import tokens
from farhand_bus.errors import FarhandError
from farhand_bus.service import Service
from farhand_bus.store import Transaction
from farhand_schemas.apps import APPS, CONNECTED
from farhand_schemas.events import Activity
from farhand_schemas.gate import CLOSED
from farhand_schemas.ids import derived_id, new_id
from farhand_schemas.inbound import Paired
from farhand_schemas.outbound import ClearedPeek, Connected

LAST_LINE = "Farhand is paused: air-gap is on."
LAST_LINE_SECONDS = 0.6
UNSTORED = "receiving, but nothing can be stored: the disk is full or the broker is down"
log = logging.getLogger("connector")
Build = Callable[["Connector", list[str]], tuple[Platform, Listener]]


class Connector:
    def __init__(self, name: str) -> None:
        self.service = Service(name, MIGRATIONS)
        self.fingerprint = self.bot = self.bot_id = ""
        self.directory = Directory(self.service.store.db)
        self.on_news: Callable[[str], None] = lambda chat: None
        """Called when a chat's dashboard may be out of date. No chat is named when the gate has moved."""
        self.on_paired: Callable[[str], None] = lambda chat: None
        self.on_peek: Callable[[ClearedPeek], None] = lambda answer: None
        self._outbox = Outbox(self.service, self.directory, self.spawn, lambda chat: self.on_news(chat))
        self._fetcher = Fetcher(self.service, self.spawn)
        self.intake = Intake(self.service, self._outbox, self._show_state)
        self.service.on(Paired, self._paired)
        self.service.on_transient(ClearedPeek, lambda answer: self.on_peek(answer))
        self.service.before_exit = self._outbox.finish
        self._tasks: set[asyncio.Task[None]] = set()
        self._was_open = self._leaving = self._failing = self._has_connected = False
        self._state = self._shown = ""
        self._epoch, self._token_ids = 0, ""
        self._noticed: set[str] = set()

    def run(self, build: Build) -> NoReturn:
        """`build` gets the app's tokens, and makes no request."""

        async def start() -> None:
            self._was_open = self.may_connect()
            self.spawn(self._serve(build))

        self.service.on_refresh(self._refresh)
        self.service.run(start)

    async def _serve(self, build: Build) -> None:
        home, name = self.service.home, self.service.name
        self.report("connecting")
        if record := tokens.stored(home, name):
            self.fingerprint, self.bot, self.bot_id = record.fingerprint.digest, record.bot, record.bot_id
        loaded = await asyncio.to_thread(tokens.load_apart, home, *APPS[name].tokens)
        self._token_ids = derived_id(*loaded)
        platform, listener = build(self, loaded)
        self.spawn(self._outbox.open(platform))
        await asyncio.sleep(0)  # so that the notes of an earlier bot are gone
        self._fetcher.open(platform)
        await listener.listen()

    def _paired(self, tx: Transaction, paired: Paired) -> None:
        self.directory.pair(paired)
        tx.after(lambda: self.on_paired(paired.account.user_id))

    # For a listener

    async def keep(self, name: str, value: str) -> None:
        """Store a note, which `directory.note` reads. On a full disk this waits."""
        await self.service.commit(lambda _: self.directory.set_note(name, value))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[None]:
        """Run work that uses the network. It is cancelled when the gate closes."""
        task = self.service.spawn(self._guard(work))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # in case it was cancelled before it began
        if self._leaving:
            task.cancel()
        return task

    def may_connect(self) -> bool:
        """Ask before each request. Once the answer is no, the connector is on its way out."""
        gate = self.service.gate()
        if not gate.connects and not self._leaving:
            self._leaving = True
            for task in self._tasks:
                task.cancel()
            gapped = self._was_open and gate.enabled and gate.airgap and gate is not CLOSED
            self.service.spawn(self._leave(gate.revoked if gapped else None))
        return not self._leaving

    async def pass_gate(self) -> None:
        """`may_connect`, for a loop that has nothing to do if the answer is no."""
        if not self.may_connect():
            await asyncio.Future()

    @contextmanager
    def preparing(self) -> Iterator[None]:
        """Around a step that shows nothing and comes before a write. The kit looks at the gate only between calls."""
        epoch = self.service.gate().epoch
        try:
            yield
        except Unconfirmed as fault:
            raise Unreached(str(fault)) from None
        if self.service.gate().epoch != epoch:
            raise Unreached("the gate has moved")

    def is_paired(self, user_id: str) -> bool:
        return self.directory.is_paired(user_id, self.service.gate().revoked)

    def connected(self) -> None:
        """The platform has shown that messages get through."""
        if self.report(CONNECTED + self.bot):
            self._outbox.resume()
        if not self._has_connected:
            self._has_connected = True
            self.service.publish(Connected(), id=new_id(10))

    def report(self, state: str) -> bool:
        """Whether the state has changed."""
        changed, self._state = state != self._state, state
        self._show_state()
        return changed

    def _show_state(self) -> None:
        if (state := UNSTORED if self.intake.stalled else self._state) != self._shown:
            self._shown = state
            log.info("%s", state)
            self.service.report(state)

    def explain(self, problem: str) -> None:
        """Show a problem that only the owner can fix, and tell the desk once."""
        self.report(problem)
        if problem not in self._noticed:
            self._noticed.add(problem)
            self.service.spawn(self._notice(problem))

    # Ending

    def _refresh(self) -> None:
        if self.may_connect():
            self._outbox.wake()
            if self._epoch != (epoch := self.service.gate().epoch):
                self._epoch = epoch
                self.on_news("")

    async def _guard(self, work: Coroutine[Any, Any, Any]) -> None:
        try:
            await work
        except (BadToken, FarhandError) as error:
            if not self._failing:
                self._failing = True
                self.report(str(error))
                await self._notice(str(error))
                self.service.exit_failed(str(error))

    async def _notice(self, problem: str) -> None:
        # The journal drops a repeated id, so restarts do not repeat the notice within a day.
        id = derived_id(self.service.name, self._token_ids or self.fingerprint, problem, time.time() // 86400)
        await self.service.publish(Activity("connector", problem, notice=True), id=id)

    async def _leave(self, revoked: frozenset[str] | None) -> None:
        if revoked is not None:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._outbox.say_last(LAST_LINE, revoked), LAST_LINE_SECONDS)
        self.service.exit_idle()
