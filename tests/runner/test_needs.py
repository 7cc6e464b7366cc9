import json

import pytest

from farhand_bus import files
from farhand_schemas.runs import Answer, Plan, Question, Unapplied


async def unapplied(rig):
    return await rig.take(lambda body: isinstance(body, Unapplied))


async def test_allow_runs_the_command_once_and_deny_does_not(rig):
    turn = await rig.send("run touch yes\nrun touch no")
    first = await turn.asked()
    assert (first.subject.kind, first.subject.detail.head) == ("command", "touch yes")
    assert not (rig.project / "yes").exists()
    await rig.decide(first, True)
    await rig.decide(await turn.asked(), False)
    assert await turn.answer() == "ran: touch yes\n\ndenied: touch no"
    assert [path.name for path in rig.project.iterdir()] == ["yes"]
    assert '"always"' not in rig.prompt_log.with_suffix(".wire").read_text()


async def test_an_edit_shows_its_diff_and_later_cards_show_what_has_changed(rig):
    (rig.project / "a.txt").write_text("old\n")
    turn = await rig.send("write a.txt new\nrun true")
    edit = await turn.asked()
    assert edit.subject.detail.head == "--- a.txt\n+++ a.txt\n@@ -1 +1 @@\n-old\n+new\n"
    assert (edit.subject.kind, edit.subject.paths) == ("edit", [str(rig.project / "a.txt")])
    assert (edit.subject.added, edit.subject.removed, edit.changed) == (1, 1, [])
    await rig.decide(edit, True)
    command = await turn.asked()
    await rig.decide(command, False)
    assert command.changed == (await turn.ended()).changed == ["a.txt"]


async def test_a_very_long_command_is_whole_and_a_lone_surrogate_is_replaced(rig):
    command = "echo ok; " * 150_000 + "rm -r build \ud800"
    call = {"kind": "execute", "rawInput": {"command": command}}
    asked = await (await rig.send(f"request {json.dumps(call)}")).asked()
    assert files.unpack(rig.home, asked.subject.detail) == command[:-1] + "\ufffd"


async def test_a_request_too_large_to_read_is_refused_and_the_turn_goes_on(rig):
    call = {"toolCallId": "x", "kind": "execute", "rawInput": {"command": "x" * 17_000_000}}
    params = json.dumps({"toolCall": call, "options": []})
    assert await rig.say(f"call session/request_permission {params}") == "refused: -32602"


@pytest.mark.parametrize("field", ["incarnation", "request", "digest"])
async def test_a_decision_for_anything_else_is_not_applied(rig, field):
    turn = await rig.send("run touch made")
    asked = await turn.asked()
    await rig.decide(asked, True, **{field: "other"})
    assert (await unapplied(rig)).reason == "gone"
    await rig.decide(asked, False)
    assert await turn.answer() == "denied: touch made"


async def test_each_decision_answers_its_own_request_and_only_the_first_counts(rig):
    turn = await rig.send("both touch a | touch b")
    a, b = await turn.asked(), await turn.asked()
    await rig.decide(b, True)
    await rig.decide(b, False)
    assert await unapplied(rig) == Unapplied(b.request, "gone")
    await rig.decide(a, False)
    assert await turn.answer() == "denied: touch a\nran: touch b"


async def test_a_card_ends_with_its_turn(rig):
    turn = await rig.send("run touch made")
    asked = await turn.asked()
    await turn.stop()
    assert (await turn.ended()).outcome == "cancelled"
    assert await unapplied(rig) == Unapplied(asked.request, "gone")
    await rig.decide(asked, True)
    assert await unapplied(rig) == Unapplied(asked.request, "gone")
    assert not (rig.project / "made").exists()


async def test_a_request_that_the_agent_takes_back_is_gone(rig):
    asked = await (await rig.send("withdraw true\nhang")).asked()
    (rig.project / "withdraw").touch()
    assert await unapplied(rig) == Unapplied(asked.request, "gone")


async def test_a_card_from_before_a_restart_allows_nothing_after_it(rig):
    first = await rig.send("run touch made")
    old = await first.asked()
    await rig.kill_runner()
    second = await rig.send("run touch made")
    new = await second.asked()
    assert await unapplied(rig) == Unapplied(old.request, "gone")
    await rig.decide(old, True)
    await unapplied(rig)
    await rig.decide(new, False)
    assert await second.answer() == "denied: touch made"


async def test_a_question_and_a_plan_become_cards_and_an_unknown_request_is_refused(rig):
    turn = await rig.send("ask\nplan\ncall _vendor/confirm\nask")
    question = await turn.asked()
    assert question.subject.questions == [Question("Which colour?", ["Red", "Green"], free_text=True)]
    await rig.decide(question, True, answers=[Answer([1])])
    plan = await turn.asked()
    assert isinstance(plan.subject, Plan)
    assert plan.subject.text.head == "1. Look.\n2. Leap."
    await rig.decide(plan, True)
    await turn.asked()
    await turn.stop()
    assert (await turn.ended()).text.head == "answer: Green\n\nplan approved\nrefused: -32601"


async def test_a_form_takes_several_choices_numbers_and_switches(rig):
    fields = {
        "tags": {"type": "array", "title": "Tags", "items": {"type": "string", "enum": ["a", "b", "c"]}},
        "count": {"type": "integer", "description": "How many?"},
        "sure": {"type": "boolean"},
    }
    turn = await rig.send(f"form {json.dumps({'properties': fields})}")
    asked = await turn.asked()
    assert asked.subject.questions == [
        Question("Please fill this in.\nTags", ["a", "b", "c"], multiple=True),
        Question("How many?", free_text=True),
        Question("sure", ["Yes", "No"]),
    ]
    await rig.decide(asked, True, answers=[Answer([0, 2]), Answer(text="3"), Answer([1])])
    content = {"tags": ["a", "c"], "count": 3, "sure": False}
    assert json.loads(await turn.answer()) == {"action": "accept", "content": content}


async def test_a_standing_permission_is_never_given_even_when_nothing_else_is_offered(rig):
    options = [{"optionId": "always", "name": "Always", "kind": "allow_always"}]
    ended = await (await rig.send(f"request {json.dumps({'options': options})}")).ended()
    assert ended.text.head == "chose: None"
    assert "only once" in ended.remarks[0]


async def test_approving_a_plan_picks_the_way_that_keeps_asking(rig):
    rig.script(ask_mode="ask")
    options = [{"optionId": mode, "name": mode, "kind": "allow_once"} for mode in ("yolo", "ask")]
    _, ended = await (await rig.send(f"request {json.dumps({'kind': 'switch_mode', 'options': options})}")).settle(True)
    assert ended.text.head == "chose: ask"
