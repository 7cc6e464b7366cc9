"""Every connector keeps its connection, or says why it cannot."""

import asyncio
import math

import keyring
import pytest

from farhand_bus.control import EXIT_FAILED
from farhand_schemas.events import Activity
from farhand_schemas.inbound import ClearedFetch, Fetched
from farhand_schemas.outbound import Connected
from tests.standins.keyrings import Working
from tests.standins.proxy import HOST, Proxy, certify

pytestmark = pytest.mark.every_app


async def test_connected_is_shown_only_while_the_platform_answers_and_an_outage_ends_by_itself(rig, platform, phone):
    await platform.stop()
    await rig.start(shows="cannot reach")
    assert not rig.all(Connected) and not any("connected as" in state for state in rig.states)
    for number in (1, 2):
        rig.states.clear()
        await platform.listen()
        await rig.shows(f"connected as @{platform.bot}")
        await phone.say(f"hello {number}")
        await rig.heard(number)
        await platform.until(lambda: platform.listeners == 1)
        rig.states.clear()
        await platform.stop()
        await rig.shows("cannot reach")
    assert len(rig.all(Connected)) == 1


async def test_a_revoked_token_gives_one_notice_and_no_loop_and_loses_no_view(rig, platform, phone):
    await rig.start()
    await rig.deliver("before")
    await platform.until(lambda: platform.listeners)
    platform.revoke()
    id = await rig.send("kept")
    assert await rig.connector.wait() == EXIT_FAILED
    requests = len(platform.requests)
    await rig.start(shows=f"farhand token set {rig.app}")
    assert await rig.connector.wait() == EXIT_FAILED and len(platform.requests) <= requests + 5

    rig.save_token()
    await rig.start()
    await rig.receipt(id)
    (notice,) = await rig.gets(Activity)
    assert notice.notice and "token" in notice.text and phone.texts == ["before", "kept"]


async def test_a_locked_keyring_is_named_as_the_cause(rig, platform, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", Working())
    rig.save_token()
    rig.env["PYTHON_KEYRING_BACKEND"] = "tests.standins.keyrings.Locked"
    await rig.start(shows="keyring is locked")
    assert await rig.connector.wait() == EXIT_FAILED and not platform.requests


@pytest.mark.parametrize(("scheme", "source"), [("http", "HTTPS_PROXY"), ("socks5h", "setting")])
async def test_all_traffic_takes_the_proxy_and_outlasts_its_stalls(rig, platform, phone, tmp_path, scheme, source):
    """Only the proxy can resolve the platform's name."""
    port = await platform.listen_securely(certify(tmp_path / "chat.pem"), HOST)
    async with Proxy(port) as proxy:
        address, proxy.stalls = f"{scheme}://{proxy.address}", 3
        rig.configure(proxy=address if source == "setting" else "")
        rig.env |= {"SSL_CERT_FILE": str(tmp_path / "chat.pem")} | ({} if source == "setting" else {source: address})
        id = await rig.send("answer", attached={"answer.md": "all"})
        await rig.start("deadlines.CONNECT_SECONDS = 0.6")
        await phone.attach({"log.txt": b"down"})
        (said,) = await rig.heard()
        await rig.publish(ClearedFetch("turn", said.account, said.files, 1000))
        (fetched,), _ = await asyncio.gather(rig.gets(Fetched), rig.receipt(id))
        assert phone.texts == ["answer", ""]  # a stalled handshake sent nothing, so nothing is labelled a repeat
        assert fetched.refs and set(proxy.hosts) == {HOST} and not proxy.stalls


async def test_a_proxy_that_cannot_be_used_is_an_error_and_not_a_direct_connection(rig, platform):
    rig.configure(proxy="socks4://user:hunter2@127.0.0.1:1")
    await rig.start(shows="uses socks4")
    assert await rig.connector.wait() == EXIT_FAILED and not platform.requests and "hunter2" not in rig.log


async def test_a_platform_on_this_computer_is_reached_past_the_proxy_variables(rig, platform, phone):
    async with Proxy(platform.port) as proxy:
        proxy.stalls = math.inf
        rig.env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "https_proxy"), f"http://{proxy.address}")
        await rig.start()
        await rig.deliver("answer", attached={"answer.md": "all"})
        assert len(phone.messages) == 2 and not proxy.hosts
