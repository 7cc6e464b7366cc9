from asyncio import to_thread

import pytest

from farhand.connectors.kit.proxies import proxy_for
from farhand.connectors.telegram import setup
from farhand_bus.errors import FarhandError
from farhand_schemas.settings import TelegramSettings
from tests.standins.telegram import TOKEN


@pytest.mark.parametrize(
    "pasted",
    [
        TOKEN,
        f'\ufeff"{TOKEN}"\r\n',
        f"Done! Use this token to access the HTTP API:\r\n`{TOKEN}`\r\nKeep it secure. At 12:30 see t.me/my_bot.",
        f"https://chat.test/bot{TOKEN}/getMe and again {TOKEN}.",
    ],
)
def test_a_token_is_found_in_whatever_was_pasted(pasted):
    assert setup.extract_token(pasted) == TOKEN


@pytest.mark.parametrize("pasted", ["", TOKEN[:25], f"{TOKEN} 8{TOKEN}", "1" * 1_000_000], ids=range(4))
def test_a_paste_without_exactly_one_token_is_refused_and_not_repeated(pasted):
    with pytest.raises(FarhandError, match="Telegram token") as raised:
        setup.extract_token(pasted)
    assert "StandIn" not in str(raised.value)


def test_a_pairing_link_carries_only_what_telegram_passes_on():
    assert setup.pair_link("my_bot", "AB-12") == "https://t.me/my_bot?start=AB-12"
    with pytest.raises(FarhandError):
        setup.pair_link("my_bot", "AB 12")


async def test_a_token_is_checked_with_the_platform_and_never_shown(telegram, caplog):
    caplog.set_level("DEBUG")
    settings = TelegramSettings(api_url=telegram.url + "/")
    assert await to_thread(setup.check_token, settings, TOKEN) == telegram.bot
    telegram.fail("getMe", "page")
    for token, cause in ((TOKEN, "not the Bot API"), (TOKEN + "x", "rejected the token")):
        with pytest.raises(FarhandError, match=cause) as raised:
            await to_thread(setup.check_token, settings, token)
        assert "StandIn" not in str(raised.getrepr(style="native")) + caplog.text


async def test_the_doctor_finds_and_clears_a_webhook_without_polling_or_losing_messages(telegram, phone):
    settings, telegram.webhook = TelegramSettings(api_url=telegram.url), f"https://hooks.example/{TOKEN}"
    await phone.say("waiting")
    ((problem, fix),) = await to_thread(setup.diagnose, settings, TOKEN)
    assert "webhook" in problem and "--fix" in fix and TOKEN not in problem
    await to_thread(setup.clear_webhook, settings, TOKEN)
    assert await to_thread(setup.diagnose, settings, TOKEN) == []
    assert len(telegram.updates) == 1 and not telegram.calls("getUpdates")
    await telegram.stop()
    ((problem, fix),) = await to_thread(setup.diagnose, settings, TOKEN)
    assert "Cannot reach Telegram" in problem and "network" in fix


def test_the_setting_outranks_the_variables_which_spare_this_computer(monkeypatch):
    def proxy(url, setting=""):
        return proxy_for(url, setting, app="telegram", schemes=["http", "socks5"])

    monkeypatch.setattr("os.environ", {"ALL_PROXY": "socks5://all.test:1", "http_proxy": "plain.test:2"})
    assert proxy("https://chat.test") == "socks5://all.test:1"
    assert proxy("http://chat.test") == "http://plain.test:2"
    assert proxy("http://127.0.0.1:8081") is None
    assert proxy("https://chat.test", "http://mine.test:3") == "http://mine.test:3"
    monkeypatch.setattr("os.environ", {"HTTPS_PROXY": "ftp://all.test:1", "NO_PROXY": "chat.test"})
    assert proxy("https://chat.test") is None
    with pytest.raises(FarhandError, match="HTTPS_PROXY variable uses ftp"):
        proxy("https://other.test")
    with pytest.raises(FarhandError, match="not an address"):
        proxy("https://chat.test", "http://mine.test:port")
