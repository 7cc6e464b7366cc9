"""Kill processes at random moments with messages in flight, and judge only by what the phones and the agent saw."""

import asyncio
import os
import signal
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from farhand.bridge.desk import latest_turns
from farhand_bus.journal import Journal
from tests.installation import until

VICTIMS = ("broker", "policy", "bridge", "runner", "connector", "up", "everything")
IN_FLIGHT = 3


@dataclass
class Tally:
    sent: int
    answered: int
    reported: int
    """Cut off, and the chat was told."""
    labelled_repeats: int
    """Arrived twice, the second time with its label."""
    undeliverable: int
    """Cut off twice while being sent, and the chat was told where to read it."""
    late: int
    """Read from the history only after two minutes, so offered with Run now."""
    lost: list
    run_twice: list
    unlabelled_repeats: list


async def crash_storm(farhand, platform, kills, random, patience=45):
    """Each message comes from its own account, so that every reply can be told from the others."""
    phones = [platform.phone(1000 + number) for number in range(kills * IN_FLIGHT)]
    for phone in phones:
        farhand.pair(phone)
    for kill in range(kills):
        victim = VICTIMS[kill % len(VICTIMS)].replace("connector", platform.name)
        pid = farhand.group.pid if victim in ("up", "everything") else await farhand.running(victim)
        for phone in phones[kill * IN_FLIGHT :][:IN_FLIGHT]:
            await phone.say(f"sleep {random.choice((0, 0, 0.05, 0.3))}\nsay done {phone.user_id}")
        await asyncio.sleep(random.random() * random.choice((0.01, 0.05, 0.5)))
        if victim == "everything":
            await farhand.kill_everything()
        else:
            os.kill(pid, signal.SIGKILL)
        if victim in ("up", "everything"):
            await farhand.down()
            await farhand.up()
        else:
            await farhand.running(victim, other_than=pid)

    def ends(phone):
        return [text for text in phone.texts if f"done {phone.user_id}" in text or "Stopped: " in text]

    def saw(phone, words):
        return any(words in text for text in phone.texts)

    def told(phone):
        return ends(phone) or saw(phone, "could not be delivered") or saw(phone, "too late")

    def quiet():
        states = {turn.state for turn in latest_turns(farhand.home, len(phones) * 2)}
        return all(map(told, phones)) and not states & {"running", "sending"} and not Journal(farhand.home).backlog()

    with suppress(AssertionError):
        await until(quiet, timeout=patience)
    firsts = {phone.user_id: [text for text in ends(phone) if "repeat" not in text] for phone in phones}
    return Tally(
        sent=len(phones),
        answered=sum(any("Stopped: " not in text for text in ends(phone)) for phone in phones),
        reported=sum(any("Stopped: " in text for text in ends(phone)) for phone in phones),
        labelled_repeats=sum(len(ends(phone)) > 1 for phone in phones),
        undeliverable=sum(saw(phone, "could not be delivered") and not ends(phone) for phone in phones),
        late=sum(saw(phone, "too late") for phone in phones),
        lost=[phone.user_id for phone in phones if not told(phone)],
        run_twice=[prompt for prompt, times in Counter(farhand.prompts).items() if times > 1],
        unlabelled_repeats=[user_id for user_id, texts in firsts.items() if len(texts) > 1],
    )
