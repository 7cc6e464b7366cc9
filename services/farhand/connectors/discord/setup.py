"""Setting a bot up and checking on it. Nothing here opens the gateway, so no log-in is spent."""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from farhand.connectors.kit.platform import Refused, SlowDown
from farhand.connectors.kit.setup import Bot, Finding, Invitation, ask, find_token
from farhand_bus.errors import FarhandError
from farhand_schemas.settings import DiscordSettings
from farhand_schemas.tokens import StoredToken

if TYPE_CHECKING:
    from farhand.connectors.discord.client import Client

T = TypeVar("T")
PERMISSIONS = {
    "View Channel": 1 << 10,
    "Embed Links": 1 << 14,
    "Attach Files": 1 << 15,
    "Read Message History": 1 << 16,
    "Create Private Threads": 1 << 36,
    "Send Messages in Threads": 1 << 38,
}
"""What threads need. Direct messages need none."""
_ADMINISTRATOR = 1 << 3
_APPLICATION = "/oauth2/applications/@me"
_LONE_WORD = re.compile(r"\W*+(?:Bot )?([\w.-]{20,200})\W*", re.ASCII)
_MISTAKES = {
    r"\bxox[a-z]-": "a Slack token",
    r"/api/webhooks/": "a webhook's address",
    r"^\W*+\d{17,20}\W*$": "the application's id",
    r"^\W*+[0-9a-f]{64}\W*$": "the application's public key",
    r"^\W*+[\w-]{32}\W*$": "the application's client secret",
}
_WHERE = "Copy it from Reset Token on the Developer Portal's Bot page."


def steps(name: str) -> str:
    return """\
1. Open https://discord.com/developers/applications, choose New Application and name it.
2. On its Bot page, leave the Privileged Gateway Intents off.
3. Press Reset Token and copy the token. Discord shows it once."""


def extract_token(name: str, pasted: str) -> str:
    if token := find_token(name, pasted):
        return token
    if mistake := next((what for shape, what in _MISTAKES.items() if re.search(shape, pasted)), None):
        raise FarhandError(f"That is {mistake}, not a Discord bot's token. {_WHERE}")
    if word := _LONE_WORD.fullmatch(pasted):  # tokens have changed shape before, so Discord judges
        return word[1]
    raise FarhandError(f"That holds no Discord token. {_WHERE}")


def check_token(settings: DiscordSettings, name: str, token: str) -> Bot:
    async def check(client: "Client") -> Bot:
        me = await client.call("GET", "/users/@me")
        return Bot(me["username"], str((await client.call("GET", _APPLICATION))["id"]))

    return _ask(settings, token, check)


def invitation(bot: StoredToken, code: str) -> Invitation:
    link = f"https://discord.com/oauth2/authorize?client_id={bot.bot_id}&scope=bot+applications.commands"
    return Invitation(
        f"{link}&permissions={sum(PERMISSIONS.values())}",
        "Open the link, and add the bot to a server of your own that nobody else is in. "
        f"Then tap {bot.bot} in its list of members, and send it this code in a direct message: {code}",
    )


def diagnose(settings: DiscordSettings, tokens: Mapping[str, str]) -> list[Finding]:
    async def look(client: "Client") -> list[Finding]:
        me, found = await client.call("GET", "/users/@me"), []
        for check in (_servers, _application, _logins, _thread_channel):
            with suppress(Refused, SlowDown):  # what cannot be looked up is not known to be wrong
                found += await check(client, me["id"])
        return found

    return _ask(settings, tokens["discord"], look)


def mend(settings: DiscordSettings, tokens: Mapping[str, str]) -> None:
    """Remove an interactions endpoint."""

    async def remove(client: "Client") -> None:
        if (await client.call("GET", _APPLICATION)).get("interactions_endpoint_url"):
            await client.call("PATCH", "/applications/@me", json={"interactions_endpoint_url": None})

    _ask(settings, tokens["discord"], remove)


async def _servers(client: "Client", me: str) -> list[Finding]:
    count = len(await client.call("GET", "/users/@me/guilds"))
    if not count:
        fix = "Add it to a server of your own, with the link from `farhand pair link discord`."
        return [Finding("The Discord bot is in no server, so nobody can write to it.", fix)]
    problem = f"The Discord bot is in {count} servers, whose members can all write to it."
    return [Finding(problem, "They are ignored, but it needs only your own.", serious=False)] * (count > 1)


async def _application(client: "Client", me: str) -> list[Finding]:
    application, found = await client.call("GET", _APPLICATION), []
    if application.get("interactions_endpoint_url"):
        problem = "The Discord bot has an Interactions Endpoint URL, so its buttons and commands go there."
        found.append(Finding(problem, "Run `farhand doctor --fix`."))
    if application.get("bot_public"):
        fix = "In the Developer Portal, set Install Link to None, then switch off Public Bot."
        found.append(Finding("Anyone can add the Discord bot to a server.", fix, serious=False))
    return found


async def _logins(client: "Client", me: str) -> list[Finding]:
    limit = (await client.call("GET", "/gateway/bot")).get("session_start_limit", {})
    if limit.get("remaining", 1) > 0:
        return []
    problem = f"Discord allows the bot no more log-ins for {limit['reset_after'] / 3_600_000:.1f} hours."
    return [Finding(problem, "Stop any other program that uses its token. Farhand waits, then connects by itself.")]


async def _thread_channel(client: "Client", me: str) -> list[Finding]:
    if not (id := client.settings.thread_channel_id):
        return []
    fix = "Set it to the id of a text channel in your server. Until then, replies stay in the direct chat."
    try:
        channel = await client.call("GET", f"/channels/{id}")
    except Refused:
        return [Finding("The bot cannot see the channel that discord.thread_channel names.", fix)]
    if channel.get("type") != 0:
        return [Finding("discord.thread_channel does not name a text channel.", fix)]
    server = channel["guild_id"]
    member = await client.call("GET", f"/guilds/{server}/members/{me}")
    servers = await client.call("GET", "/users/@me/guilds")
    granted = next((int(each["permissions"]) for each in servers if each["id"] == server), 0)
    granted = _overwritten(granted, channel.get("permission_overwrites", []), [server], member["roles"], [me])
    lacking = ", ".join(name for name, bit in PERMISSIONS.items() if not granted & bit)
    fix = "Allow the bot that in the channel's settings, under Permissions."
    return [Finding(f"In discord.thread_channel, the bot lacks: {lacking}.", fix)] * bool(lacking)


def _overwritten(granted: int, overwrites: list[dict[str, Any]], *ranks: list[str]) -> int:
    """A channel's rules apply in turn: for everyone, for the bot's roles, and for the bot."""
    if granted & _ADMINISTRATOR:
        return ~0
    for ids in ranks:
        rules = [rule for rule in overwrites if rule["id"] in ids]
        for rule in rules:
            granted &= ~int(rule["deny"])
        for rule in rules:
            granted |= int(rule["allow"])
    return granted


def _ask(settings: DiscordSettings, token: str, call: Callable[["Client"], Awaitable[T]]) -> T:
    async def request() -> T:
        from farhand.connectors.discord.client import Client

        client = Client(settings, token)
        async with client.web.session:
            return await call(client)

    return ask("discord", request)
