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
    await phone.wait_for("!stop")
    await farhand.cli("pair", "revoke", "slack", phone.user_id)
    await home.becomes(theirs.text)


async def test_a_stop_in_a_thread_is_for_its_session_and_only_commands_are_read_as_commands(farhand, phone):
    await phone.say("!important fix it")
    first = await phone.wait_for("!important fix it")
    assert first.thread.text.startswith("Session: shop · !important fix it")
    await phone.say("pretend make one")
    one = await phone.wait_for("make one")
    await phone.say("!new chat")
    await phone.say("pretend make two")
    two = await phone.wait_for("make two")
    await first.thread.say("!stauts")
    await phone.wait_for("Did you mean !status?")
    await first.thread.say("!stop")
    await one.becomes("Stopped")
    assert two.buttons and len(await farhand.json("needs")) == 1
