import datetime
import math
import signal
import ssl

import keyring
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from farhand_bus.control import EXIT_FAILED
from farhand_schemas.events import Activity
from farhand_schemas.outbound import Connected
from tests.standins.keyrings import Working
from tests.standins.proxy import HOST, Proxy


def certify(path):
    """A server context for the proxy's one host. Its certificate is in `path`."""
    key, now, day = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    name = x509.Name.from_rfc4514_string(f"CN={HOST}")
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


async def test_a_poll_that_is_never_answered_is_given_up_though_sends_work(rig, telegram, phone):
    telegram.fail("getUpdates", "hang", times=math.inf)
    await rig.start("listening.GRACE_SECONDS = 0.5", shows="connecting")
    await rig.deliver("sends work")
    await rig.shows("cannot reach Telegram")
    assert not any("connected" in state for state in rig.states) and not rig.all(Connected)
    telegram.heal()
    for how in ("cut", "page", 500):
        telegram.fail("getUpdates", how)
    await phone.say("hello")
    await rig.heard()
    await rig.shows(f"connected as @{telegram.bot}")


async def test_after_sleep_the_dead_poll_is_dropped_at_once(rig, telegram, phone):
    fault = telegram.fail("getUpdates", "hang", skip=1)
    await rig.start("listening.WATCH_SECONDS = 0.05")
    await telegram.until(lambda: fault.hits)
    await phone.say("good morning")
    rig.connector.send_signal(signal.SIGUSR1)  # the wall clock jumps eight hours
    (said,) = await rig.heard()  # long before the poll's own deadline
    assert said.age < 30


async def test_a_rival_and_a_webhook_are_told_apart_and_each_explained_once(rig, telegram, phone):
    telegram.webhook = "https://hooks.example/bot"
    await rig.start(shows="webhook")
    await telegram.until(lambda: len(telegram.calls("getUpdates")) >= 2)
    telegram.webhook = ""
    telegram.fail("getUpdates", 409, "Conflict: terminated by other getUpdates request")
    await rig.shows("Another program")
    await phone.say("hello")
    await rig.heard()
    webhook, rival = await rig.gets(Activity, 2)
    assert "doctor --fix" in webhook.text and "Another program" in rival.text and webhook.notice and rival.notice
    assert len(telegram.calls("getUpdates")) <= 6 and not telegram.calls("deleteWebhook")


async def test_a_revoked_token_gives_one_notice_and_loses_no_view(rig, telegram, phone):
    await rig.start()
    await telegram.until(lambda: len(telegram.calls("getUpdates")) == 2 and telegram.polling)
    telegram.token = telegram.token[:-4] + "next"
    id = await rig.send("kept")
    assert await rig.connector.wait() == EXIT_FAILED
    await rig.start(shows="farhand token set telegram")
    assert await rig.connector.wait() == EXIT_FAILED
    assert "StandInToken" not in rig.log

    rig.save_token()
    await rig.start()
    await rig.receipt(id)
    (notice,) = await rig.gets(Activity)
    assert notice.notice and "rejected the token" in notice.text and phone.texts == ["kept"]


async def test_a_locked_keyring_is_named_as_the_cause(rig, telegram, monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", Working())
    rig.save_token()
    rig.env["PYTHON_KEYRING_BACKEND"] = "tests.standins.keyrings.Locked"
    await rig.start(shows="keyring is locked")
    assert await rig.connector.wait() == EXIT_FAILED and not telegram.requests


@pytest.mark.parametrize(("scheme", "source"), [("http", "HTTPS_PROXY"), ("socks5h", "setting")])
async def test_all_traffic_takes_the_proxy_and_outlasts_its_stalls(rig, telegram, phone, tmp_path, scheme, source):
    port = await telegram.listen_securely(certify(tmp_path / "chat.pem"))
    async with Proxy(port) as proxy:
        address, proxy.stalls = f"{scheme}://{proxy.address}", 4
        rig.configure(api_url=f"https://{HOST}", proxy=address if source == "setting" else "")
        rig.env |= {"SSL_CERT_FILE": str(tmp_path / "chat.pem")} | ({} if source == "setting" else {source: address})
        id = await rig.send("answer", attached={"answer.md": "all"})
        await phone.say("hello")
        await rig.start("client.CONNECT_SECONDS = 0.4")
        await rig.heard()
        await rig.receipt(id)
        assert phone.texts == ["answer", ""]  # a stalled handshake sent nothing, so nothing is labelled a repeat
        assert set(proxy.hosts) == {HOST} and not proxy.stalls


async def test_a_proxy_that_cannot_be_used_is_an_error_and_not_a_direct_connection(rig, telegram):
    rig.configure(proxy="socks4://user:hunter2@127.0.0.1:1")
    await rig.start(shows="uses socks4")
    assert await rig.connector.wait() == EXIT_FAILED and not telegram.requests and "hunter2" not in rig.log
