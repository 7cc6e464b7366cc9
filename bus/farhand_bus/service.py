"""The skeleton of a service: handlers in transactions, timers, a heartbeat, and an end when `up` ends."""

import asyncio
import logging
import os
import signal
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar

import msgspec
import uvloop
from msgspec import Struct

from farhand_bus import config, gate
from farhand_bus.client import Client
from farhand_bus.control import BEAT_SECONDS, EXIT_FAILED, EXIT_IDLE, Tether
from farhand_bus.disk import locked
from farhand_bus.home import Home
from farhand_bus.store import STORAGE_ERRORS, Origin, Store, Transaction, envelope, is_storage_error
from farhand_schemas import topics
from farhand_schemas.events import Activity, Event, Ping, Pong

B = TypeVar("B", bound=Struct)
T = TypeVar("T")
ATTEMPTS = 3
STORAGE_RETRY_SECONDS = 0.5
log = logging.getLogger("bus")


class Service:
    """Register handlers, then `run`. Handlers are plain functions that store and return; slow work is `spawn`ed."""

    def __init__(self, name: str, migrations: Sequence[str] = (), home: Home | None = None) -> None:
        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
        self.name = name
        self.home = home or Home.find()
        self.gate = gate.watch(self.home)
        self.settings = config.watch(self.home)
        self.store = Store(self.home, name, migrations)
        self.on_parked: Callable[[Transaction, Event], None] = lambda tx, event: None
        self.before_exit: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0)
        """When the service is asked to end, this gets half a second."""
        self._handlers: dict[str, Callable[[Transaction, Any], None]] = {}
        self._passing: dict[str, Callable[[Any], None]] = {}
        self._timers: dict[str, Callable[[Transaction, str], None]] = {}
        self._refreshers: list[Callable[[], None]] = []
        self._decoders: dict[str, msgspec.json.Decoder[Any]] = {}
        self._backlog: deque[tuple[str, int, Event]] = deque()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._unsaved: list[Event] = []
        self._sent = self._confirmed = self._tidied = 0
        self._attempts = 0
        self._started = False
        self._alarm: asyncio.TimerHandle | None = None
        self._retry: asyncio.TimerHandle | None = None

    # Registration

    def on(self, body: type[B], handler: Callable[[Transaction, B], None]) -> None:
        """Handle a durable topic: in order, and with its effect recorded exactly once."""
        self._handlers[self._listen(body)] = handler

    def on_transient(self, body: type[B], handler: Callable[[B], None]) -> None:
        """Handle a transient topic, at once, even while durable events wait for the disk."""
        self._passing[self._listen(body)] = handler

    def on_timer(self, kind: str, handler: Callable[[Transaction, str], None]) -> None:
        self._timers[kind] = handler

    def on_refresh(self, handler: Callable[[], None]) -> None:
        """Call `handler` at the start, and whenever the gate, the settings or a token may have changed."""
        self._refreshers.append(handler)

    def _listen(self, body: type[Struct]) -> str:
        name = topics.BY_BODY[body].name
        self._decoders[name] = msgspec.json.Decoder(body)
        return name

    # Acting

    @contextmanager
    def transaction(self, origin: Origin | None = None) -> Iterator[Transaction]:
        """Change state and emit events outside a handler. Never `await` inside it."""
        with self._commit(origin) as tx:
            yield tx

    async def commit(self, work: Callable[[Transaction], T], origin: Origin | None = None) -> T:
        """Run `work` in a transaction, again and again for as long as the disk fails."""
        while True:
            try:
                with self._commit(origin) as tx:
                    result = work(tx)
                return result
            except Exception as error:
                if not is_storage_error(error):
                    raise
                log.warning("Cannot store: %s", error)
                await asyncio.sleep(STORAGE_RETRY_SECONDS)

    def publish(self, body: Struct, *, id: str) -> Awaitable[None]:
        """Publish a durable event that something else still holds. Done once the journal has flushed it."""
        return self._client.publish([envelope(self.name, body, id=id)])

    def announce(self, body: Struct, *, to: str = "") -> None:
        """Publish a transient event."""
        self._client.announce(envelope(self.name, body, to=to))

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run `work` beside the handlers. If it raises, the service ends and is restarted."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def report(self, detail: str) -> None:
        """Set the words that `farhand status` shows beside this service."""
        self._tether.report(detail)

    def refresh_group(self) -> None:
        """Have every service look at the gate now, and not at the next tick."""
        self._tether.changed()

    def exit_idle(self) -> NoReturn:
        """End without a restart, until there is work or the gate opens."""
        self._exit(EXIT_IDLE)

    def exit_failed(self, detail: str) -> NoReturn:
        """End without a restart, until this service's token or the settings change, or `farhand restart`."""
        self.report(detail)
        self._exit(EXIT_FAILED)

    @property
    def settled(self) -> bool:
        """Nothing waits to be handled, and the broker has everything that was emitted."""
        return not self._backlog and self._client.settled

    def run(self, start: Callable[[], Awaitable[None]] | None = None) -> NoReturn:
        """Await `start`, which comes before any handler, and then serve for good."""
        with locked(self.home.state / f"{self.name}.lock"):
            uvloop.run(self._serve(start))
        raise AssertionError("a service ends only by exiting")

    async def _serve(self, start: Callable[[], Awaitable[None]] | None) -> None:
        loop = self._loop = asyncio.get_running_loop()
        self._tether = Tether(self.home, self.name)
        loop.add_reader(self._tether.fileno(), self._hear)
        loop.add_signal_handler(signal.SIGTERM, lambda: self.spawn(self._terminate()))
        self._client = Client(self.home, self.name, self._deliver, self._pass)
        with self.store.begin() as tx:
            self._cursor: tuple[str, int] = tx.get("journal", ""), tx.get("handled", 0)
        self._flush()
        if start:
            await start()
        self._started = True
        self._client.connect()
        self._refresh()
        while True:
            self._tether.beat()
            await asyncio.sleep(BEAT_SECONDS)
            self._tidy()
            self._arm()  # the loop's own clock stops while the computer sleeps

    async def _terminate(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.before_exit(), 0.5)
        self._exit(128 + signal.SIGTERM)

    def _exit(self, code: int) -> NoReturn:
        self._tidy()
        logging.shutdown()
        os._exit(code)  # everything that matters is stored, and a graceful close of a stuck socket could hang

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A task failed", exc_info=error)
            self._exit(1)

    def _hear(self) -> None:
        if not self._tether.hear():
            self._exit(1)
        if self._started:
            self._refresh()

    def _refresh(self) -> None:
        self._flush()
        self._arm()
        try:
            for handler in self._refreshers:
                handler()
            self._unpark()
        except Exception as error:
            if not is_storage_error(error):
                raise
            self._loop.call_later(STORAGE_RETRY_SECONDS, self._refresh)

    # Transactions

    @contextmanager
    def _commit(
        self, origin: Origin | None, event: Event | None = None, cursor: tuple[str, int] | None = None
    ) -> Iterator[Transaction]:
        db = self.store.db
        before = db.total_changes
        with self.store.begin(origin, event) as tx:
            yield tx
            durable = [emitted for emitted in tx.events if topics.BY_NAME[emitted.topic].durable]
            # A handler that changed nothing needs no flush here. The broker takes its events and its acknowledgement
            # together, and if that is lost, the event is handled again.
            saving = db.total_changes != before or (cursor is None and bool(durable))
            if saving:
                self.store.owe(self._unsaved + durable)
                journal, handled = cursor or self._cursor
                tx.set("journal", journal)
                tx.set("handled", handled)
                db.execute("DELETE FROM bus_outbox WHERE n <= ?", (self._confirmed,))
        self._cursor = cursor or self._cursor
        if saving:
            self._unsaved, self._tidied = [], self._confirmed
            self._flush(cursor)
        elif cursor:
            self._unsaved += durable
            self._client.publish(durable, cursor).add_done_callback(lambda _: self._forget(durable))
        for emitted in tx.events:
            if not topics.BY_NAME[emitted.topic].durable:
                self._client.announce(emitted)
        if tx.timers_changed:
            self._arm()
        for callback in tx.callbacks:
            self._loop.call_soon(callback)

    def _forget(self, events: list[Event]) -> None:
        self._unsaved = [event for event in self._unsaved if event not in events]

    def _flush(self, cursor: tuple[str, int] | None = None) -> None:
        rows = self.store.db.execute("SELECT n, event FROM bus_outbox WHERE n > ? ORDER BY n", (self._sent,)).fetchall()
        if rows or cursor:
            last = self._sent = rows[-1]["n"] if rows else self._sent
            events = [msgspec.json.decode(row["event"], type=Event) for row in rows]
            self._client.publish(events, cursor).add_done_callback(lambda _: setattr(self, "_confirmed", last))

    def _tidy(self) -> None:
        if self._tidied < self._confirmed and not self.store.db.in_transaction:
            with suppress(*STORAGE_ERRORS):
                self.store.db.execute("DELETE FROM bus_outbox WHERE n <= ?", (self._confirmed,))
                self._tidied = self._confirmed

    # Deliveries

    def _pass(self, event: Event) -> None:
        if event.topic == topics.BY_BODY[Ping].name:
            self._client.announce(envelope(self.name, Pong(os.getpid()), Origin(event.trace, event.id)))
        elif handler := self._passing.get(event.topic):
            try:
                handler(self._decoders[event.topic].decode(event.body))
            except Exception:
                log.exception("Dropped a transient %s", event.topic)

    def _deliver(self, journal: str, seq: int, event: Event) -> None:
        self._backlog.append((journal, seq, event))
        if self._retry is None:
            self._drain()

    def _drain(self) -> None:
        self._retry = None
        while self._backlog:
            journal, seq, event = self._backlog[0]
            try:
                if journal == self._cursor[0] and seq <= self._cursor[1]:
                    self._client.publish([], (journal, seq))
                else:
                    self._handle(event, (journal, seq))
            except Exception as error:
                wait = STORAGE_RETRY_SECONDS if is_storage_error(error) else 0.05
                log.warning("Will try %s %s again: %r", event.topic, event.id, error)
                self._retry = self._loop.call_later(wait, self._drain)
                return
            self._backlog.popleft()
            self._attempts = 0

    def _handle(self, event: Event, cursor: tuple[str, int]) -> None:
        origin = Origin(event.trace, event.id)
        try:
            with self._commit(origin, event, cursor) as tx:
                self._handlers[event.topic](tx, self._decoders[event.topic].decode(event.body))
        except Exception as error:
            self._attempts += not is_storage_error(error)
            if self._attempts < ATTEMPTS:
                raise
            log.exception("Parking %s %s", event.topic, event.id)
            with self._commit(origin, cursor=cursor) as tx:
                self._park(tx, event, type(error).__name__)

    def _park(self, tx: Transaction, event: Event, error: str) -> None:
        tx.db.execute("REPLACE INTO bus_parked VALUES (?, ?, ?, 0)", (event.id, msgspec.json.encode(event), error))
        if event.topic != topics.BY_BODY[Activity].name:
            text = f"{self.name} could not handle {event.topic} {event.id} ({error}). See `farhand parked`."
            tx.emit(Activity("parked", text, notice=True), note="parked")
        try:
            self.on_parked(tx, event)
        except Exception as failure:
            if is_storage_error(failure):
                raise
            log.exception("Could not report the parked event")

    def _unpark(self) -> None:
        for (stored,) in self.store.db.execute("SELECT event FROM bus_parked WHERE retry").fetchall():
            event = msgspec.json.decode(stored, type=Event)
            try:
                with self._commit(Origin(event.trace, event.id), event) as tx:
                    tx.db.execute("DELETE FROM bus_parked WHERE id = ?", (event.id,))
                    self._handlers[event.topic](tx, self._decoders[event.topic].decode(event.body))
            except Exception:
                log.exception("%s stays parked", event.id)
                self.store.db.execute("UPDATE bus_parked SET retry = 0 WHERE id = ?", (event.id,))

    # Timers

    def _arm(self, at_least: float = 0) -> None:
        if self._alarm:
            self._alarm.cancel()
        (due,) = self.store.db.execute("SELECT min(due) FROM bus_timers").fetchone()
        self._alarm = None if due is None else self._loop.call_later(max(due - time.time(), at_least), self._ring)

    def _ring(self) -> None:
        timer = self.store.db.execute("SELECT * FROM bus_timers WHERE due <= ? ORDER BY due", (time.time(),)).fetchone()
        if timer is None:
            return self._arm(0.001)
        try:
            with self._commit(Origin(timer["trace"], timer["cause"])) as tx:
                tx.clear_timer(timer["kind"], timer["key"])
                self._timers[timer["kind"]](tx, timer["key"])
        except Exception as error:
            log.exception("The %s timer failed", timer["kind"])
            if not is_storage_error(error):  # put it off, so that it does not hold up the other timers
                with suppress(*STORAGE_ERRORS), self._commit(None) as tx:
                    tx.set_timer(timer["kind"], timer["key"], time.time() + 60)
            self._arm(STORAGE_RETRY_SECONDS)
