"""What the desk can tell of a Discord bot."""

from asyncio import to_thread
from types import SimpleNamespace

import pytest
from yarl import URL

from farhand.connectors.discord import setup
from farhand_bus.errors import FarhandError
from farhand_schemas.settings import DiscordSettings
from tests.standins.discord import SERVER
from tests.standins.discord_api import EMBED_LINKS, INSTALLED, VIEW

pytestmark = pytest.mark.app("discord")


async def findings(platform, **settings):
    platform.buckets.rates["get_gateway"] = platform.buckets.rates["get_servers"] = 50, 1
    found = await to_thread(setup.diagnose, DiscordSettings(**platform.settings, **settings), platform.tokens)
    assert not platform.calls("gateway")
    return {finding.problem: finding.serious for finding in found}


@pytest.mark.parametrize(
    ("pasted", "named"),
    [
        ("700000000000000001", "application's id"),
        ("ab12" * 16, "public key"),
        ("Ab-_" * 8, "client secret"),
        ("7000000001:" + "A" * 35, "Telegram"),
        ("xoxb-1-2-" + "a" * 24, "Slack"),
    ],
)
def test_what_is_pasted_by_mistake_is_named(pasted, named):
    with pytest.raises(FarhandError, match=named):
        setup.extract_token("discord", f"{pasted}\n")


def test_a_token_of_a_new_shape_is_left_for_discord_to_judge():
    assert setup.extract_token("discord", "Bot a-new.shape-of-token-0123\n") == "a-new.shape-of-token-0123"


def test_the_install_link_asks_for_no_more_than_threads_need():
    invitation = setup.invitation(SimpleNamespace(bot="shop_bot", bot_id="77"), "c0de")
    wanted = {"client_id": "77", "scope": "bot applications.commands", "permissions": str(INSTALLED)}
    assert dict(URL(invitation.link).query) == wanted and "c0de" in invitation.steps


async def test_the_doctor_names_each_fault_of_the_bot_and_mends_the_endpoint(platform):
    assert not await findings(platform, thread_channel=platform.text_channel.id)
    platform.servers, platform.gateway.logins_left = [], 0
    platform.application = {"bot_public": True, "interactions_endpoint_url": "https://hooks.test"}
    found = await findings(platform)
    assert list(found.values()) == [True, True, False, True]
    assert all(words in each for words, each in zip(("no server", "Endpoint", "Anyone", "1.0 h"), found, strict=True))

    platform.servers, platform.gateway.logins_left = [SERVER, "2"], 1
    await to_thread(setup.mend, DiscordSettings(**platform.settings), platform.tokens)
    assert list((await findings(platform)).values()) == [False, False]


async def test_the_doctor_says_why_a_thread_channel_cannot_be_used(platform):
    channel = platform.text_channel
    channel.overwrites = [
        {"id": platform.role, "allow": str(VIEW), "deny": "0"},
        {"id": SERVER, "allow": "0", "deny": str(VIEW | EMBED_LINKS)},
    ]
    for id, words in (
        (channel.id, "lacks: Embed Links."),
        (platform.new_channel(2).id, "not name a"),
        (5, "cannot see"),
    ):
        (problem,) = await findings(platform, thread_channel=id)
        assert words in problem
