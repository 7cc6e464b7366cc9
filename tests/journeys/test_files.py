"""Files on their way to the agent."""

import base64
import json
import math
from pathlib import Path

import pytest

from tests.installation import until

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def sent_blocks(farhand):
    lines = Path(f"{farhand.log}.wire").read_text().splitlines()
    return [one["params"]["prompt"] for one in map(json.loads, lines) if one.get("method") == "session/prompt"]


@pytest.mark.every_app
async def test_files_reach_the_agent_in_one_turn_and_stay_inside_the_inbox(farhand, platform, phone):
    token = next(iter(platform.tokens.values()))
    await phone.attach({"../notes.txt": f"\ufeffthe notes\r\n{token}".encode(), "shot.png": PICTURE})
    await phone.wait_for("echo: ")
    ((*_, picture, words),) = sent_blocks(farhand)
    notes, shot = sorted(path for path in farhand.home.inbox.rglob("*") if path.is_file())
    assert (notes.name, shot.read_bytes(), base64.b64decode(picture["data"])) == ("notes.txt", PICTURE, PICTURE)
    assert all(part in words["text"] for part in (">\nthe notes", str(notes), str(shot)))
    await until(lambda: not list(farhand.home.files.iterdir()))
    assert token.encode() not in farhand.stored_bytes()

    await platform.phone(222).attach({"stranger.txt": b"never fetched"})
    await phone.say("hello")
    await phone.wait_for("echo: hello")
    assert len(platform.calls("download")) == 2


async def test_a_message_keeps_its_place_while_its_file_comes_and_can_be_cancelled(farhand, platform, phone):
    platform.fail("download", "hang", times=math.inf)
    await phone.attach({"slow.txt": b"slow"}, "first")
    await phone.say("second")
    await phone.wait_for("Queued")
    waiting = await phone.wait_for("Fetching 1 file")
    assert farhand.prompts == []
    await waiting.tap("Cancel")
    await phone.wait_for("echo: second")
    platform.heal()
    await (await waiting.becomes("Cancelled")).tap("Retry")
    assert "slow.txt" in (await phone.wait_for("echo: first")).text


async def test_a_file_that_cannot_be_had_is_named_and_nothing_runs(farhand, platform, phone):
    farhand.set("limits.attachment_megabytes", 1)
    await phone.attach({"large.bin": bytes(1_000_001)}, "look")
    await phone.wait_for("over 1 MB: large.bin")
    assert not platform.calls("download")

    platform.fail("download", 404)
    await phone.attach({"gone.txt": b"back again"}, "look")
    failure = await phone.wait_for("could not be fetched\ngone.txt")
    assert farhand.prompts == []
    await failure.tap("Retry")
    await (await phone.wait_for("back again")).tap("Retry")
    await phone.wait_for("back again")
    assert len(platform.calls("download")) == 2


async def test_an_old_message_is_fetched_only_when_it_is_run(farhand, platform, phone):
    platform.files["old"] = b"from yesterday"
    await phone.say(None, age=600, document={"file_id": "old", "file_name": "old.txt"})
    notice = await phone.wait_for("1. old.txt")
    assert not platform.calls("download")
    await notice.tap("Run now")
    await phone.wait_for("from yesterday")


async def test_a_voice_note_is_refused_in_words(farhand, phone):
    await phone.say(None, voice={"file_id": "a"}, caption="/stop")
    await phone.wait_for("This voice message was not passed on")
    assert farhand.prompts == []
