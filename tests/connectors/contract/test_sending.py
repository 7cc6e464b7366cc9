"""Every connector delivers what policy has cleared: whole, in order, as text, and once."""

import math
from importlib import import_module

import pytest

from farhand.connectors.kit.pieces import REPEAT_LABEL
from farhand_bus.store import Origin
from farhand_schemas.apps import APPS
from farhand_schemas.outbound import Button, Receipt, RichText, Span
from tests.connectors.rig import CARD

pytestmark = pytest.mark.every_app
LOUD = "@everyone @here <@&42> <@123456789012345678> <!channel> <!here|here> <#C1> https://docs.test/a_b README.md"
MARKUP = (
    "*a* **b** _c_ __d__ ~e~ ~~f~~ ||g|| `h` \\* [i](https://docs.test) <j|k> &amp; :tada:\n# l\n-# m\n> n\n- o\n1. p"
)


@pytest.fixture
def three_parts(app):
    return "\n".join(letter * (APPS[app].text_limit - 100) for letter in "abc")


def sketch(phone):
    """Each message's letter, marked if it is labelled as a repeat."""
    return ["?" * text.startswith(REPEAT_LABEL) + text.strip()[-1] for text in phone.texts]


def ending(letter):
    return lambda request: request.text.strip().endswith(letter)


def joined(texts):
    """An app drops the white space at a message's ends."""
    return "\n".join(text.strip() for text in texts)


async def test_a_view_arrives_with_its_styles_buttons_and_files_and_its_receipt_keeps_the_trace(rig, phone):
    await rig.start()
    spans = [Span("bold", 2, 4), Span("code", 5, 8), Span("pre", 9, 22, "sh")]
    options = {"buttons": CARD, "attached": {"answer.md": "all of it"}}
    receipt = await rig.deliver(RichText("🚀 ok a*b\nif a < b && c", spans), origin=Origin("the-trace", "x"), **options)

    message, file = phone.messages
    assert message.styles == [("bold", "ok"), ("code", "a*b"), ("pre", "if a < b && c")]
    assert message.actions == [("Allow", "allow:1"), ("Deny", "deny:1")] and not message.silent
    assert (file.file_name, file.file_bytes) == ("answer.md", b"all of it")
    assert receipt.outcome == "delivered" and rig.events[-1].trace == "the-trace"
    await rig.deliver("next")
    assert not list(rig.home.files.iterdir())


@pytest.mark.parametrize("kind", ["plain", "card"])
async def test_text_stays_text_and_pings_nobody_on_any_path(rig, platform, phone, kind):
    """The stand-in counts whatever could ping or show a preview as a violation."""
    await rig.start()
    text = f"{LOUD}\n{MARKUP}"
    body, loud = RichText(text, [Span("bold", 0, 9)]), [[Button("<!channel> @everyone", "a:1")]]
    await rig.deliver(body, slot="s", kind=kind, buttons=loud, attached={"@everyone.md": LOUD})
    await rig.deliver(f"{text}!", slot="s", revision=1, kind=kind)
    rig.glimpse(f"{text}?", slot="s", revision=2, kind=kind)
    assert (await phone.messages[0].becomes("?")).history == [text, f"{text}!", f"{text}?"]
    platform.fail("post", "refuse")
    await rig.deliver(body, kind=kind)
    assert (phone.messages[-1].text, phone.messages[-1].styles) == (text, [])


async def test_a_long_text_is_split_within_the_limit_whatever_its_markup_adds(rig, phone):
    await rig.start()
    code = "\n".join(f"    a_{n} = b < c && d > e * f" for n in range(120))
    text = f"{'*&<>_ ' * 500}🚀\n{code}"
    await rig.deliver(RichText(text, [Span("pre", len(text) - len(code), len(text), "python")]), priority="control")
    assert "".join("".join(phone.texts).split()) == "".join(text.split())
    shown = [line for message in phone.messages for block in message.styled("pre") for line in block.splitlines()]
    assert shown == code.splitlines()


async def test_a_full_card_is_one_message_and_every_one_of_many_buttons_can_be_pressed(rig, app, phone):
    await rig.start()
    command = ("&<>`" * 1000)[: APPS[app].text_limit // 2]
    text = f"Needs you\n{'_*&' * 450}\n{command}"
    rows = [[Button(f"{n}. {'model-' * 7}", f"choose:{'f' * 50}.{n}")] for n in range(40)] + CARD
    body = RichText(text, [Span("pre", len(text) - len(command), len(text))])
    await rig.deliver(body, slot="s", kind="card", buttons=rows)
    (card,) = phone.messages
    assert card.styled("pre") == [command] and card.actions == [(b.label, b.action) for row in rows for b in row]
    await card.tap("39. ")
    assert (await rig.heard())[0].action.endswith(".39")
    await rig.deliver(body, slot="s", kind="card", revision=1)
    assert phone.messages == [card] and not card.buttons


async def test_a_slot_is_one_message_whose_last_part_is_edited_even_after_a_restart(rig, phone, three_parts):
    await rig.start()
    await rig.deliver(three_parts, slot="s", buttons=CARD)
    assert [message.buttons for message in phone.messages] == [[], [], ["Allow", "Deny"]]
    await rig.restart()
    await rig.deliver(three_parts + "!", slot="s", revision=2)
    assert [len(message.history) for message in phone.messages] == [1, 1, 2] and not phone.messages[2].buttons
    assert (await rig.deliver("stale", slot="s", revision=1)).reason == "superseded"
    assert (await rig.deliver(three_parts + "!", slot="s", revision=2)).outcome == "delivered"
    assert joined(phone.texts) == three_parts + "!"

    await rig.deliver("short", slot="grows")
    await rig.deliver(three_parts, slot="grows", buttons=CARD)
    assert joined(phone.texts[3:]) == three_parts and phone.messages[-1].buttons


async def test_a_deleted_card_is_posted_anew_and_a_new_bot_edits_nothing_of_the_old_one(rig, platform, phone):
    await rig.start()
    await rig.deliver("Needs you", slot="card", buttons=CARD)
    await rig.deliver("Working", slot="status")
    for message in phone.messages:
        message.deleted = True
    await rig.deliver("Confirm?", slot="card", buttons=CARD)
    assert "deleted" in (await rig.deliver("Done", slot="status")).reason
    assert phone.texts == ["Needs you", "Working", "Confirm?"]

    await rig.kill()
    platform.revoke(new_bot=True)
    rig.save_token()
    await rig.start()
    await rig.deliver("Allowed", slot="card")
    assert phone.texts[2:] == ["Confirm?", "Allowed"]


async def test_what_waits_goes_by_priority_and_only_in_its_newest_version(rig, platform, phone):
    await platform.stop()
    await rig.start(shows="cannot reach")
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
    await rig.deliver("", to=platform.phone(222))  # handled in order, so all of the above is in the outbox
    await platform.listen()
    await phone.wait_for("Queued")
    await rig.gets(Receipt, 8)
    assert phone.texts == ["Stopped", "Answer", "Allowed at the desk", "Queued"]
    assert sorted(receipt.id for receipt in rig.all(Receipt) if receipt.id in ids) == sorted(ids)
    assert {receipt.outcome for receipt in rig.all(Receipt)} == {"delivered"}


async def test_a_card_is_posted_only_after_its_file(rig, platform, phone):
    await rig.start()
    card = {"buttons": CARD, "attached": {"command.txt": "rm -r build"}, "files_first": True, "kind": "card"}
    await rig.deliver("Needs you", **card)
    assert [message.file_name for message in phone.messages] == ["command.txt", None]
    platform.fail("upload", "refuse")
    assert (await rig.deliver("Needs you", **card)).outcome == "undeliverable"
    assert len(phone.messages) == 2


async def test_only_a_refused_part_loses_its_styles_and_a_refused_view_is_reported(rig, platform, phone, three_parts):
    await rig.start()
    platform.fail("post", "refuse", skip=1)
    receipt = await rig.deliver(RichText(three_parts, [Span("pre", 0, len(three_parts), "python")]))
    assert [bool(message.styled("pre")) for message in phone.messages] == [True, False, True]
    assert receipt.outcome == "delivered" and joined(phone.texts) == three_parts

    platform.fail("post", "refuse", times=2)
    receipt = await rig.deliver(RichText("Needs you", [Span("bold", 0, 5)]), buttons=CARD)
    assert receipt.outcome == "undeliverable" and receipt.reason
    phone.blocked = True
    assert (await rig.deliver("anyone there?")).outcome == "undeliverable"


async def test_a_send_that_never_left_or_met_a_server_error_is_tried_until_it_works(rig, platform, phone):
    await rig.start()
    platform.fail("post", 500, f"Cannot serve {' '.join(platform.tokens.values())}")
    platform.fail("post", "page")
    await platform.stop()
    id = await rig.send("once")
    await rig.shows("cannot reach")
    await platform.listen()
    assert (await rig.receipt(id)).outcome == "delivered" and phone.texts == ["once"]


@pytest.mark.parametrize(("how", "times"), [("mute", 1), ("cut", 1), ("lose", 2)])
async def test_a_part_of_unknown_fate_is_never_doubled_without_a_label(rig, platform, phone, three_parts, how, times):
    await rig.start("deadlines.ANSWER_SECONDS = 1.0")
    platform.fail("post", how, times=times, when=ending("b"))
    outcome = (await rig.deliver(three_parts)).outcome
    if platform.recalls:
        assert (outcome, sketch(phone)) == ("delivered", ["a", "b", "c"])
    else:
        assert sketch(phone) == ["a", *["b"] * (how != "cut"), "?b", "c"]
        assert outcome == ("delivered" if times == 1 else "undeliverable")


async def test_a_card_whose_send_a_crash_cut_off_is_found_again_and_updated(rig, platform, phone):
    await rig.start()
    fault = platform.fail("post", "mute")
    await rig.send("Needs you", slot="card", buttons=CARD, kind="card")
    await platform.until(lambda: fault.hits and phone.messages)
    await rig.kill()
    id = await rig.send("Allowed at the desk", slot="card", revision=1, edit_only=True, kind="card")
    await rig.start()
    await rig.receipt(id)
    assert phone.texts == ["Needs you"] * (not platform.recalls) + ["Allowed at the desk"]


async def test_restarts_during_an_outage_cost_a_view_none_of_its_attempts(rig, platform, phone):
    await rig.start()
    await rig.deliver("before")
    failed = platform.fail("post", 502)
    stuck = [platform.fail(kind, "hang", times=math.inf) for kind in ("post", "probe")][1]
    id = await rig.send("once")
    for _ in range(2):
        await platform.until(lambda: failed.hits and stuck.hits)
        await rig.kill()
        stuck.hits = 0
        await rig.start(shows=None)
    await rig.kill()
    platform.heal()
    await rig.start()
    assert (await rig.receipt(id)).outcome == "delivered" and phone.texts == ["before", "once"]


async def test_a_wait_is_honoured_in_full_across_a_restart(rig, platform, phone):
    await rig.start()
    await rig.deliver("Working", slot="status", priority="status")
    fault = platform.fail("post", 429, retry_after=2)
    await rig.send(RichText("Answer", [Span("bold", 0, 6)]))
    await platform.until(lambda: fault.hits)
    for step in range(200):
        rig.glimpse(f"Step {step}", slot="status", revision=step)
    await rig.send("Needs you", buttons=CARD, priority="control")
    await rig.deliver("", to=platform.phone(222))
    await rig.restart()

    answer = await phone.wait_for("Answer")  # the stand-in counts any earlier request as a violation
    assert phone.texts == ["Working", "Needs you", "Answer"] and answer.styled("bold") == ["Answer"]


async def test_a_flood_is_paced_and_a_stuck_chat_holds_up_no_other(rig, app, platform, phone):
    stuck, burst = platform.phone(222), import_module(f"farhand.connectors.{app}.sending").LIMITS.burst
    platform.fail("post", "hang", when=lambda request: request.phone is stuck)
    await rig.start()
    await rig.send("stuck", to=stuck)
    ids = [await rig.send(f"n{n}") for n in range(burst + 2)]
    await rig.receipt(ids[-1])
    assert phone.texts == [f"n{n}" for n in range(burst + 2)]
    assert 429 not in {request.status for request in platform.requests}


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


async def test_a_reply_for_a_private_place_that_has_lapsed_comes_to_the_chat(rig, phone):
    await rig.start()
    await rig.deliver("Choose", buttons=CARD, kind="picker", private="lapsed")
    (picker,) = phone.messages
    assert (picker.text, picker.buttons, picker.private) == ("Choose", ["Allow", "Deny"], False)
