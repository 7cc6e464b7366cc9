"""How long a platform may take, and noticing that the computer has slept."""

import time

CONNECT_SECONDS = 10.0
ANSWER_SECONDS = 20.0
SLOWEST_TRANSFER = 20_000
"""Bytes a second."""
SLEPT_SECONDS = 10.0


def for_transfer(size: int) -> float:
    return size / SLOWEST_TRANSFER


class Vigil:
    """No connection survives sleep, during which the loop's clock stops and the wall clock does not."""

    def __init__(self) -> None:
        self._gap = time.time() - time.monotonic()

    @property
    def slept(self) -> bool:
        return abs(time.time() - time.monotonic() - self._gap) > SLEPT_SECONDS
