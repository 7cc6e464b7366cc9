import math
import signal

from farhand_schemas.ids import Account, Chat
from farhand_schemas.inbound import Tap, UnstoredStop
from farhand_schemas.outbound import ClearedMenu, Connected
from tests.connectors.rig import CARD


async def texts(rig, count):
    return [said.text for said in await rig.heard(count)]


async def test_what_people_say_arrives_with_where_it_came_from(rig, telegram, phone):
    await rig.start()
    await phone.say("/status")
    await phone.say("/stop", forwarded=True)
    await phone.say("yes", via_bot=telegram.me)
    await phone.say("/stop", entities=[{"type": "code", "offset": 0, "length": 5}])
    await phone.say("run it", entities=[{"type": "code", "offset": 4, "length": 2}])
    await phone.say(None, caption="/stop", photo=[{"file_id": "a", "shape_of_the_future": True}])
    await phone.say(None, voice={"file_id": "b"})
    await phone.say("from a bot", **{"from": telegram.me})
    await phone.say(None, pinned_message={})
    telegram.updates.append({"update_id": telegram.next_update_id, "edited_message": {"text": "edited"}})
    telegram.next_update_id += 1
    await phone.say("confidential " * 310)
    await telegram.phone(222, chat_id=-5).say("in a group")

    *said, paste, grouped = await rig.heard(9)
    assert [(each.origin, each.verb, each.attachment) for each in said] == [
        ("typed", "status", ""),
        ("forwarded", "", ""),
        ("forwarded", "", ""),
        ("quoted", "", ""),
        ("typed", "", ""),
        ("caption", "", "photo"),
        ("typed", "", "voice message"),
    ]
    assert paste.more and paste.direct and not any(each.more for each in said)
    assert (grouped.chat, grouped.account, grouped.direct) == (
        Chat("telegram", "-5"),
        Account("telegram", "222"),
        False,
    )
    await telegram.until(lambda: not telegram.updates)
    assert {request.method for request in telegram.requests} == {"getUpdates"}
    own_files = b"".join(path.read_bytes() for path in rig.home.state.glob("telegram.db*"))
    assert b"confidential" not in own_files and "confidential" not in rig.log


async def test_age_comes_from_the_platforms_clock_alone(rig, telegram, phone):
    telegram.clock_offset = -86400
    await phone.say("old", age=600)
    await rig.start()
    await phone.say("fresh")
    old, fresh = await rig.heard(2)
    assert 600 <= old.age < 630 and fresh.age <= 5


async def test_a_reused_bot_gets_taps_and_a_menu_whatever_it_remembers(rig, telegram, phone):
    telegram.allowed_updates = ["message"]
    await rig.start()
    await rig.gets(Connected)
    await rig.publish(ClearedMenu("telegram", [("new-chat", "Start again"), ("Not Valid", "x"), ("stop", "s" * 300)]))
    await rig.send("Needs you", buttons=CARD)
    query = await (await phone.wait_for("Needs you")).tap("Deny", user_id=222)
    (tap,) = await rig.heard()
    assert (type(tap), tap.action, tap.account.user_id, tap.chat.id) == (Tap, "deny:1", "222", "111")
    await telegram.until(lambda: query in telegram.answered and telegram.commands)
    assert telegram.commands == [("new_chat", "Start again"), ("stop", "s" * 256)]


async def test_nothing_is_acknowledged_until_it_is_stored(rig, telegram, phone):
    await rig.start("intake.PATIENCE_SECONDS = 0.1")
    await rig.deliver("Needs you", buttons=CARD)
    await rig.kill(rig.broker)
    await phone.say("first")
    query = await phone.messages[0].tap("Allow")
    polls = len(telegram.calls("getUpdates"))
    await telegram.until(lambda: len(telegram.calls("getUpdates")) > polls + 2)
    await rig.shows("nothing can be stored")
    assert len(telegram.updates) == 2 and not telegram.answered

    await rig.kill()
    await rig.start_broker()
    await rig.start()
    message, tap = await rig.heard(2)
    assert (message.text, tap.action) == ("first", "allow:1")
    await telegram.until(lambda: not telegram.updates and telegram.answered == [query])


async def test_a_stop_is_announced_while_the_journal_stalls_and_keeps_its_first_age(rig, telegram, phone):
    await rig.start("intake.PATIENCE_SECONDS = 0.1")
    await rig.gets(Connected)
    rig.broker.send_signal(signal.SIGSTOP)
    await phone.say("first")
    await rig.shows("nothing can be stored")
    telegram.clock_offset = 3600
    await phone.say("/stop")
    polls = len(telegram.calls("getUpdates"))
    await telegram.until(lambda: len(telegram.calls("getUpdates")) > polls + 2)
    rig.broker.send_signal(signal.SIGCONT)

    first, stop = await rig.heard(2)
    assert first.age < 60 and first.seen_at < stop.seen_at
    assert await rig.gets(UnstoredStop) == [UnstoredStop(stop)]


async def test_an_update_served_again_after_a_restart_is_heard_once(rig, telegram, phone):
    telegram.fail("getUpdates", "cut", times=math.inf, when=lambda params: "offset" in params)
    await phone.say("run the migration")
    await rig.start()
    await rig.heard()
    await rig.kill()
    assert len(telegram.updates) == 1
    telegram.heal()
    await rig.start()
    await phone.say("next")
    assert await texts(rig, 2) == ["run the migration", "next"]


async def test_update_numbers_may_start_again_after_an_idle_week_or_a_new_token(rig, telegram, phone):
    telegram.next_update_id = 900_000
    await rig.start("listening.POLL_SECONDS = 1")
    await phone.say("one")
    await telegram.until(lambda: not telegram.updates)
    await telegram.until(lambda: "offset" not in telegram.calls("getUpdates")[-1].params)
    telegram.next_update_id = 900_000
    await phone.say("the same number")
    await telegram.until(lambda: not telegram.updates)

    await rig.kill()
    telegram.token, telegram.next_update_id = telegram.token[:-4] + "next", 5
    rig.save_token()
    await phone.say("a lower number")
    await rig.start()
    assert await texts(rig, 3) == ["one", "the same number", "a lower number"]
