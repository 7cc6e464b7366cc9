"""Discord's connection: what it resumes, what it replaces, and how seldom it logs in."""

import math
import signal
import sqlite3

import pytest

from farhand.connectors.discord.connection import LOGIN_SECONDS, LOGINS_AT_ONCE
from farhand_bus.control import EXIT_FAILED
from farhand_schemas.events import Activity
from farhand_schemas.outbound import Connected
from tests.connectors.rig import CARD
from tests.installation import until
from tests.standins.discord import Discord

pytestmark = pytest.mark.app("discord")
BRISK = "connection.WATCH_SECONDS = connection.SAVE_SECONDS = 0.02; connection.RETRY_SECONDS = 0.001, 0.001"


@pytest.fixture
def gateway(platform):
    return platform.gateway


async def reconnected(rig, cause):
    rig.states.clear()
    cause()
    await rig.shows("connected as")


def session(rig):
    with sqlite3.connect(rig.home.database("discord")) as db:
        return db.execute("SELECT value FROM notes WHERE name = 'session'").fetchone()[0]


async def test_connected_waits_for_ready_and_a_log_in_that_gets_none_is_given_up(rig, platform, gateway):
    gateway.refusals = ["nothing", "invalid"]
    await rig.start(BRISK, "connection.GRACE_SECONDS = connection.REFUSED_LOGIN_SECONDS = 0.5", shows="went silent")
    assert not rig.all(Connected) and not any("connected as" in state for state in rig.states)
    await rig.shows("connected as")
    assert len(gateway.identifies) == 3 and gateway.identifies[2] - gateway.identifies[1] >= 0.5


async def test_a_killed_connector_resumes_from_no_later_than_what_it_had_stored(rig, platform, phone, gateway):
    """A press is in no history, so only the session can bring it again."""
    await rig.start(BRISK, "intake.PATIENCE_SECONDS = 0.3")
    await rig.deliver("Needs you", buttons=CARD)
    await until(lambda: '"sequence":2' in session(rig))
    await rig.kill(rig.broker)
    await phone.messages[0].tap("Allow")
    await phone.say("later", type=6)
    await rig.shows("nothing can be stored")
    await rig.kill()

    await rig.start_broker()
    await rig.start()
    assert [tap.action for tap in await rig.heard()] == ["allow:1"]
    assert (len(gateway.identifies), gateway.resumes) == (1, [2])


async def test_a_resumed_session_ages_its_events_by_discords_clock(rig, platform, phone):
    platform.clock_offset = -86400
    await rig.start()
    await rig.kill()
    await phone.command("status")
    await rig.start()
    assert (await rig.heard())[0].age < 30


async def test_it_resumes_where_discord_allows_that_and_logs_in_anew_where_not(rig, platform, gateway):
    await rig.start(BRISK)
    for cause in ({"op": 7, "d": None}, {"op": 9, "d": True}):
        await reconnected(rig, lambda: gateway.send(cause))  # noqa: B023
    for code in (4000, 1000):
        await reconnected(rig, lambda: gateway.drop(code))  # noqa: B023
    assert (len(gateway.identifies), len(gateway.resumes)) == (1, 4)
    assert platform.calls("gateway")[-1].params["path"] == "/gateway/resume"

    await reconnected(rig, lambda: gateway.send({"op": 9, "d": False}))
    await reconnected(rig, lambda: gateway.drop(4009))
    assert (len(gateway.identifies), len(gateway.resumes)) == (3, 4)


async def test_a_session_whose_own_address_has_gone_is_resumed_at_the_main_one(rig, platform, gateway):
    await rig.start(BRISK)
    platform.fail("gateway", 503, times=math.inf, when=lambda request: "resume" in request.params["path"])
    await reconnected(rig, gateway.drop)
    assert len(gateway.identifies) == 1


async def test_the_token_does_not_go_to_a_session_of_an_earlier_gateway_setting(rig, platform, gateway):
    await rig.start()
    await rig.kill()
    other = await Discord.start()
    rig.configure(gateway_url=other.settings["gateway_url"])
    await rig.start()
    await other.stop()
    assert not gateway.resumes and len(other.gateway.identifies) == 1


async def test_a_socket_that_acknowledges_no_heartbeats_is_replaced_though_events_still_come(
    rig, platform, phone, gateway
):
    gateway.heartbeat_ms = 400
    await rig.start(BRISK)
    await platform.until(lambda: gateway.heartbeats >= 4)
    assert not gateway.resumes
    gateway.go_deaf()
    beats = gateway.heartbeats

    async def replaced():
        await phone.say("a pin", type=6)
        return gateway.resumes

    await until(replaced)
    assert gateway.heartbeats - beats <= 4 and len(gateway.identifies) == 1


async def test_a_socket_that_was_open_while_the_computer_slept_is_replaced(rig, gateway):
    await rig.start(BRISK)
    await reconnected(rig, lambda: rig.connector.send_signal(signal.SIGUSR1))
    assert "slept" in rig.states[0] and len(gateway.resumes) == 1


@pytest.mark.parametrize(("code", "advice"), [(4004, "farhand token set discord"), (4014, "Developer Portal")])
async def test_a_fatal_close_gives_one_notice_and_no_loop(rig, gateway, code, advice):
    gateway.refusals = [code] * 9
    await rig.start(BRISK, shows=advice)
    assert await rig.connector.wait() == EXIT_FAILED and len(gateway.identifies) == 1
    (notice,) = await rig.gets(Activity)
    assert notice.notice and advice in notice.text


async def test_with_no_log_ins_left_it_waits_says_why_and_still_sends(rig, phone, gateway):
    gateway.logins_left, gateway.logins_reset_ms = 0, 1000
    await rig.start(BRISK, shows="no more log-ins")
    await rig.deliver("Done")
    assert not gateway.identifies and phone.texts == ["Done"]
    gateway.logins_left = 1000
    await rig.shows("connected as")


async def test_a_day_of_flapping_and_restarts_spends_under_a_third_of_the_log_ins(rig, platform, gateway, tmp_path):
    hours, now = tmp_path / "hours", "lambda: began + hours.stat().st_size * 3600"
    hours.touch()
    clock = f"from pathlib import Path; hours = Path({str(hours)!r}); began = {platform.now()}; time.time = {now}"
    gateway.flapping, platform.buckets.rates["global"] = True, (math.inf, 1)
    await rig.start(BRISK, clock, shows="to log in: Discord has ended many sessions")
    for hour in range(25):
        hours.write_text("." * hour)
        allowed = LOGINS_AT_ONCE + hour * 3600 // LOGIN_SECONDS
        await platform.until(lambda: len(gateway.identifies) >= allowed)  # noqa: B023
        if hour % 8 == 0:
            await rig.kill()
            await rig.start(BRISK, clock, shows="to log in")
            assert len(gateway.identifies) == allowed
    assert len(gateway.identifies) == 308


async def test_on_a_full_disk_it_still_logs_in_and_keeps_to_the_allowance(rig, gateway):
    await rig.start()
    await rig.kill()
    gateway.sessions.clear()
    gateway.flapping = True
    full = """
from farhand.connectors.kit.directory import Directory
def refuse(*_): raise OSError(28, "No space left on device")
Directory.set_note, connection.LOGINS_AT_ONCE, connection.STORING_SECONDS = refuse, 4, 0.05"""
    await rig.start(BRISK, full, shows="to log in")
    assert len(gateway.identifies) == 4


async def test_missed_messages_are_read_in_pages_and_come_once_however_often_it_reconnects(
    rig, platform, phone, gateway
):
    platform.buckets.rates["get_messages"] = 2, 0.3
    await phone.say("before pairing", age=7200)
    for number in range(250):
        await phone.say(str(number))
    await rig.start(BRISK, "backfill.BOOKMARK_SECONDS = 0")
    await rig.heard(250)
    assert len(platform.calls("get_messages")) == 3
    for _ in range(3):
        await reconnected(rig, lambda: gateway.drop(resumable=False))
    last = await phone.say("last")
    assert [said.text for said in await rig.heard(251)] == [*map(str, range(250)), "last"]
    assert 429 not in {request.status for request in platform.requests}
    assert len(platform.calls("open_chat")) == 1 and rig.said[-1].position == int(last)


async def test_lookups_that_fail_stop_no_message(rig, platform, phone):
    for lookup in ("get_gateway", "get_messages"):
        platform.fail(lookup, 404, times=math.inf)
    await rig.start()
    await phone.say("hello")
    assert (await rig.heard())[0].text == "hello"
