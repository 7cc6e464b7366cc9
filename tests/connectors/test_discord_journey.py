"""Discord's own features, through the whole product."""

import pytest

pytestmark = pytest.mark.app("discord")


async def test_a_drop_down_a_paste_a_card_and_an_answer_in_a_private_thread(fresh, platform, phone):
    fresh.connect(platform).set("discord.thread_channel", int(platform.text_channel.id))
    farhand = await fresh.up()
    await platform.until(lambda: "mode" in platform.commands and platform.listeners)
    assert "plan" in [value for _, value in await phone.suggestions("mode", "pl")]
    assert await platform.phone(222).suggestions("mode") == []

    await phone.command("mode", channel=platform.text_channel)
    picker = await phone.wait_for(lambda message: message.buttons)
    await picker.tap("Ask")
    assert picker.private and await picker.becomes(lambda message: len(message.history) == 3)

    await phone.attach({"message.txt": b"pretend make test"})
    card = await phone.wait_for("Needs you")
    await card.tap("Allow")
    await card.becomes("Allowed")
    assert farhand.prompts == ["pretend make test"] and card.colour
    assert [(await phone.wait_for(lambda message: message.thread)).thread] == platform.threads
    await farhand.down()
    assert "Traceback" not in farhand.logs()
