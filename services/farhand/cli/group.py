"""up, down, status and restart."""

import os
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from farhand.cli.terminal import print_json, say, table
from farhand_bus import config, control
from farhand_bus.control import Call, ServiceStatus, Status
from farhand_bus.disk import locked
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_deploy import roster

NOT_RUNNING = "Farhand is not running. Start it with `farhand up`."


def show(status: Status) -> None:
    rows = [(one.name, one.state, one.pid, one.restarts or "", one.detail) for one in status.services]
    table(("SERVICE", "STATE", "PID", "RESTARTS", ""), rows)


def up(home: Home, arguments: Namespace) -> None:
    def ready(status: Status) -> None:
        with suppress(OSError):  # whoever started us may have gone
            if arguments.json:
                print_json(status)
            else:
                show(status)
                say(f"Farhand is up. {'`farhand down`' if arguments.detach else 'Ctrl-C'} ends it.")

    config.read(home)
    if not arguments.detach:
        from farhand_deploy import group

        return group.up(home, ready, exit_with_stdin=arguments.exit_with_stdin)
    if arguments.exit_with_stdin:
        raise FarhandError("A detached group has no standard input. Choose --detach or --exit-with-stdin.")
    ready(_start(home, tethered=False)[1])


def _start(home: Home, *, tethered: bool) -> tuple[subprocess.Popen[bytes], Status]:
    errors = home.logs / "up.err"
    with errors.open("ab") as stderr:
        written = stderr.tell()
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "farhand.cli", "up", "--json", *["--exit-with-stdin"] * tethered],
            env=os.environ | {"FARHAND_HOME": str(home.root)},
            cwd="/",
            stdin=subprocess.PIPE if tethered else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
        )
    assert child.stdout
    if line := child.stdout.readline():
        return child, msgspec.json.decode(line, type=Status)
    child.wait()
    raise FarhandError(errors.read_bytes()[written:].decode(errors="replace").strip() or "The group did not start.")


@contextmanager
def running(home: Home) -> Iterator[subprocess.Popen[bytes] | None]:
    """Have a group up for a while: the one that runs already (None), or one that ends with this process."""
    if control.call(home, Call("status")):
        yield None
        return
    with _start(home, tethered=True)[0] as child:
        try:
            yield child
        finally:
            assert child.stdin
            child.stdin.close()
            child.wait()


def down(home: Home, _: Namespace) -> None:
    from farhand.runner import leftovers as agents
    from farhand_deploy import leftovers

    with suppress(FarhandError):
        control.call(home, Call("down"), timeout=2)
    deadline = time.monotonic() + 5
    while True:
        with suppress(BlockingIOError), locked(home.state / "up.lock", wait=False):
            leftovers.sweep(home)
            agents.sweep(home)
            return say("Farhand is down.")
        if time.monotonic() > deadline:
            leftovers.sweep(home)  # `up` itself is stuck
        time.sleep(0.02)


def status(home: Home, arguments: Namespace) -> None:
    found = control.call(home, Call("status"), timeout=1.5)
    if arguments.json:
        print_json(found or Status(False, None, [ServiceStatus(name, "off") for name in roster.MODULES]))
    elif found:
        show(found)
    else:
        say(NOT_RUNNING)


def restart(home: Home, arguments: Namespace) -> None:
    if arguments.service not in roster.MODULES:
        raise FarhandError(f"There is no service called {arguments.service}. Choose from: {', '.join(roster.MODULES)}.")
    found = control.call(home, Call("restart", arguments.service), timeout=30)
    if found is None:
        raise FarhandError(NOT_RUNNING)
    (service,) = (one for one in found.services if one.name == arguments.service)
    if service.state not in ("running", "idle"):
        raise FarhandError(f"{service.name} is {service.state}: {service.detail}")
    say(f"{service.name} is running again.")
