"""A connection to the broker that outlives the broker: after a break it subscribes again and resends in order."""

import asyncio
from collections.abc import Callable, Sequence

import zmq

from farhand_bus import wire
from farhand_bus.home import Home
from farhand_schemas.events import Event

FRAMES_AT_ONCE = 16
"""Then the loop gets a turn, so that a long backlog does not stop heartbeats and other work."""


class Client:
    """The topic table says what a client reads, so connecting is subscribing."""

    def __init__(
        self,
        home: Home,
        name: str,
        on_durable: Callable[[str, int, Event], None],
        on_transient: Callable[[Event], None],
    ) -> None:
        self._home, self._on_durable, self._on_transient = home, on_durable, on_transient
        self._loop = asyncio.get_running_loop()
        self._unconfirmed: dict[int, tuple[bytes, asyncio.Future[None]]] = {}
        self._requests: dict[str, asyncio.Future[Event]] = {}
        self._number = 0
        self._look_due = self._wants_hello = False
        self.connected = asyncio.Event()
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        self._socket = context.socket(zmq.DEALER)
        self._socket.curve_serverkey = wire.keys(home, "broker")[0]
        self._socket.curve_publickey, self._socket.curve_secretkey = wire.keys(home, name)
        self._socket.immediate = True  # nothing may queue up in an outage, to overtake what the outage lost
        self._socket.linger = self._socket.sndhwm = 0
        self._socket.reconnect_ivl = 15
        self._socket.reconnect_ivl_max = 60
        self._monitor = self._socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED)

    def connect(self) -> None:
        self._loop.add_reader(self._socket.fileno(), self._look)
        self._loop.add_reader(self._monitor.fileno(), self._watch)
        self._socket.connect(wire.address(self._home))
        self._watch()

    def close(self) -> None:
        self._socket.disable_monitor()
        for socket in (self._socket, self._monitor):
            self._loop.remove_reader(socket.fileno())
            socket.close()

    @property
    def settled(self) -> bool:
        return not self._unconfirmed

    def publish(self, events: Sequence[Event], read: tuple[str, int] | None = None) -> asyncio.Future[None]:
        """Store events, and acknowledge deliveries up to `read`. Done when the journal has flushed both."""
        self._number += 1
        frame, stored = wire.encode(wire.Publish(self._number, list(events), read)), self._loop.create_future()
        self._unconfirmed[self._number] = frame, stored
        self._send(frame)
        return stored

    def announce(self, event: Event) -> None:
        self._send(wire.encode(wire.Transient(event)))

    async def request(self, event: Event) -> Event:
        """Announce an event and wait for the one that names it as its cause. The caller sets the deadline."""
        await self.connected.wait()
        answer: asyncio.Future[Event] = self._loop.create_future()
        self._requests[event.id] = answer
        try:
            self.announce(event)
            return await answer
        finally:
            del self._requests[event.id]

    def _send(self, frame: bytes) -> None:
        if self.connected.is_set():
            try:
                self._socket.send(frame, wire.NOBLOCK)
            except zmq.Again:  # the connection has broken; the next one starts by resending
                self.connected.clear()
            self._look_soon()  # the socket's descriptor signals edges only, and a send may have swallowed one

    def _look_soon(self) -> None:
        if not self._look_due:
            self._look_due = True
            self._loop.call_soon(self._look)

    def _watch(self) -> None:
        while wire.can(self._monitor, wire.READ):
            kind = int.from_bytes(self._monitor.recv_multipart()[0][:2], "little")
            self.connected.clear()
            self._wants_hello = kind == zmq.EVENT_HANDSHAKE_SUCCEEDED
            self._greet()

    def _greet(self) -> None:
        if not self._wants_hello or self._socket.closed:
            return
        if not wire.can(self._socket, wire.WRITE):
            self._loop.call_later(0.002, self._greet)  # the news of a handshake can come before its pipe
            return
        self._wants_hello = False
        self.connected.set()
        for frame in (wire.encode(wire.Hello()), *(frame for frame, _ in self._unconfirmed.values())):
            self._send(frame)

    def _look(self) -> None:
        self._look_due = False
        for _ in range(FRAMES_AT_ONCE):
            if self._socket.closed or not wire.can(self._socket, wire.READ):
                return
            match wire.to_client.decode(self._socket.recv()):
                case wire.Deliver(journal, seq, event):
                    self._on_durable(journal, seq, event)
                case wire.Transient(event) if answer := self._requests.get(event.cause):
                    if not answer.done():
                        answer.set_result(event)
                case wire.Transient(event):
                    self._on_transient(event)
                case wire.Confirm(number, refusals) if number in self._unconfirmed:
                    _, stored = self._unconfirmed.pop(number)
                    if stored.done():
                        continue
                    if refusals:
                        stored.set_exception(PermissionError("; ".join(refusals)))
                    else:
                        stored.set_result(None)
        self._look_soon()
