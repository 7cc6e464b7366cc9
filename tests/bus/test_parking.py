import sqlite3

from tests.installation import until


async def test_an_event_whose_handler_keeps_raising_is_parked_and_can_be_tried_again(fresh, platform, phone):
    farhand = await fresh.connect(platform).up()
    with sqlite3.connect(farhand.home.database("bridge"), timeout=10) as db:
        db.execute("CREATE TRIGGER fault BEFORE INSERT ON turns BEGIN SELECT raise(ABORT, 'a fault'); END")
    await phone.say("hello")
    await phone.wait_for("could not handle that")
    await phone.say("/status")
    await phone.wait_for("Idle")
    (parked,) = await farhand.json("parked")
    assert (parked["service"], parked["topic"]) == ("bridge", "admitted.said")
    assert any(entry["notice"] and entry["kind"] == "parked" for entry in await farhand.json("activity"))
    assert f"farhand parked retry {parked['id']}" in await farhand.cli("doctor", fails=True)

    db.execute("DROP TRIGGER fault")
    await farhand.cli("parked", "retry", parked["id"])
    await phone.wait_for("echo: hello")
    await until(lambda: farhand.prompts == ["hello"])
    assert await farhand.json("parked") == []
