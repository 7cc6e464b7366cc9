"""The frames between a client and the broker, and the keys that say who a client is."""

import msgspec
import zmq
from msgspec import Struct

from farhand_bus.disk import locked, write_flushed
from farhand_bus.home import Home
from farhand_schemas.events import Event

# As plain numbers, since arithmetic on pyzmq's enums shows in the time of every hop.
READ, WRITE, MORE, NOBLOCK = map(int, (zmq.POLLIN, zmq.POLLOUT, zmq.SNDMORE, zmq.NOBLOCK))


def can(socket: zmq.Socket[bytes], what: int) -> bool:
    return bool(int(socket.get(zmq.EVENTS)) & what)


class Frame(Struct, tag=True, array_like=True):
    pass


class Hello(Frame):
    """Subscribes a connection to its client's topics. Until then the broker ignores it, so nothing overtakes."""


class Publish(Frame):
    """Durable events, and how far the client has read. The broker stores all of it or none."""

    number: int
    events: list[Event]
    read: tuple[str, int] | None


class Transient(Frame):
    event: Event


class Confirm(Frame):
    number: int
    refusals: list[str]


class Deliver(Frame):
    journal: str
    seq: int
    event: Event


encode = msgspec.json.Encoder().encode
to_broker: msgspec.json.Decoder[Hello | Publish | Transient] = msgspec.json.Decoder(Hello | Publish | Transient)
to_client: msgspec.json.Decoder[Confirm | Deliver | Transient] = msgspec.json.Decoder(Confirm | Deliver | Transient)


def address(home: Home) -> str:
    return f"ipc://{home.runtime}/bus"


def keys(home: Home, name: str) -> tuple[bytes, bytes]:
    """A client's public and secret key, made on first use."""
    path = home.keys / name
    if not path.exists():
        with locked(home.state / "keys.lock"):
            if not path.exists():
                write_flushed(path, b"\n".join(zmq.curve_keypair()))
    public, secret = path.read_bytes().split()
    return public, secret
