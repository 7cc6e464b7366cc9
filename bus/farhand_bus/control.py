"""The socket of `farhand up`: services hold it open and beat on it, and the desk asks on it.

It is apart from the bus, so that a hung broker does not make every service look hung.
"""

import os
import socket
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from farhand_bus.errors import FarhandError
from farhand_bus.home import Home

BEAT_SECONDS = 4
EXIT_IDLE = 0
EXIT_FAILED = os.EX_CONFIG

State = Literal["starting", "running", "idle", "restarting", "failed", "off"]


class Call(Struct, frozen=True, omit_defaults=True):
    verb: Literal["beat", "report", "demand", "changed", "status", "refresh", "restart", "down"]
    service: str = ""
    pid: int = 0
    detail: str = ""


class ServiceStatus(Struct, frozen=True):
    name: str
    state: State
    pid: int | None = None
    restarts: int = 0
    detail: str = ""


class Status(Struct, frozen=True):
    running: bool
    pid: int | None
    services: list[ServiceStatus]


def path(home: Home) -> str:
    return str(home.runtime / "control")


def call(home: Home, request: Call, timeout: float = 10) -> Status | None:
    """Ask the group, which answers once the request has taken effect. None if no group runs."""
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(timeout)
        try:
            line.connect(path(home))
            line.sendall(msgspec.json.encode(request) + b"\n")
            answer = line.makefile("rb").readline()
        except (FileNotFoundError, ConnectionError):
            return None
        except TimeoutError:
            raise FarhandError("The group does not answer. Run `farhand down`, then `farhand up`.") from None
    return msgspec.json.decode(answer, type=Status) if answer else None


def refresh(home: Home) -> None:
    """Have a running group act on the gate, the settings, the tokens and the stores as they now are."""
    call(home, Call("refresh"))


class Tether:
    """A service's end. It closes when `up` ends, however that happens."""

    def __init__(self, home: Home, service: str) -> None:
        self._service = service
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(path(home))
        self._socket.setblocking(False)

    def fileno(self) -> int:
        return self._socket.fileno()

    def hear(self) -> bool:
        """Call when readable. True: something has changed. False: `up` is gone."""
        try:
            return bool(self._socket.recv(4096))
        except ConnectionError:
            return False

    def beat(self) -> None:
        self._say(Call("beat", self._service, os.getpid()))

    def report(self, detail: str) -> None:
        self._say(Call("report", self._service, os.getpid(), detail[:500]))

    def demand(self, service: str) -> None:
        self._say(Call("demand", service))

    def changed(self) -> None:
        """This service has moved the gate."""
        self._say(Call("changed"))

    def _say(self, what: Call) -> None:
        with suppress(BlockingIOError, ConnectionError):  # a stopped `up` must not block a service
            self._socket.send(msgspec.json.encode(what) + b"\n")
