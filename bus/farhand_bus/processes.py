"""A process's identity. A bare pid may name a stranger by the time it is used."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

import psutil
from msgspec import Struct


@cache
def boot_id() -> str:
    if sys.platform == "linux":
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    import subprocess

    return subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True).strip()


def _started(process: psutil.Process) -> float:
    # Linux counts start times from boot, and psutil adds a boot time that moves whenever the clock is set.
    return process.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0)


class Identity(Struct, frozen=True):
    pid: int
    started: float
    boot: str

    @classmethod
    def of(cls, pid: int) -> Self:
        """Raises psutil.NoSuchProcess."""
        return cls(pid, _started(psutil.Process(pid)), boot_id())

    def process(self) -> psutil.Process | None:
        """The very same process, if it still runs."""
        with suppress(psutil.Error):
            found = psutil.Process(self.pid)
            same = self.boot == boot_id() and abs(_started(found) - self.started) < 0.005
            if same and found.status() != psutil.STATUS_ZOMBIE:
                return found
        return None

    def alive(self) -> bool:
        return self.process() is not None

    def kill(self) -> None:
        if found := self.process():
            with suppress(psutil.Error):
                found.kill()
