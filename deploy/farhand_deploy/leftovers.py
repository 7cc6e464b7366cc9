"""The record of the group's processes, for ending those that outlive a killed `up`."""

import time
from collections.abc import Iterable
from contextlib import suppress

import msgspec
import psutil

from farhand_bus.home import Home
from farhand_bus.processes import Identity


def record(home: Home, pids: Iterable[int]) -> None:
    identities = []
    for pid in pids:
        with suppress(psutil.Error):
            identities.append(Identity.of(pid))
    with suppress(OSError):  # a full disk must not stop a restart; no flush, since a reboot ends them all
        draft = home.state / "group.new"
        draft.write_bytes(msgspec.json.encode(identities))
        draft.replace(home.state / "group.json")


def sweep(home: Home) -> None:
    """Kill every recorded process that still runs."""
    try:
        identities = msgspec.json.decode((home.state / "group.json").read_bytes(), type=list[Identity])
    except (OSError, ValueError):
        return
    for identity in identities:
        identity.kill()
    deadline = time.monotonic() + 5
    while any(identity.alive() for identity in identities) and time.monotonic() < deadline:
        time.sleep(0.01)
