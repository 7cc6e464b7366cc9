"""From a phone to each real agent and back, through the whole group."""

from tests.agents.programs import Program, made


async def test_a_message_becomes_a_card_and_a_tap_an_answer(fresh, platform, phone, model, name):
    farhand = fresh.connect(platform)
    program = Program(name, farhand.home, farhand.folder / "user", farhand.project, model)
    farhand.env |= program.env
    farhand.set(f"harness.{name}", {"pass_env": list(program.env)})
    farhand.set("session.harness", name)
    await farhand.up()

    model.will_run("touch made.txt")
    model.will_say("I made **the file**.")
    await phone.say("make the file")
    card = await phone.wait_for("Needs you", timeout=40)
    assert card.styled("pre") == ["touch made.txt"] and made(farhand.project) == []
    await farhand.kill("bridge")
    await card.tap("Allow")
    answer = await phone.wait_for("I made the file.", timeout=40)
    assert "the file" in answer.styled("bold") and made(farhand.project) == ["made.txt"]
    await farhand.turns_end_as("answered")
