import math

import pytest

from farhand.connectors.kit.pieces import REPEAT_LABEL
from farhand.connectors.telegram.sending import LIMITS
from farhand_bus.store import Origin
from farhand_schemas.outbound import Button, Receipt, RichText, Span
from tests.connectors.rig import CARD

THREE_PARTS = "\n".join(letter * 4070 for letter in "abc")


def sketch(phone):
    """Each message's first letter, marked if it is labelled as a repeat."""
    return [text.replace(f"{REPEAT_LABEL}\n", "?")[:2].replace(text.strip()[-1] * 2, text[0]) for text in phone.texts]


def starting(letter):
    return lambda params: params["text"].strip().endswith(letter)


async def test_a_view_arrives_with_its_styles_buttons_and_files_and_its_receipt_keeps_the_trace(rig, phone):
    await rig.start()
    spans = [Span("bold", 2, 4), Span("folded", 5, 14), Span("quote", 5, 14), Span("pre", 5, 14, "sh")]
    buttons = [*CARD, [Button(str(n), f"pick:{n}") for n in range(10)]]
    options = {"buttons": buttons, "attached": {"answer.md": "all of it"}, "silent": True}
    receipt = await rig.deliver(RichText("🚀 ok\ndeploy.sh", spans), origin=Origin("the-trace", "x"), **options)

    message, file = phone.messages
    assert message.entities[0] == {"type": "bold", "offset": 3, "length": 2}
    assert message.styled("pre") == message.styled("expandable_blockquote") == ["deploy.sh"]
    assert [len(row) for row in message.keyboard] == [2, 8, 2] and message.keyboard[0][1]["style"] == "danger"
    assert (file.file_name, file.file_bytes, file.silent, message.silent) == ("answer.md", b"all of it", True, True)
    assert receipt.outcome == "delivered" and rig.events[-1].trace == "the-trace"
    await rig.deliver("next")
    assert not list(rig.home.files.iterdir())


async def test_a_slot_is_one_message_whose_last_part_is_edited_even_after_a_restart(rig, phone):
    await rig.start()
    await rig.deliver(THREE_PARTS, slot="s", buttons=CARD)
    assert [message.buttons for message in phone.messages] == [[], [], ["Allow", "Deny"]]
    await rig.restart()
    await rig.deliver(THREE_PARTS + "!", slot="s", revision=2)
    assert [len(message.history) for message in phone.messages] == [1, 1, 2] and not phone.messages[2].buttons
    assert (await rig.deliver("stale", slot="s", revision=1)).reason == "superseded"
    assert (await rig.deliver(THREE_PARTS + "!", slot="s", revision=2)).outcome == "delivered"
    assert "".join(phone.texts) == THREE_PARTS + "!"

    await rig.deliver("short", slot="grows")
    await rig.deliver(THREE_PARTS, slot="grows", buttons=CARD)
    assert "".join(phone.texts[3:]) == THREE_PARTS and phone.messages[-1].buttons


async def test_a_deleted_card_is_posted_anew_and_a_new_bot_edits_nothing_of_the_old_one(rig, telegram, phone):
    await rig.start()
    await rig.deliver("Needs you", slot="card", buttons=CARD)
    await rig.deliver("Working", slot="status")
    for message in phone.messages:
        message.deleted = True
    await rig.deliver("Confirm?", slot="card", buttons=CARD)
    assert "deleted" in (await rig.deliver("Done", slot="status")).reason
    assert phone.texts == ["Needs you", "Working", "Confirm?"]

    await rig.kill()
    telegram.token = "8" + telegram.token[1:]
    rig.save_token()
    await rig.start()
    await rig.deliver("Allowed", slot="card")
    assert phone.texts[2:] == ["Confirm?", "Allowed"]


async def test_what_waits_goes_by_priority_and_only_in_its_newest_version(rig, telegram, phone):
    await telegram.stop()
    await rig.start(shows="cannot reach Telegram")
    ids = [
        await rig.send("Working", slot="quick", priority="status"),
        await rig.send("Queued", priority="status"),
        await rig.send("Needs you", slot="card", buttons=CARD),
        await rig.send("Answer"),
        await rig.send("Done", slot="quick", revision=1, edit_only=True),
        await rig.send("Allowed at the desk", slot="card", revision=1),
        await rig.send("Stopped", priority="control"),
    ]
    await rig.receipt(ids[2])
    await rig.deliver("", user=222)  # handled in order, so all of the above is in the outbox
    await telegram.listen()
    await phone.wait_for("Queued")
    await rig.gets(Receipt, 8)
    assert phone.texts == ["Stopped", "Answer", "Allowed at the desk", "Queued"]
    assert sorted(receipt.id for receipt in rig.all(Receipt) if receipt.id in ids) == sorted(ids)
    assert {receipt.outcome for receipt in rig.all(Receipt)} == {"delivered"}


async def test_a_card_is_posted_only_after_its_file(rig, telegram, phone):
    await rig.start()
    card = {"buttons": CARD, "attached": {"command.txt": "rm -r build"}, "files_first": True}
    await rig.deliver("Needs you", **card)
    assert [message.file_name for message in phone.messages] == ["command.txt", None]
    telegram.fail("sendDocument", 413, "Request Entity Too Large")
    assert (await rig.deliver("Needs you", **card)).outcome == "undeliverable"
    assert len(phone.messages) == 2


async def test_only_a_refused_part_loses_its_styles_and_a_refused_view_is_reported(rig, telegram, phone):
    await rig.start()
    telegram.fail("sendMessage", 400, "Bad Request: can't parse entities", skip=1)
    receipt = await rig.deliver(RichText(THREE_PARTS, [Span("pre", 0, len(THREE_PARTS), "python")]))
    assert [[each["language"] for each in m.entities] for m in phone.messages] == [["python"], [], ["python"]]
    assert receipt.outcome == "delivered" and "".join(phone.texts) == THREE_PARTS

    telegram.fail("sendMessage", 400, "Bad Request: BUTTON_DATA_INVALID", times=2)
    receipt = await rig.deliver(RichText("Needs you", [Span("bold", 0, 5)]), buttons=CARD)
    assert receipt.outcome == "undeliverable" and "button_data_invalid" in receipt.reason.lower()
    phone.blocked = True
    assert "blocked" in (await rig.deliver("anyone there?")).reason


async def test_a_send_that_never_left_or_met_a_server_error_is_tried_until_it_works(rig, telegram, phone):
    await rig.start()
    telegram.fail("sendMessage", 500, f"Cannot serve /bot{telegram.token}")
    telegram.fail("sendMessage", "page")
    await telegram.stop()
    id = await rig.send("once")
    await rig.shows("cannot reach Telegram")
    await telegram.listen()
    assert (await rig.receipt(id)).outcome == "delivered" and phone.texts == ["once"]


@pytest.mark.parametrize(("how", "times", "outcome"), [("mute", 1, "delivered"), ("lose", math.inf, "undeliverable")])
async def test_a_part_of_unknown_fate_goes_once_more_with_a_label(rig, telegram, phone, how, times, outcome):
    await rig.start("client.ANSWER_SECONDS = 1.0")
    telegram.fail("sendMessage", how, times=times, when=starting("b"))
    assert (await rig.deliver(THREE_PARTS)).outcome == outcome
    assert sketch(phone) == ["a", "b", "?b", "c"]


async def test_restarts_during_an_outage_cost_a_view_none_of_its_attempts(rig, telegram, phone):
    await rig.start()
    telegram.fail("sendMessage", 502)
    for method in ("sendMessage", "getMe"):
        telegram.fail(method, "hang", times=math.inf)
    id = await rig.send("once")
    for probes in (1, 2):
        await telegram.until(lambda probes=probes: len(telegram.calls("getMe")) == probes)
        await rig.kill()
        if probes == 2:
            telegram.heal()
        await rig.start()
    assert (await rig.receipt(id)).outcome == "delivered" and phone.texts == ["once"]


@pytest.mark.parametrize(("letter", "seen"), [("a", ["a", "?a", "b", "c"]), ("b", ["a", "b", "?b", "c"])])
async def test_a_crash_in_the_middle_of_a_send_repeats_that_part_once(rig, telegram, phone, letter, seen):
    await rig.start()
    fault = telegram.fail("sendMessage", "mute", times=math.inf, when=starting(letter))
    id = await rig.send(THREE_PARTS)
    for attempt in (1, 2):
        await telegram.until(lambda attempt=attempt: fault.hits == attempt)
        await rig.restart()
    await rig.receipt(id)
    assert sketch(phone) == seen


async def test_a_wait_is_honoured_in_full_across_a_restart_and_holds_up_no_other_chat(rig, telegram, phone):
    other = telegram.phone(222)
    await rig.start()
    await rig.deliver("Working", slot="status", priority="status")
    rig.glimpse("Step 0", slot="status")
    status = await phone.messages[0].becomes("Step 0")
    fault = telegram.fail("editMessageText", 429, retry_after=3)
    for step in range(1, 200):
        rig.glimpse(f"Step {step}", slot="status", revision=step)
    await telegram.until(lambda: fault.hits)
    await rig.send(RichText("Answer", [Span("bold", 0, 6)]))
    await rig.send("Needs you", buttons=CARD, priority="control")
    await rig.deliver("elsewhere", user=222)
    assert other.texts == ["elsewhere"] and len(phone.messages) == 1
    await rig.restart()

    answer = await phone.wait_for("Answer")  # the stand-in counts any earlier request as a violation
    assert phone.texts[1:] == ["Needs you", "Answer"] and answer.styled("bold") == ["Answer"]
    assert (
        status.history == ["Working", "Step 0"] and telegram.calls("editMessageText")[-1].params["text"] == "Step 199"
    )


async def test_a_flood_is_paced_and_a_stuck_chat_holds_up_no_other(rig, telegram, phone):
    telegram.burst = LIMITS.burst + 1
    telegram.phone(222)
    telegram.fail("sendMessage", "hang", when=lambda params: params["chat_id"] == 222)
    await rig.start()
    await rig.send("stuck", user=222)
    ids = [await rig.send(str(n)) for n in range(LIMITS.burst + 2)]
    await rig.receipt(ids[-1])
    assert phone.texts == [str(n) for n in range(LIMITS.burst + 2)]
    assert 429 not in {request.status for request in telegram.requests}


async def test_a_glimpse_needs_a_posted_slot_a_current_gate_and_a_current_revision(rig, phone):
    await rig.start()
    for slot in "abc":
        await rig.deliver("Done", slot=slot, revision=5)
    rig.glimpse("not posted", slot="z")
    rig.glimpse("stale", slot="a", revision=4)
    rig.glimpse("cleared earlier", slot="b", revision=6, epoch=rig.epoch - 1)
    rig.glimpse("fresh", slot="c", revision=6)
    await phone.wait_for("fresh")
    assert phone.texts == ["Done", "Done", "fresh"]
