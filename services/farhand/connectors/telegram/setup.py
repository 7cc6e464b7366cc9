"""Setting a bot up and checking on it. Nothing here polls, so a running connector is left alone."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from farhand.connectors.kit.setup import Bot, Finding, Invitation, ask, find_token
from farhand_bus.errors import FarhandError
from farhand_schemas.settings import TelegramSettings
from farhand_schemas.tokens import StoredToken

if TYPE_CHECKING:
    import telegram

T = TypeVar("T")


def steps(name: str) -> str:
    return """\
1. In Telegram, open @BotFather (https://t.me/BotFather) and send /newbot.
2. Give the bot a name, then a user name that ends in "bot".
3. Copy the token from BotFather's answer, or all of the answer. It looks like 123456789:AA..."""


def extract_token(name: str, pasted: str) -> str:
    if token := find_token(name, pasted):
        return token
    raise FarhandError("That holds no Telegram token. Copy all of it from @BotFather: it looks like 123456789:AA...")


def check_token(settings: TelegramSettings, name: str, token: str) -> Bot:
    me = _ask(settings, token, lambda bot: bot.get_me())
    return Bot(me.username or "", str(me.id))


def invitation(bot: StoredToken, code: str) -> Invitation:
    steps = "Scan this with the phone's camera, or open the link, and tap Start."
    return Invitation(f"https://t.me/{bot.bot}?start={code}", steps)


def diagnose(settings: TelegramSettings, tokens: Mapping[str, str]) -> list[Finding]:
    if _ask(settings, tokens["telegram"], lambda bot: bot.get_webhook_info()).url:  # not shown: it may hold the token
        return [Finding("This bot's messages go to a webhook, so Farhand gets none.", "Run `farhand doctor --fix`.")]
    return []


def mend(settings: TelegramSettings, tokens: Mapping[str, str]) -> None:
    """Remove a webhook. Messages that wait are kept."""
    _ask(settings, tokens["telegram"], lambda bot: bot.delete_webhook())


def _ask(settings: TelegramSettings, token: str, call: Callable[["telegram.Bot"], Awaitable[T]]) -> T:
    async def request() -> T:
        from farhand.connectors.telegram.client import Client

        client = Client(settings, token)
        try:
            with client.faults():
                return await call(client.bot)
        finally:
            await client.close()

    return ask("telegram", request)
