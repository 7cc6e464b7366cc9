"""Running a program for a bounded time, with bounded output, and leaving nothing of it behind."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

# Standard input is a pipe that only the agent holds open. However the agent ends, a watcher then kills the group.
_WATCHED = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-'


class Ran(Struct, frozen=True):
    output: str
    status: int | None
    """None if it ran out of time."""


class _Output:
    """The beginning and the end of what a pipe brings."""

    def __init__(self, pipe: int, room: int) -> None:
        self._pipe, self._room = pipe, room
        self._kept, self._dropped = bytearray(), 0
        os.set_blocking(pipe, False)
        asyncio.get_running_loop().add_reader(pipe, self._read)

    def close(self) -> str:
        self._read()
        asyncio.get_running_loop().remove_reader(self._pipe)
        os.close(self._pipe)
        if self._dropped:
            self._kept[self._room // 3 : self._room // 3] = f"\n[{self._dropped:,} bytes left out]\n".encode()
        return self._kept.decode(errors="replace")

    def _read(self) -> None:
        with suppress(BlockingIOError):
            data = os.read(self._pipe, 2**20)
            if not data:
                asyncio.get_running_loop().remove_reader(self._pipe)
            self._kept += data
            if (extra := len(self._kept) - self._room) > 0:
                del self._kept[self._room // 3 : self._room // 3 + extra]
                self._dropped += extra


async def run(command: list[str], folder: Path, seconds: float, room: int) -> Ran:
    # Pipes of our own, since asyncio would wait for every background process to let go of its pipes.
    (output_end, program_output), (program_input, lifeline) = os.pipe(), os.pipe()
    output, status = _Output(output_end, room), None
    try:
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _WATCHED, "sh", *command),
            cwd=folder,
            stdin=program_input,
            stdout=program_output,
            stderr=program_output,
            start_new_session=True,
        )
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    status = await process.wait()
        finally:
            _kill(process.pid, running=process.returncode is None)
            await process.wait()
    finally:
        for end in (program_output, program_input, lifeline):
            os.close(end)
        text = output.close()
    return Ran(text, status)


def _kill(leader: int, *, running: bool) -> None:
    """End the group, and the descendants that have left it."""
    if running:
        import psutil

        with suppress(psutil.Error, OSError):
            os.killpg(leader, signal.SIGSTOP)  # so that the tree holds still while it is listed
            for child in psutil.Process(leader).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
