"""Plan reads, and writes nothing, whatever the user's rules and whatever is decided."""

from tests.agents.programs import made, only, put, settle


async def test_plan_reads_and_cannot_write_even_by_the_users_own_rules(rig, model, name):
    rig.program.allow_writes_in_user_rules()
    rig.trust()
    put(notes := rig.project / "notes.txt", "the secret recipe")
    await rig.say("Begin in Ask.")
    if name == "codex":
        model.will_run("cat notes.txt", escalate=False)
    else:
        model.will_call("Read" if name == "claude" else "read_file", {"file_path": str(notes)})
    model.will_run("touch by-rule", escalate=False)
    model.will_run("touch escalated")
    model.will_write(rig.project / "written", "x")
    assert await settle(rig, True, mode="plan") == []
    assert "the secret recipe" in model.heard and "Begin in Ask." in model.heard
    assert made(rig.project) == ["notes.txt"]

    model.will_run("touch by-rule", escalate=False)
    await settle(rig, True)
    assert made(rig.project) == ["by-rule", "notes.txt"]


@only("codex")
async def test_after_plan_an_allowed_command_is_let_out_of_the_sandbox_again(rig, model):
    await settle(rig, True, mode="plan")
    model.will_run(f"curl -sS {model.url}/probe")
    await settle(rig, True)
    assert "No such path" in model.last_result
