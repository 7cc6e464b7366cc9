"""Every connector stores what people say once, in order, before the platform hears that it arrived."""

import math
import signal

import pytest

from farhand_bus import files
from farhand_schemas.inbound import ClearedFetch, Fetched, Tap, UnstoredStop
from farhand_schemas.outbound import Connected
from tests.connectors.rig import CARD
from tests.installation import until

pytestmark = pytest.mark.every_app


async def texts(rig, count):
    return [said.text for said in await rig.heard(count)]


async def test_what_people_say_arrives_as_they_typed_it_and_with_where_it_came_from(rig, platform, phone):
    await rig.start()
    card = await rig.deliver("Needs you", buttons=CARD)
    await phone.say(typed := "confidential: a < b && c > d, 名前 🚀\n  indented &amp; *starred*")
    await phone.command("mode plan")
    await phone.say("/stop", forwarded=True)
    await phone.say("yes", reply_to=phone.messages[0])
    await rig.heard(4)
    await phone.say_in_group("in a group")
    await rig.heard(5)
    await phone.say("last")

    plain, command, forwarded, reply, grouped, last = await rig.heard(6)
    assert (plain.text, plain.origin, plain.account, plain.direct) == (typed, "typed", rig.account(phone), True)
    assert plain.chat.id == command.chat.id == phone.user_id and command.command == ("mode", "plan") and command.direct
    assert (forwarded.origin, forwarded.command) == ("forwarded", None) and "/stop" in forwarded.text
    assert (reply.reply_to, last.reply_to) == (card.position, 0)
    assert card.position < plain.position < forwarded.position < last.position
    assert not grouped.direct and grouped.chat.id != phone.user_id
    own_files = b"".join(path.read_bytes() for path in rig.home.state.glob(f"{rig.app}.db*"))
    assert b"confidential" not in own_files and "confidential" not in rig.log


async def test_half_a_character_costs_no_message(rig, phone):
    await phone.say("missed \ud83d")
    await rig.start()
    await phone.say("half \ud83d and whole 🚀")
    assert await texts(rig, 2) == ["missed ?", "half ? and whole 🚀"]


async def test_a_press_names_whoever_made_it_and_outlives_a_restart(rig, platform, phone):
    await rig.start()
    await rig.deliver("Needs you", buttons=CARD, kind="card")
    await rig.restart()
    presses = {await phone.messages[0].tap("Deny", by=(other := platform.phone(222)))}
    await rig.heard()
    presses.add(await phone.messages[0].tap("Allow"))
    assert [(type(tap), tap.action, tap.account) for tap in await rig.heard(2)] == [
        (Tap, "deny:1", rig.account(other)),
        (Tap, "allow:1", rig.account(phone)),
    ]
    await platform.until(lambda: presses <= platform.acknowledged)


async def test_what_was_sent_while_it_was_away_comes_once_and_first_aged_by_the_platforms_clock(rig, platform, phone):
    platform.clock_offset = -86400
    await phone.say("old", age=600)
    await rig.start()
    await phone.say("fresh")
    old, fresh = await rig.heard(2)
    assert 598 <= old.age < 630 and fresh.age <= 5

    await rig.kill()
    await platform.until(lambda: not platform.listeners)
    for number in range(120):
        await phone.say(str(number))
    await rig.start()
    await phone.say("newer")
    await rig.heard(123)
    await rig.restart()
    await phone.say("newest")
    assert await texts(rig, 124) == ["old", "fresh", *map(str, range(120)), "newer", "newest"]


async def test_nothing_is_acknowledged_or_passed_over_until_it_is_stored(rig, platform, phone):
    await rig.start("intake.PATIENCE_SECONDS = 0.1")
    await rig.deliver("Needs you", buttons=CARD)
    await rig.kill(rig.broker)
    sent = {await phone.say("first"), await phone.messages[0].tap("Allow")}
    await rig.shows("nothing can be stored")
    assert not sent & platform.acknowledged

    await rig.kill()
    await rig.start_broker()
    await rig.start()
    await phone.say("second")
    await until(lambda: [said.text for said in rig.said if type(said) is not Tap] == ["first", "second"])


async def test_a_stop_is_announced_while_the_journal_stalls_and_all_is_acknowledged_afterwards(rig, platform, phone):
    await rig.start("intake.PATIENCE_SECONDS = intake.REMIND_SECONDS = 0.1")
    await rig.gets(Connected)
    rig.broker.send_signal(signal.SIGSTOP)
    sent = await phone.say("first")
    await rig.shows("nothing can be stored")
    await phone.command("stop")
    await until(lambda: rig.log.count("A Stop cannot be stored"))
    rig.states.clear()
    rig.broker.send_signal(signal.SIGCONT)

    first, stop = await rig.heard(2)
    assert first.seen_at < stop.seen_at and set(map(repr, await rig.gets(UnstoredStop))) == {repr(UnstoredStop(stop))}
    await rig.shows("connected as")
    await platform.until(lambda: sent in platform.acknowledged or not platform.acknowledges)


async def test_files_are_fetched_only_when_asked_for_and_even_after_a_restart(rig, platform, phone):
    await rig.start()
    await phone.attach({"../notes.txt": b"some notes"})
    await phone.attach({"shot.png": (picture := b"\x89PNG" + bytes(range(256)) * 4000)}, "/stop")
    notes, shot = await rig.heard(2)
    assert (notes.text, shot.command, shot.files[0].name, shot.files[0].size) == ("", None, "shot.png", len(picture))
    assert not platform.calls("download")

    stuck = platform.fail("download", "hang", times=math.inf)
    await rig.publish(ClearedFetch("both", notes.account, notes.files + shot.files, 2_000_000))
    await platform.until(lambda: stuck.hits)
    await rig.kill()
    platform.heal()
    platform.fail("download", "page")
    await rig.start()
    (fetched,) = await rig.gets(Fetched)
    assert [files.path(rig.home, ref).read_bytes() for ref in fetched.refs] == [b"some notes", picture]

    await rig.publish(ClearedFetch("too large", notes.account, notes.files + shot.files, 1_000_000))
    _, refused = await rig.gets(Fetched, 2)
    assert refused.failed == "shot.png: it is over 1 MB" and len(list(rig.home.files.iterdir())) == 2
