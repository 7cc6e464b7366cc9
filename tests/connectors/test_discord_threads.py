"""A session's replies go to a private thread of its own, or stay in the direct chat."""

import pytest

from tests.connectors.rig import CARD
from tests.standins.discord_api import CREATE_PRIVATE_THREADS, EMBED_LINKS, MANAGE_THREADS, SEND_IN_THREADS, VIEW

pytestmark = pytest.mark.app("discord")
ONE = {"session": "one", "title": "shop @everyone https://docs.test " + "long " * 30}
TWO = {"session": "two", "title": "Chat"}


@pytest.fixture(autouse=True)
async def threaded(rig, platform):
    rig.configure(thread_channel=platform.text_channel.id)
    await rig.start()


async def test_each_session_has_a_private_thread_that_outlives_a_restart_and_being_archived(rig, platform, phone):
    await rig.deliver("Needs you", buttons=CARD, kind="card", slot="s", **ONE)
    await rig.deliver("Elsewhere", **TWO)
    await rig.deliver("No session")
    first, second = platform.threads
    assert [message.thread for message in phone.messages] == [first, second, None] and first.name.startswith("shop")

    await rig.restart()
    await phone.messages[0].tap("Allow")
    (tap,) = await rig.heard()
    assert (tap.session, tap.chat.id, tap.direct) == ("one", phone.user_id, True)
    first.archived = second.archived = True
    await rig.deliver("Allowed", slot="s", revision=1, **ONE)
    await rig.deliver("More", **TWO)
    assert phone.texts == ["Allowed", "Elsewhere", "No session", "More"] and len(platform.threads) == 2


async def test_a_command_in_a_thread_is_for_its_session_and_a_message_there_does_not_vanish(rig, platform, phone):
    await rig.deliver("Answer", **ONE)
    await phone.command("status", platform.threads[0])
    await phone.say("carry on", channel=platform.threads[0])
    command, message = await rig.heard(2)
    assert (command.session, message.session, message.direct, message.text) == ("one", "", True, "")
    assert message.unreadable == "message in a thread" and message.chat == command.chat


async def test_a_thread_that_is_deleted_or_locked_is_replaced(rig, platform, phone):
    await rig.deliver("Needs you", buttons=CARD, slot="s", **ONE)
    platform.threads[0].deleted = True
    await rig.deliver("Confirm?", buttons=CARD, slot="s", revision=1, **ONE)
    platform.threads[1].locked = True
    await rig.deliver("Answer", **ONE)
    assert [message.thread for message in phone.messages] == platform.threads and len(platform.threads) == 3


async def test_a_thread_whose_opening_is_cut_off_is_opened_once(rig, platform, phone):
    platform.fail("create_thread", "lose")
    platform.fail("add_member", "lose")
    await rig.deliver("Answer", **TWO)
    assert [phone.messages[0].thread] == platform.threads

    await rig.pair(other := platform.phone(222))
    platform.fail("create_thread", "cut")
    await rig.deliver("Theirs", to=other, **TWO)
    assert [thread.phone for thread in platform.threads] == [phone, other]


async def test_with_no_private_thread_to_be_had_replies_stay_in_the_chat_and_each_cause_is_told(rig, platform, phone):
    granted, platform.buckets.rates["post"] = platform.permissions, (50, 1)

    async def told(**changes):
        vars(platform).update({"permissions": granted, "thread_type": 12} | changes)
        session, seen = {"session": str(len(phone.messages)), "title": "shop"}, len(phone.messages)
        await rig.deliver("Needs you", buttons=CARD, kind="card", priority="control", **session)
        notice = await phone.wait_for("could not open a private thread")
        shown = [message for message in phone.messages[seen:] if not message.deleted]
        assert [message.thread for message in shown] == [None, None]
        return notice.text

    assert "cannot see the channel" in await told(permissions=granted & ~VIEW)
    assert "Create Private Threads" in await told(permissions=granted & ~CREATE_PRIVATE_THREADS)
    assert "Send Messages in Threads" in await told(permissions=granted & ~SEND_IN_THREADS)
    assert "Embed Links" in await told(permissions=granted & ~EMBED_LINKS)
    assert "public" in await told(thread_type=11, permissions=granted | MANAGE_THREADS)
    assert platform.threads[-1].deleted
    platform.text_channel.type = 5
    assert "not name a text channel" in await told()
    platform.text_channel.type = 0
    assert "public" in await told(thread_type=11)
    assert (platform.threads[-1].archived, platform.threads[-1].name) == (True, "unused")
