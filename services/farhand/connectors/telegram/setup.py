"""What the desk needs to set a bot up and check on it. Nothing here polls, so a running connector is left alone."""

import re
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from farhand_bus.errors import FarhandError
from farhand_schemas.settings import TelegramSettings

if TYPE_CHECKING:
    from telegram import Bot

T = TypeVar("T")
STEPS = """\
1. In Telegram, open @BotFather (https://t.me/BotFather) and send /newbot.
2. Give the bot a name, then a user name that ends in "bot".
3. Copy the token from BotFather's answer. It looks like 123456789:AA..."""
_TOKEN = re.compile(r"(?<!\d)\d{5,}:[\w-]{30,}", re.ASCII)


class _Trouble(FarhandError):
    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem} {fix}")
        self.problem, self.fix = problem, fix


def extract_token(pasted: str) -> str:
    found: set[str] = set(_TOKEN.findall(pasted))
    if not found:
        raise FarhandError(
            "That holds no Telegram token. Copy all of it from @BotFather: it looks like 123456789:AA..."
        )
    if len(found) > 1:
        raise FarhandError("That holds more than one Telegram token. Paste only the one for this bot.")
    return found.pop()


def check_token(settings: TelegramSettings, token: str) -> str:
    """The bot's user name."""
    return _ask(settings, token, lambda bot: bot.get_me()).username or ""


def pair_link(bot: str, code: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", code, re.ASCII):
        raise FarhandError("A Telegram link can carry only up to 64 letters, digits, hyphens and underscores.")
    return f"https://t.me/{bot}?start={code}"


def diagnose(settings: TelegramSettings, token: str) -> list[tuple[str, str]]:
    """Each problem, with its fix."""
    try:
        webhook = _ask(settings, token, lambda bot: bot.get_webhook_info())
    except _Trouble as trouble:
        return [(trouble.problem, trouble.fix)]
    if webhook.url:  # not shown: such addresses often hold the token
        return [("This bot's messages go to a webhook, so Farhand gets none.", "Run `farhand doctor --fix`.")]
    return []


def clear_webhook(settings: TelegramSettings, token: str) -> None:
    """Messages that wait are kept."""
    _ask(settings, token, lambda bot: bot.delete_webhook())


def _ask(settings: TelegramSettings, token: str, call: Callable[["Bot"], Awaitable[T]]) -> T:
    import asyncio  # these load slowly, and most commands ask Telegram nothing

    from farhand.connectors.kit.platform import BadToken, Fault
    from farhand.connectors.telegram.client import Client

    async def ask() -> T:
        client = Client(settings, token)
        try:
            with client.faults():
                return await call(client.bot)
        finally:
            await client.close()

    try:
        return asyncio.run(ask())
    except (BadToken, FarhandError) as fault:
        problem, _, fix = str(fault).partition(". ")
        raise _Trouble(f"{problem}.", fix) from None
    except Fault as fault:
        fix = "Check the network, and the telegram.api_url and telegram.proxy settings."
        raise _Trouble(f"Cannot reach Telegram: {fault}.", fix) from None
