"""The broker journals, routes and redelivers. It trusts a client's key and the topic table, and no payload."""

import logging
import signal
import sys
import time
from dataclasses import dataclass

import msgspec
import zmq
from msgspec.structs import replace
from zmq.utils import z85

from farhand_bus import config, fingerprints, wire
from farhand_bus.control import BEAT_SECONDS, Tether
from farhand_bus.disk import Watched, locked
from farhand_bus.home import Home
from farhand_bus.journal import Journal, readers_of
from farhand_bus.store import STORAGE_ERRORS
from farhand_schemas import topics
from farhand_schemas.events import MAX_EVENT_BYTES, Event
from farhand_schemas.tokens import Fingerprint

WINDOW = 128
"""Deliveries that a reader may leave unacknowledged before the rest wait in the journal."""
GROUP_FRAMES = 512
CHORE_SECONDS = 0.25
PRUNE_SECONDS = 60
log = logging.getLogger("broker")


@dataclass
class Peer:
    address: bytes
    name: str
    sent: int = 0
    read: int = 0
    in_flight: tuple[int, ...] = ()


def refusal(client: str, event: Event, *, durable: bool) -> str:
    """Why this client may not publish this event, or nothing."""
    topic = topics.BY_NAME.get(event.topic)
    if topic is None or client not in topic.publishers or topic.durable != durable:
        return f"{client} may not publish {event.topic}"
    if event.source != client:
        return f"{client} may not publish as {event.source}"
    if topic.addressed and event.to not in topic.readers:
        return f"{event.to or 'nobody'} may not read {event.topic}"
    if len(event.body) > MAX_EVENT_BYTES:
        return f"{event.topic} is over {MAX_EVENT_BYTES} bytes"
    return ""


def without_tokens(event: Event, tokens: list[Fingerprint]) -> Event:
    """People paste their bot's token into the chat, and agents print files that hold it. It goes no further."""
    text = str(event.body, "utf-8")
    masked = fingerprints.masked(text, tokens)
    return event if masked is text else replace(event, body=msgspec.Raw(masked))


class Broker:
    def __init__(self, home: Home) -> None:
        self.tether = Tether(home, "broker")
        self.settings = config.watch(home)
        self.tokens = Watched(home.tokens, lambda: fingerprints.read(home))
        self.journal = Journal(home)
        self.clients = {z85.decode(wire.keys(home, name)[0]): name for name in topics.CLIENTS}
        self.peers: dict[bytes, Peer] = {}
        self.readers: dict[str, Peer] = {}
        """Each client's newest connection, which gets its durable events."""
        self.group: list[tuple[Peer, wire.Publish, list[str]]] = []
        self.failing = False

        context = zmq.Context()
        self.zap = context.socket(zmq.REP)
        self.zap.bind("inproc://zeromq.zap.01")
        self.socket = context.socket(zmq.ROUTER)
        self.socket.curve_publickey, self.socket.curve_secretkey = wire.keys(home, "broker")
        self.socket.curve_server = self.socket.router_mandatory = True
        self.socket.linger = 0
        self.socket.sndhwm = 100_000
        self.socket.bind(wire.address(home))

    def serve(self) -> None:
        poller = zmq.Poller()
        for source in (self.socket, self.zap, self.tether.fileno()):
            poller.register(source, zmq.POLLIN)
        now = time.monotonic()
        beat_at, prune_at = now, now + PRUNE_SECONDS
        chores_at: float | None = now + CHORE_SECONDS
        while True:
            ready = dict(poller.poll(int(max(0, min(beat_at, chores_at or beat_at) - time.monotonic()) * 1000) + 1))
            now = time.monotonic()
            if self.socket in ready:
                self.receive()
                # Acknowledgements alone do not earn a flush: they go with the next group, or with the chores.
                if not self.failing and any(frame.events for _, frame, _ in self.group):
                    self.commit()
                chores_at = chores_at or now + CHORE_SECONDS
            if self.zap in ready:
                self.authenticate()
            if self.tether.fileno() in ready and not self.tether.hear():
                return
            if chores_at and now >= chores_at:
                chores_at = now + CHORE_SECONDS if self.chores() else None
            if now >= beat_at:
                beat_at = now + BEAT_SECONDS
                self.tether.beat()
                if now >= prune_at and not self.prune():
                    prune_at = now + PRUNE_SECONDS

    def authenticate(self) -> None:
        version, request, *_, key = self.zap.recv_multipart()
        name = self.clients.get(key, "")
        self.zap.send_multipart([version, request, b"200" if name else b"400", b"", name.encode(), b""])

    def receive(self) -> None:
        for _ in range(GROUP_FRAMES):
            if not wire.can(self.socket, wire.READ):
                return
            address, part = self.socket.recv(), self.socket.recv(copy=False)
            while part.more:
                part = self.socket.recv(copy=False)
            name = str(part.get("User-Id"))
            try:
                frame = wire.to_broker.decode(part.bytes)
            except msgspec.DecodeError as error:
                log.warning("A frame from %s makes no sense: %s", name, error)
                continue
            if isinstance(frame, wire.Hello):
                self.peers[address] = self.readers[name] = Peer(address, name)
                self.deliver(name)
            elif (peer := self.peers.get(address)) and peer.name == name:
                self.accept(peer, frame)

    def accept(self, peer: Peer, frame: wire.Publish | wire.Transient) -> None:
        if isinstance(frame, wire.Transient):
            if reason := refusal(peer.name, frame.event, durable=False):
                return log.warning("Refused: %s", reason)
            readers = readers_of(frame.event)
            for reader in [other for other in self.peers.values() if other.name in readers]:
                self.send(reader, frame)
            return
        reasons = [refusal(peer.name, event, durable=True) for event in frame.events]
        allowed = (event for event, reason in zip(frame.events, reasons, strict=True) if not reason)
        frame.events = [without_tokens(event, self.tokens()) for event in allowed]
        self.group.append((peer, frame, [reason for reason in reasons if reason]))
        if frame.read and frame.read[0] == self.journal.id:
            was_full = len(peer.in_flight) > WINDOW // 2
            peer.read = max(peer.read, frame.read[1])
            peer.in_flight = tuple(seq for seq in peer.in_flight if seq > peer.read)
            if was_full and len(peer.in_flight) <= WINDOW // 2:
                self.deliver(peer.name)

    def commit(self) -> None:
        events = [event for _, frame, _ in self.group for event in frame.events]
        try:
            woken = self.journal.record(events, {peer.name: peer.read for peer, _, _ in self.group if peer.read})
        except STORAGE_ERRORS as error:
            if not self.failing:
                log.error("Cannot write the journal, so nothing is acknowledged: %s", error)
                self.tether.report(f"cannot write the journal: {error}")
            self.failing = True
            return
        if self.failing:
            self.failing = False
            self.tether.report("")
        for name in woken:
            self.deliver(name)
        group, self.group = self.group, []
        for peer, frame, refusals in group:
            for reason in refusals:
                log.warning("Refused: %s", reason)
            self.send(peer, wire.Confirm(frame.number, refusals))

    def deliver(self, name: str) -> None:
        if peer := self.readers.get(name):
            for seq, event in self.journal.unread(name, peer.sent, WINDOW - len(peer.in_flight)):
                if not self.send(peer, wire.Deliver(self.journal.id, seq, event)):
                    break
                peer.sent, peer.in_flight = seq, (*peer.in_flight, seq)
        if name not in self.readers:
            self.summon(name)

    def send(self, peer: Peer, frame: wire.Frame) -> bool:
        try:
            self.socket.send(peer.address, wire.MORE | wire.NOBLOCK)
            self.socket.send(wire.encode(frame))
        except zmq.ZMQError as error:
            if error.errno == zmq.EHOSTUNREACH:
                self.peers.pop(peer.address, None)
                if self.readers.get(peer.name) is peer:
                    del self.readers[peer.name]
            return False
        return True

    def summon(self, name: str) -> bool:
        if waiting := name in topics.ON_DEMAND and bool(self.journal.unread(name, 0, 1)):
            self.tether.demand(name)
        return waiting

    def chores(self) -> bool:
        """What can wait for a moment. True while some of it is left."""
        if self.group:
            self.commit()
        if self.journal.holds_erased:
            try:
                self.journal.scrub()
            except STORAGE_ERRORS as error:
                log.debug("Cannot empty the write-ahead log: %s", error)
        # A reader may have gone idle just as an event was sent to it.
        summoned = [self.summon(name) for name in topics.ON_DEMAND]
        return self.failing or self.journal.holds_erased or any(summoned)

    def prune(self) -> bool:
        try:
            return self.journal.prune(self.settings().journal)
        except STORAGE_ERRORS:
            return False


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    home = Home.find()
    try:
        # Locked before binding, because a second bind would silently take the socket over.
        with locked(home.state / "broker.lock", wait=False):
            broker = Broker(home)
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
            broker.serve()
    except BlockingIOError:
        sys.exit("Another broker runs in this home.")


if __name__ == "__main__":
    main()
