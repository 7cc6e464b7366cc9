"""Who gets in."""

import sqlite3
import time

import pytest

from farhand.policy import desk as policy
from tests.installation import until


def in_policy(farhand, statement, *values):
    """Move a stored time, since a test cannot wait for days."""
    with sqlite3.connect(farhand.home.database("policy")) as db:
        db.execute(statement, values)


async def refusals(farhand, count):
    async def found():
        notes = [hop["note"] for hop in await farhand.trace() if hop["topic"] == "verdict.refused"]
        return len(notes) >= count and [note.removeprefix("refused: ") for note in notes]

    return await until(found)


@pytest.mark.every_app
async def test_the_first_person_pairs_by_code_and_later_strangers_get_silence(fresh, platform, phone):
    farhand = await fresh.connect(platform, paired=()).up()
    await platform.until(lambda: platform.listeners)
    await phone.say("my secret words")
    offer = await phone.wait_for("pairing code")
    (request,) = (await farhand.json("pair", "list"))["pending"]
    assert request["code"] in offer.text and (request["app"], request["user_id"]) == (platform.name, phone.user_id)
    await phone.say(f"farhand pair allow {request['code']}")
    assert await refusals(farhand, 2) == ["unpaired"] * 2

    await farhand.cli("pair", "allow", request["code"].lower())
    await phone.wait_for("Paired")
    await farhand.cli("pair", "allow", request["code"], fails=True)
    stranger = platform.phone(222)
    await stranger.say("my secret words")
    await phone.say("hello")
    await phone.wait_for("echo: hello")
    assert stranger.messages == [] and farhand.prompts == ["hello"]
    await until(lambda: b"my secret words" not in farhand.stored_bytes())


async def test_few_requests_wait_at_once_and_each_expires(fresh, platform):
    farhand = await fresh.connect(platform, paired=()).up()
    for user_id in range(1, 7):
        await platform.phone(user_id).say("hello")
    await refusals(farhand, 6)
    pending = (await farhand.json("pair", "list"))["pending"]
    assert [request["user_id"] for request in pending] == ["1", "2", "3"]
    assert 590 < pending[0]["expires_at"] - time.time() <= 600
    in_policy(farhand, "UPDATE requests SET expires_at = expires_at - 600")
    assert "10 minutes" in await farhand.cli("pair", "allow", pending[0]["code"], fails=True)


async def test_a_link_only_asks_and_works_once(farhand, platform):
    printed = await farhand.cli("pair", "link")
    assert "█" in printed
    code = printed.split(f"https://t.me/{platform.bot}?start=")[1].split()[0]
    second, third = platform.phone(222), platform.phone(333)
    await second.say(f"/start {code}")
    await second.wait_for("pairing code")
    await third.say(f"/start {code}")
    await third.wait_for("used or has expired")
    await second.say("too early")
    await refusals(farhand, 3)
    (request,) = (await farhand.json("pair", "list"))["pending"]
    await farhand.cli("pair", "allow", request["code"])
    await second.say("hello")
    await second.wait_for("echo: hello")
    assert farhand.prompts == ["hello"]

    code = (await farhand.json("pair", "link"))["link"].split("=")[1]
    in_policy(farhand, "UPDATE links SET expires_at = expires_at - 600")
    await platform.phone(444).say(f"/start {code}")
    await platform.phone(444).wait_for("used or has expired")


@pytest.mark.parametrize("app", ["discord", "slack"])
async def test_where_a_link_cannot_carry_the_code_it_is_sent_as_a_message(farhand, platform):
    invitation, second = await farhand.json("pair", "link"), platform.phone(222)
    assert invitation["app"] == platform.name and invitation["link"].startswith(f"https://{platform.name}.com/")
    await platform.until(lambda: platform.listeners)
    await second.say(f" {invitation['code']}")
    await second.wait_for("pairing code")
    (request,) = (await farhand.json("pair", "list"))["pending"]
    assert (request["via"], request["user_id"]) == ("link", second.user_id)


async def test_revoking_stops_a_turn_and_a_reply_that_was_already_cleared(farhand, phone, platform):
    outage = platform.fail("post", 429, retry_after=3)
    await phone.say("hello")
    await platform.until(lambda: outage.hits)
    await phone.say("sleep 60")
    await until(lambda: len(farhand.prompts) == 2)
    policy.revoke(farhand.home, policy.account("telegram", "111"))
    await farhand.turns_end_as("withheld", "withheld")
    assert phone.messages == []
    assert (await farhand.json("pair", "list"))["paired"] == []


async def test_an_idle_account_is_suspended_until_the_desk_confirms_it_again(farhand, phone):
    in_policy(farhand, "UPDATE accounts SET seen_at = seen_at - 91 * 86400")
    await phone.say("hello")
    await phone.wait_for("idle for 90 days")
    listed = await farhand.json("pair", "list")
    assert listed["paired"][0]["suspended"]
    await farhand.cli("pair", "allow", listed["pending"][0]["code"])
    await phone.say("again")
    await phone.wait_for("echo: again")
    assert farhand.prompts == ["again"]


async def test_groups_are_ignored_even_when_the_owner_speaks(farhand, phone, platform):
    await phone.say_in_group("hello")
    assert await refusals(farhand, 1) == ["group"]
    await phone.say("direct")
    await phone.wait_for("echo: direct")
    assert len(platform.calls("post")) == 1 and farhand.prompts == ["direct"]


async def test_old_messages_get_one_notice_and_a_button(farhand, phone, platform):
    await farhand.cli("down")
    await farhand.down()
    platform.clock_offset = -7200  # a wrong clock changes nothing
    for text in ("deploy it", "/mode plan", "and test it"):
        await phone.say(text, age=125)
    await phone.say("fresh", age=100)
    await farhand.up()
    notice = await phone.wait_for("3 messages")
    assert notice.buttons == ["Run 1", "Run 2"]
    await phone.wait_for("echo: fresh")
    await notice.tap("Run 2")
    assert " · Ask" in (await phone.wait_for("echo: and test it")).text
    assert farhand.prompts == ["fresh", "and test it"]


async def test_a_flood_gets_one_notice_and_stop_still_works(farhand, phone):
    farhand.set("limits.messages_per_minute", 1)
    await phone.say("sleep 60")
    await until(lambda: farhand.prompts)
    for number in range(5):
        await phone.say(f"more {number}")
    await phone.say("/stop", age=500)
    await phone.wait_for("Stopped.")
    assert sum("Too many messages" in text for text in phone.texts) == 1
    assert farhand.prompts == ["sleep 60"]


async def test_lockdown_blocks_messages_allow_and_the_queue_and_lifts_only_at_the_desk(farhand, phone):
    await phone.say("run touch made.txt")
    card = await phone.wait_for("Needs you")
    await phone.say("queued")
    queued = await phone.wait_for("Queued")
    await phone.say("/lockdown", age=500)
    await phone.wait_for("Lockdown is on")
    await card.tap("Allow")
    await phone.say("/lockdown off")
    await phone.say("blocked")
    assert await refusals(farhand, 2) == ["lockdown"] * 2
    await card.tap("Deny")
    await phone.wait_for("denied:")
    await queued.becomes("Waiting. Lockdown is on")

    await farhand.kill_everything()
    await farhand.up()
    await phone.say("still blocked")
    await refusals(farhand, 3)
    assert farhand.prompts == ["run touch made.txt"]
    await farhand.cli("lockdown", "off")
    await phone.wait_for("echo: queued")
    assert not (farhand.project / "made.txt").exists()


async def test_nothing_connects_until_the_disclosure_is_accepted(fresh, platform, phone):
    await fresh.cli("config", "set", "telegram.api_url", platform.url)
    assert "token" in await fresh.cli("token", "set", "telegram", stdin="1:" + "x" * 35, fails=True)
    assert "no OS keyring" in await fresh.cli("token", "set", "telegram", stdin=f"\ufeff{platform.token}\r\n")
    await fresh.up()
    assert "servers" in await fresh.cli("enable", fails=True)
    assert fresh.services()["telegram"].state == "off" and not platform.calls("getUpdates")

    for on, off in [
        (("enable", "--accept-disclosure"), ("disable",)),
        (("enable",), ("config", "set", "telegram.enabled", "false")),
        (("config", "unset", "telegram.enabled"), ("token", "remove", "telegram")),
    ]:
        await fresh.cli(*on)
        await platform.until(lambda: platform.listeners)
        await fresh.cli(*off)
        assert (fresh.services()["telegram"].state, fresh.services()["telegram"].pid) == ("off", None)
        await until(lambda: not platform.listeners)


async def test_the_token_is_stored_nowhere_in_the_clear_and_never_sent(farhand, phone, platform):
    (farhand.project / "leak").write_text(f"x{platform.token}x")
    await phone.say("run cat leak")
    await (await phone.wait_for("Needs you")).tap("Allow")
    assert "[REDACTED]" in (await phone.wait_for("ran:")).text
    await phone.say(f"my token is {platform.token}")
    await phone.wait_for("echo: my token is [REDACTED]")
    secret = platform.token.split(":")[1]
    assert not any(secret.encode() in path.read_bytes() for path in farhand.home.state.glob("journal.db*"))
    assert secret not in str(farhand.prompts)
    assert secret not in str(phone.texts) + farhand.logs() + await farhand.cli("trace", "--payloads")
    assert secret.encode() not in farhand.home.token("telegram").read_bytes()
