"""Slack's own features, through the whole product."""

import pytest

pytestmark = pytest.mark.app("slack")


async def test_threads_pickers_and_the_home_tab(farhand, platform, phone):
    await phone.say("about milk")
    first = await phone.wait_for("about milk")
    assert first.thread.title.startswith("Session: ")

    await phone.command("new")
    picker = await phone.wait_for("What kind of session?")
    await picker.tap("Chat only")
    await picker.becomes(lambda message: not message.buttons)
    await phone.say("about eggs")
    second = await phone.wait_for("about eggs")
    assert picker.private and second.thread not in (None, first.thread)

    await first.thread.say("pretend make test")
    card = await phone.wait_for("Needs you")
    home, theirs = await phone.open_home(), await platform.phone(222).open_home()
    await (await home.becomes("make test")).tap("Allow")
    await card.becomes("Allowed from Slack")
    await home.becomes("Nothing needs you")
    assert card.thread is None and "about milk" in home.text
    assert "milk" not in (await theirs.becomes("/farhand status")).text

    await first.thread.say("!help")
    await phone.wait_for("/farhand stop")
    await farhand.cli("pair", "revoke", "slack", phone.user_id)
    await home.becomes(theirs.text)
