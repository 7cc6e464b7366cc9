"""Farhand's timings, with default settings, through real processes. `python -m tests.bench.run [PART,PART]`."""

import asyncio
import os
import platform
import random
import signal
import statistics
import sys
import time
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from farhand.policy.redaction import Redactor
from farhand_bus.journal import Journal
from farhand_bus.store import envelope
from farhand_schemas.inbound import Refused
from tests.crashes import crash_storm
from tests.installation import Installation, until
from tests.standins.ollama import Ollama
from tests.standins.telegram import Telegram

SPACING = 1.1
"""Seconds of silence before each timed message."""
SCRATCH = Path(__file__).parent.parent.parent / ".venv"
"""On the checkout's disk, because the temporary folder may be in memory, where a flush is free."""
numbers = count()


def report(what, value):
    print(f"{what:58}{value}", flush=True)


def spread(seconds):
    ordered = sorted(seconds)
    return f"{statistics.median(ordered) * 1000:.1f} ms median, {ordered[int(len(ordered) * 0.95)] * 1000:.1f} ms p95"


@asynccontextmanager
async def installed(harness="scripted", paired=(111,)):
    telegram = await Telegram.start(validate=False)
    async with Ollama() as model:
        with TemporaryDirectory(dir=SCRATCH) as folder:
            farhand = Installation(folder).connect(telegram, paired)
            farhand.set("builtin.base_url", model.base_url)
            farhand.set("session.harness", harness)
            try:
                yield farhand, telegram
            finally:
                await farhand.remove()
                await telegram.stop()


async def exchange(phone, began=None):
    text, began = f"message {next(numbers)}.", began or time.perf_counter()
    await phone.say(f"Look at `app.py` and **fix** it, {text}")  # echoed, so that the answer has Markdown
    return (await phone.wait_for(text, timeout=30)).received_at - began


async def round_trips(telegram):
    """Three warm-ups and 25 timed messages from each of two accounts, which stays within the default rate limit."""
    times = []
    for user_id in (111, 222):
        for number in range(3 + 25):
            await asyncio.sleep(SPACING)
            times += [await exchange(telegram.phone(user_id))] * (number >= 3)
    return times


async def flush():
    with TemporaryDirectory(dir=SCRATCH) as folder, open(Path(folder, "file"), "wb", buffering=0) as file:
        times = []
        for _ in range(100):
            await asyncio.sleep(0.01)
            began = time.perf_counter()
            file.write(b"x" * 4096)
            os.fsync(file.fileno())
            times.append(time.perf_counter() - began)
    report("Disk: append 4 KiB and flush", f"{statistics.median(times) * 1000:.2f} ms median")


async def latency():
    await flush()
    telegram = await Telegram.start(validate=False)
    relay = Path(__file__).with_name("floor.py")
    floor = await asyncio.create_subprocess_exec(sys.executable, relay, telegram.token, str(telegram.port))
    report("Message to answer, stateless relay", spread(await round_trips(telegram)))
    floor.kill()
    await floor.wait()
    await telegram.stop()
    for harness in ("scripted", "builtin"):
        async with installed(harness, paired=(111, 222)) as (farhand, telegram):
            await farhand.up()
            report(f"Message to answer, {harness} agent", spread(await round_trips(telegram)))


async def start():
    for harness in ("scripted", "builtin"):
        times = []
        for _ in range(7):
            async with installed(harness) as (farhand, telegram):
                times.append((await asyncio.gather(exchange(telegram.phone(), time.perf_counter()), farhand.up()))[0])
        report(f"`farhand up` to first answer, {harness} agent", f"{statistics.median(times):.2f} s median")


async def recovery():
    async with installed() as (farhand, telegram):
        await farhand.up()
        await exchange(telegram.phone())
        for name in farhand.services():
            times = []
            for _ in range(5):
                await asyncio.sleep(SPACING)
                pid, began = await farhand.running(name), time.perf_counter()
                os.kill(pid, signal.SIGKILL)
                times.append(await exchange(telegram.phone(), began))
            report(f"SIGKILL of {name} to the next answer", f"{statistics.median(times):.2f} s median")


async def idle():
    async with installed() as (farhand, telegram):
        farhand.set("session.idle_close_seconds", 1)  # the default only takes longer to get there
        await farhand.up()
        await exchange(telegram.phone())
        await telegram.phone().say("pretend make test")  # so that the shell parser is loaded too
        await (await telegram.phone().wait_for("Needs you")).tap("Allow")
        await until(lambda: farhand.services()["runner"].state == "idle")
        await asyncio.sleep(5)
        group = [top := psutil.Process(farhand.group.pid), *top.children(recursive=True)]
        before = sum(sum(process.cpu_times()[:2]) for process in group)
        await asyncio.sleep(60)
        used = sum(sum(process.cpu_times()[:2]) for process in group) - before
        kind = "pss" if sys.platform == "linux" else "uss"
        memory = sum(getattr(process.memory_full_info(), kind) for process in group)
        report(f"Idle, {len(group)} processes", f"{memory / 1e6:.0f} MB {kind.upper()}, {used / 60:.2%} CPU")
        report("Message to answer, from idle", f"{await exchange(telegram.phone()):.2f} s")


async def large():
    people = range(1, 21)
    async with installed(paired=people) as (farhand, telegram):
        await farhand.up()
        phone = telegram.phone(1)
        await exchange(phone)
        taps = []
        for _ in range(10):
            await asyncio.sleep(SPACING)
            await phone.say("pretend make test && git status | head")
            card = await phone.wait_for("Needs you")
            await asyncio.sleep(1)
            began = time.perf_counter()
            await card.tap("Allow")
            taps.append((await phone.wait_for("allowed:")).received_at - began)
        report("Allow to answer", spread(taps))

        await asyncio.sleep(5)
        began = time.perf_counter()
        await phone.say("big 1000000")
        report("Message to a 1 MB answer", f"{(await phone.wait_for('answer.md')).received_at - began:.2f} s")

        async def five(phone):
            for _ in range(5):
                await exchange(phone)

        await asyncio.sleep(5)
        began = time.perf_counter()
        await asyncio.gather(*(five(telegram.phone(user_id)) for user_id in people))
        report("20 accounts, 5 messages each, agents not yet started", f"{time.perf_counter() - began:.2f} s")


async def commands():
    async with installed() as (farhand, telegram):
        Journal(farhand.home).record((envelope("policy", Refused()) for _ in range(500_000)), {})
        await farhand.up()
        await exchange(telegram.phone())
        (turn,) = await farhand.json("turns")
        for words in (["status"], ["needs"], ["turns"], ["activity"], ["trace", turn["trace"]], ["lockdown", "off"]):
            times = []
            for _ in range(7):
                began = time.perf_counter()
                await farhand.cli(*words)
                times.append(time.perf_counter() - began)
            report(f"`farhand {words[0]}`, 500,000 events in the journal", f"{statistics.median(times) * 1000:.0f} ms")


async def redaction():
    texts = {
        "Python's own source": "".join(path.read_text() for path in sorted(Path(asyncio.__file__).parent.glob("*.py"))),
        "nothing but passwords": "password=Zq7hunter2x\n",
        "key prefixes that never finish": "sk-ant- -----BEGIN https://a:",
    }
    for name, text in texts.items():
        text, began = (text * (1_000_000 // len(text) + 1))[:1_000_000], time.perf_counter()
        Redactor([]).redact(text)
        report(f"Redacting 1 MB of {name}", f"{time.perf_counter() - began:.2f} s")


async def crashes():
    async with installed() as (farhand, telegram):
        await farhand.up()
        tally = await crash_storm(farhand, telegram, kills=200, random=random.Random())
        report("200 SIGKILLs at random moments", tally)
        assert not (tally.lost or tally.run_twice or tally.unlabelled_repeats), farhand.logs()


async def main(wanted):
    parts = {part.__name__: part for part in (latency, start, recovery, idle, large, commands, redaction, crashes)}
    report("Machine", f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in wanted.split(",") if wanted else parts:
        await parts[name]()


if __name__ == "__main__":
    asyncio.run(main("".join(sys.argv[1:])))
