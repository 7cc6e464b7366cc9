"""Setting an app up and checking on it. Nothing here opens the socket, so a running connector is left alone."""

import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from farhand.connectors.kit.setup import Bot, Finding, Invitation, Trouble, ask, find_token
from farhand_bus.errors import FarhandError
from farhand_deploy.slack import SCOPES
from farhand_schemas.settings import SlackSettings
from farhand_schemas.tokens import StoredToken

if TYPE_CHECKING:
    from farhand.connectors.slack.client import Client

T = TypeVar("T")
BAD_BOT_TOKEN = (
    "Slack rejected the bot token. Copy it from the app's OAuth & Permissions page, installing the app again if "
    "need be, then run `farhand token set slack`."
)
BAD_APP_TOKEN = (
    "Slack rejected the app-level token. Make one with the scope connections:write on the app's Basic Information "
    "page, then run `farhand token set slack-app`."
)
TWO_APPS = (
    "The two Slack tokens belong to different apps. Copy both from one app, and run `farhand token set slack` and "
    "`farhand token set slack-app`."
)
_KINDS = {"slack": "bot token, which starts with xoxb-", "slack-app": "app-level token, which starts with xapp-"}
_VITAL = ("chat:write", "im:history")
_STEPS = {
    "slack": """\
1. Open the link that makes the app (`farhand slack manifest` prints it), choose a workspace, and press Create.
2. On the app's OAuth & Permissions page, press Install to Workspace, and allow it.
3. Copy the Bot User OAuth Token. It starts with xoxb-.""",
    "slack-app": """\
1. On the app's Basic Information page, under App-Level Tokens, press Generate Token and Scopes.
2. Give it any name, add the scope connections:write, and press Generate.
3. Copy the token. It starts with xapp-.""",
}


def steps(name: str) -> str:
    return _STEPS[name]


def extract_token(name: str, pasted: str) -> str:
    if token := find_token(name, pasted):
        return token
    other_kind = "That is another kind of Slack token, such as a user's or one that expires."
    problem = other_kind if re.search(r"\bxox[a-z][-.]", pasted) else "That holds no Slack token."
    raise FarhandError(f"{problem} This command takes the {_KINDS[name]}.")


def check_token(settings: SlackSettings, name: str, token: str) -> Bot:
    """A bot's id is `workspace/user/app`."""
    if name == "slack":
        bot, scopes = _ask(settings, {name: token}, _identify)
        for lack in (_lacking(scope) for scope in _VITAL if scopes and scope not in scopes):
            raise Trouble(lack.problem, lack.fix)
        return bot
    _ask(settings, {name: token}, lambda client: client.socket_address())
    return Bot("", _app_of(token))


def invitation(bot: StoredToken, code: str) -> Invitation:
    team, user, app, *_ = f"{bot.bot_id}//".split("/")
    link = f"https://slack.com/app_redirect?{f'app={app}' if app else f'channel={user}'}&team={team}"
    return Invitation(link, f"Open the link, and send this code in the app's Messages tab: {code}")


def diagnose(settings: SlackSettings, tokens: Mapping[str, str]) -> list[Finding]:
    findings, apps = [], {_app_of(tokens["slack-app"])}
    try:
        bot, scopes = _ask(settings, tokens, _identify)
        apps.add(bot.id.rpartition("/")[2])
        findings += [_lacking(scope) for scope in SCOPES if scopes and scope not in scopes]
    except Trouble as trouble:
        if not BAD_BOT_TOKEN.startswith(trouble.finding.problem):
            raise
        findings.append(trouble.finding)
    try:
        _ask(settings, tokens, lambda client: client.socket_address())
    except Trouble as trouble:
        findings.append(trouble.finding)
    if len(apps - {""}) > 1:
        problem, _, fix = TWO_APPS.partition(". ")
        findings.append(Finding(f"{problem}.", fix))
    return findings


def mend(settings: SlackSettings, tokens: Mapping[str, str]) -> None:
    """Every fix is made on Slack's pages."""


def _lacking(scope: str) -> Finding:
    fix = "Add it on the app's OAuth & Permissions page, and install the app again."
    return Finding(f"The Slack app lacks the scope {scope}, which it needs to {SCOPES[scope]}.", fix)


def _app_of(app_token: str) -> str:
    named = re.match(r"xapp-\d+-(A[0-9A-Z]{8,})-", app_token)
    return named[1] if named else ""


async def _identify(client: "Client") -> tuple[Bot, list[str]]:
    """The bot and its scopes. Only a second request names its app."""
    from farhand.connectors.kit.platform import Fault

    me, app = await client.api.auth_test(), ""
    with suppress(Fault):
        app = ((await client.api.bots_info(bot=me["bot_id"]))["bot"] or {}).get("app_id", "")
    scopes = re.findall(r"[^,\s]+", me.headers.get("x-oauth-scopes", ""))
    return Bot(me.get("user", ""), f"{me.get('team_id', '')}/{me.get('user_id', '')}/{app}"), scopes


def _ask(settings: SlackSettings, tokens: Mapping[str, str], call: Callable[["Client"], Awaitable[T]]) -> T:
    async def request() -> T:
        from farhand.connectors.slack.client import Client

        client = Client(settings, tokens.get("slack", ""), tokens.get("slack-app", ""))
        async with client.web.session:
            return await call(client)

    return ask("slack", request)
