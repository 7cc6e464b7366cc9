"""What notifies, and finding one's way."""

import time

import pytest

from farhand.bridge.core.records import DESK_SPEAKER, ChatState


@pytest.mark.parametrize(
    ("window", "quiet_hours"),
    [(None, []), ((0, 0), range(24)), ((23 * 60, 7 * 60), [*range(7), 23]), ((9 * 60, 11 * 60 + 1), [9, 10, 11])],
)
def test_a_window_includes_its_start_but_not_its_end_and_may_span_midnight(window, quiet_hours):
    chat = ChatState(id="", speaker=DESK_SPEAKER, quiet=window)
    hours = {hour: time.mktime((2027, 1, 5, hour, 0, 0, 0, 0, -1)) for hour in range(24)}
    assert [hour for hour, moment in hours.items() if chat.is_quiet(moment)] == list(quiet_hours)


async def test_quiet_silences_answers_but_not_cards_or_failures(farhand, phone):
    await phone.command("quiet")
    await (await phone.wait_for("Quiet is off")).tap("Always")
    await phone.command("quiet 25:00-7")
    await phone.wait_for("no window of the day")
    await phone.say("pretend make test")
    await (card := await phone.wait_for("Needs you")).tap("Allow")
    answer = await phone.wait_for("allowed:")
    await phone.say("fail usage_limit")
    assert [each.silent for each in (card, answer, await phone.wait_for("Stopped: "))] == [False, True, False]

    hour = time.localtime().tm_hour
    await phone.command(f"quiet {(hour + 2) % 24} – {(hour + 3) % 24}.30")
    await phone.command("settings")
    shown = await phone.wait_for(f"Quiet in this chat: {(hour + 2) % 24:02}:00-{(hour + 3) % 24:02}:30")
    assert "Act from chat: off" in shown.text and str(farhand.folder) not in shown.text
    await phone.say("hello")
    assert not (await phone.wait_for("echo: hello")).silent


async def test_an_unanswered_card_is_posted_once_more_and_needs_brings_it_down_again(farhand, phone):
    farhand.set("chat.remind_minutes", 0.04)
    await phone.command("needs")
    await phone.wait_for("Nothing needs you")
    await phone.say("pretend make test")
    await phone.platform.until(lambda: sum("make test" in message.history[0] for message in phone.messages) == 2)
    first, second = (message for message in phone.messages if "make test" in message.history[0])
    assert not (await first.becomes("Posted again below")).buttons and not second.silent

    await phone.command("needs")
    await second.becomes("Posted again below")
    await (await phone.wait_for("Needs you")).tap("Allow")
    await phone.wait_for("allowed: make test")
    assert sum("make test" in message.history[0] for message in phone.messages) == 4  # three cards and the answer
