"""When a chat may get its next request."""

import time

from farhand.connectors.kit.platform import Limits

_ALLOWANCE_NEEDED = {"control": 0, "normal": 1, "status": 3}
"""Status leaves room for a card or an answer to go at once."""


class Backoff:
    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest, self._next = first, longest, first

    def take(self) -> float:
        seconds, self._next = self._next, min(self._next * 2, self._longest)
        return seconds

    def reset(self) -> None:
        self._next = self._first


class Pace:
    def __init__(self, limits: Limits, banned_until: float) -> None:
        self.banned_until = banned_until
        """The end of a wait that the platform asked for, by the wall clock, which runs through sleep and restarts."""
        self._limits = limits
        self._allowance, self._counted_at = float(limits.burst), time.monotonic()
        self._backoff, self._retry_at = Backoff(0.2, 30), 0.0

    def wait(self, priority: str) -> float:
        """Seconds until a request of this priority may go."""
        lacking = _ALLOWANCE_NEEDED[priority] - self._refill()
        return max(
            0, lacking / self._limits.per_second, self.banned_until - time.time(), self._retry_at - time.monotonic()
        )

    def spend(self) -> None:
        self._allowance = max(0, self._refill() - 1)

    def failed(self) -> None:
        self._retry_at = time.monotonic() + self._backoff.take()

    def reached(self) -> None:
        self._backoff.reset()
        self._retry_at = 0

    def _refill(self) -> float:
        now = time.monotonic()
        self._allowance = min(self._limits.burst, self._allowance + (now - self._counted_at) * self._limits.per_second)
        self._counted_at = now
        return self._allowance
