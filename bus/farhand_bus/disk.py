"""Flushed writes, file locks, and files that are read again only when they change."""

import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")


def write_flushed(path: Path, data: bytes, *, draft: Path | None = None) -> None:
    """Replace `path` whole or not at all, readable by its owner only. An existing `draft` is written over in place."""
    draft = draft or path.with_name(f".{path.name}.{os.getpid()}")
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
        if sys.platform == "darwin":  # where fsync stops at the drive's cache
            fcntl.fcntl(folder, fcntl.F_FULLFSYNC)
    finally:
        os.close(folder)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold an OS lock, which ends with this process. Without `wait`, a held lock raises BlockingIOError."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def stamp(path: Path) -> tuple[int, int, int] | None:
    """A value that changes whenever the file does. None if there is no file."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


class Watched(Generic[T]):
    """Call it for the file's current meaning, at the cost of one `stat`."""

    def __init__(self, path: Path, load: Callable[[], T]) -> None:
        self._path, self._load = path, load
        self._seen: tuple[object, T] | None = None

    def __call__(self) -> T:
        now = stamp(self._path)
        if self._seen is None or self._seen[0] != now:
            self._seen = now, self._load()
        return self._seen[1]
