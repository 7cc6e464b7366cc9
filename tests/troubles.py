"""Things that go wrong with one chat app, each for as long as its `async with` lasts."""

import asyncio
import math
import os
import signal
from contextlib import asynccontextmanager, suppress
from itertools import count

FLOOD_PER_SECOND = 200


@asynccontextmanager
async def repeating(step):
    """Gives a list that grows by one with each finished step."""
    done = []

    async def repeat():
        while True:
            done.append(await step())

    task = asyncio.create_task(repeat())
    try:
        yield done
    finally:
        assert not task.done(), task.exception()
        task.cancel()


def killed(farhand, platform):
    """Again as soon as it has connected."""

    async def kill():
        await platform.until(lambda: platform.listeners, timeout=600)
        os.kill(await farhand.running(platform.name), signal.SIGKILL)
        await platform.until(lambda: not platform.listeners)

    return repeating(kill)


@asynccontextmanager
async def frozen(farhand, platform):
    """With answers piling up for it. One that `up` replaces is frozen in its turn."""
    pids = []

    async def freeze():
        if (pid := await farhand.running(platform.name)) not in pids:
            pids.append(pid)
            await platform.phone().say("sleep 0.3\nsay at last")
            await asyncio.sleep(0.2)
            os.kill(pid, signal.SIGSTOP)
        await asyncio.sleep(0.5)

    try:
        async with repeating(freeze) as done:
            yield done
    finally:
        with suppress(ProcessLookupError):
            os.kill(pids[-1], signal.SIGCONT)


@asynccontextmanager
async def throttled(farhand, platform):
    """Every send gets a 429, while its user keeps asking."""
    refusals = platform.fail("post", 429, retry_after=1, times=math.inf)

    async def ask():
        hits = refusals.hits
        await platform.phone().say("are you there?")
        await platform.until(lambda: refusals.hits > hits)
        await asyncio.sleep(1.5)

    try:
        async with repeating(ask) as done:
            yield done
    finally:
        platform.heal()


def flooded(farhand, platform):
    """By a thousand strangers."""
    numbers = count()

    async def burst():
        for _ in range(FLOOD_PER_SECOND // 50):
            await platform.phone(10_000 + next(numbers) % 1000).say("buy now")
        await asyncio.sleep(1 / 50)

    return repeating(burst)


TROUBLES = (killed, frozen, throttled, flooded)
