"""The built-in agent on a real Ollama with a tiny model, and the stand-in held against that Ollama."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.agent.driver import describe, failure, running
from tests.standins.ollama import Installed, Ollama

AGENTS = Path(__file__).parents[2] / ".agents"
CONTEXT = 2048

pytestmark = pytest.mark.timeout(300)


@pytest.fixture
async def ollama(tmp_path):
    """A client of a real server that has `smol`, and loads it with less than its longest context."""
    program = AGENTS / "ollama/bin/ollama"
    assert program.exists(), "Run tests/agents/install-ollama.sh first."
    models = tmp_path / "models"
    shutil.copytree(AGENTS / "ollama-models/manifests", models / "manifests")
    shutil.copytree(AGENTS / "ollama-models/blobs", models / "blobs", copy_function=os.symlink)
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    env = {
        "HOME": str(tmp_path),
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(models),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT),
    }
    with (tmp_path / "ollama.log").open("w") as log:
        server = subprocess.Popen([program, "serve"], env=env, stdout=log, stderr=log)
    try:
        async with httpx.AsyncClient(base_url=f"http://{host}", timeout=120, trust_env=False) as client:
            while not await _answers(client):
                assert server.poll() is None, (tmp_path / "ollama.log").read_text()
                await asyncio.sleep(0.05)
            client.host = host
            await _create(client, model="chatty", template="{{ .Prompt }}")
            await _create(client, model="innocent", remote_host=f"http://{host}")
            yield client
    finally:
        server.terminate()
        server.wait()


async def _answers(client):
    try:
        return (await client.get("/api/version")).is_success
    except httpx.TransportError:
        return False


async def _create(client, **how):
    (await client.post("/api/create", json={"from": "smol", "stream": False, **how})).raise_for_status()


async def test_the_agent_talks_to_a_real_ollama(ollama, tmp_path):
    found = await describe(OLLAMA_HOST=ollama.host)
    assert (found["model"], found["local"], found["problem"]) == ("smol:latest", True, "")
    assert {model.pop("name"): model for model in found["models"]} == {
        "smol:latest": {"tools": True, "context": 8192, "local": True},
        "chatty:latest": {"tools": False, "context": 8192, "local": True},
        "innocent:latest": {"tools": None, "context": None, "local": False},
    }

    async with running(tmp_path / "state", OLLAMA_HOST=ollama.host) as agent:
        chat = await agent.new(tmp_path)
        chat.decide = lambda card: False
        assert "Paris" in await chat.say("What is the capital of France?")
        usage = chat.seen("usage_update")[-1]
        assert usage.size == CONTEXT and 200 < usage.used < CONTEXT

        # Each digit is a token, so the agent's own guess lets this through and Ollama has to refuse it.
        error = await failure(chat.say("1234567890" * 250))
        assert "does not fit" in str(error)

        # The tiny model never calls a tool, so a stored call shows that Ollama takes the agent's form of one.
        with (agent.state / f"{chat.id}.jsonl").open("a") as history:
            history.write(
                '{"type":"message","role":"user","text":"List the files."}\n'
                '{"type":"message","role":"assistant","text":"","calls":[{"id":"a","name":"list","arguments":"{"}]}\n'
            )
        assert await (await agent.resume(chat)).say("Say hello.")

    log = (tmp_path / "ollama.log").read_text()
    assert "truncating input" not in log
    assert log.count("runner --model") == 1, "finding the context size must not cost a second load"


async def test_the_stand_in_behaves_as_ollama_does(ollama):
    async def behaviour(client):
        async def post(path, text="hi", **more):
            messages = [{"role": "user", "content": text}] if text else []
            return await client.post(path, json={"model": "smol", "messages": messages, **more})

        small, long = {"num_ctx": 64}, "word " * 200
        tool = {"type": "function", "function": {"name": "f", "parameters": {"type": "object", "properties": {}}}}
        seen = {"load": (await post("/api/chat", "")).json()["done_reason"]}
        seen["loaded"] = [(m["name"], m["context_length"]) for m in (await client.get("/api/ps")).json()["models"]]
        stream = (await post("/v1/chat/completions", stream=True, stream_options={"include_usage": True})).text
        seen["events"] = "prompt_tokens" in stream, stream.endswith("data: [DONE]\n\n")
        cut = await post("/api/chat", long, options=small)
        seen["cut"] = cut.status_code, json.loads(cut.text.splitlines()[-1])["prompt_eval_count"]
        refused = await post("/api/chat", long, options=small, truncate=False)
        seen["refused"] = refused.status_code, refused.json()
        for path in ("/api/chat", "/api/show", "/v1/chat/completions"):
            missing = await post(path, model="absent")
            error = missing.json()["error"]
            seen[path] = missing.status_code, error["message"] if path.startswith("/v1") else error
        toolless = await post("/api/chat", model="chatty", tools=[tool])
        seen["no tools"] = toolless.status_code, toolless.json()["error"].endswith("does not support tools")
        seen["relayed"] = {m["name"]: "remote_host" in m for m in (await client.get("/api/tags")).json()["models"]}
        return seen

    async with Ollama(context=CONTEXT) as stand_in, httpx.AsyncClient(base_url=stand_in.url) as client:
        stand_in.models = {
            "smol:latest": Installed(context=8192),
            "chatty:latest": Installed(("completion",)),
            "innocent:latest": Installed(cloud=True),
        }
        assert await behaviour(client) == await behaviour(ollama)
