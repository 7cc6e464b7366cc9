"""Where prompts may go: addresses, clouds, proxies and keys."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from farhand.agent import address
from tests.agent.driver import KEY, describe, failure, running
from tests.standins.ollama import Installed, Ollama


@pytest.fixture
async def model():
    async with Ollama() as server:
        yield server


@pytest.fixture
async def proxy():
    """Records what it is asked for, and answers for `model.test` itself."""

    async def relay(request):
        server.asked.append(request.host)
        if request.host != "model.test" or request.path != "/v1/models":
            return web.Response(status=404)
        return web.json_response({"data": [{"id": "far"}]})

    async with RawTestServer(relay) as server:
        server.asked = []
        server.variables = dict.fromkeys(("HTTP_PROXY", "ALL_PROXY"), f"http://127.0.0.1:{server.port}")
        yield server


@pytest.mark.parametrize(
    ("host", "url", "loopback"),
    [
        ("", "http://127.0.0.1:11434/v1", True),
        (":1234", "http://127.0.0.1:1234/v1", True),
        ("0.0.0.0", "http://127.0.0.1:11434/v1", True),
        (' "localhost:1234" ', "http://localhost:1234/v1", True),
        ("::1", "http://[::1]:11434/v1", True),
        ("[::1]", "http://[::1]:11434/v1", True),
        ("[::]:1234", "http://[::1]:1234/v1", True),
        ("localhost:99999", "http://localhost:11434/v1", True),
        ("box.test", "http://box.test:11434/v1", False),
        ("http://box.test", "http://box.test/v1", False),
        ("https://box.test/", "https://box.test/v1", False),
        ("https://box.test:8443/ollama/", "https://box.test:8443/ollama/v1", False),
        ("ollama.com", "https://ollama.com/v1", False),
        ("127.0.0.1.box.test", "http://127.0.0.1.box.test:11434/v1", False),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url, loopback):
    resolved = address.resolve("", host)
    assert (str(resolved), address.is_loopback(resolved)) == (url, loopback)


async def test_describe_lists_models_and_prefers_one_on_this_computer(model, proxy):
    model.models = {
        "innocent:7b": Installed(cloud=True),
        "chatty:1b": Installed(("completion",), 2048),
        "demo:7b": Installed(),
    }
    assert await describe(OLLAMA_HOST=f":{model.port}", **proxy.variables) == {
        "reachable": True,
        "base_url": model.base_url,
        "model": "demo:7b",
        "local": True,
        "problem": "",
        "models": [
            {"name": "innocent:7b", "tools": None, "context": None, "local": False},
            {"name": "chatty:1b", "tools": False, "context": 2048, "local": True},
            {"name": "demo:7b", "tools": True, "context": 131072, "local": True},
        ],
    }
    assert set(model.paths) == {"/api/tags", "/api/show"} and not proxy.asked


@pytest.mark.parametrize("name", ["innocent", "unlisted:120b-cloud"])
async def test_a_model_relayed_to_a_cloud_is_not_local(model, name):
    model.models["innocent:latest"] = Installed(cloud=True)
    found = await describe("--base-url", model.base_url, "--model", name, "--local-only")
    assert found["reachable"] and not found["local"] and "cloud" in found["problem"]


async def test_local_only_holds_for_every_prompt(model, proxy, tmp_path):
    model.models["innocent:7b"] = Installed(cloud=True)
    async with running(tmp_path / "state", "--base-url", model.base_url, "--local-only", **proxy.variables) as agent:
        chat = await agent.new(tmp_path)
        assert await chat.say("one") == "echo: one"
        switch = agent.acp.set_config_option(session_id=chat.id, config_id="model", value="innocent:7b")
        assert (await failure(switch)).data == {"cause": "not_local"}
        model.models["demo:7b"].cloud = True
        assert (await failure(chat.say("two"))).data == {"cause": "not_local"}
    assert len(model.requests) == 1 and not proxy.asked


async def test_a_remote_endpoint_goes_through_the_proxy_unless_it_is_forbidden(proxy):
    flags = "--base-url", "http://ann:secret@model.test/v1"
    found = await describe(*flags, "--local-only", **proxy.variables)
    assert not found["reachable"] and not found["local"] and not proxy.asked

    found = await describe(*flags, **proxy.variables)
    assert (found["model"], found["local"], found["base_url"]) == ("far", False, "http://model.test/v1")

    found = await describe(*flags, HTTP_PROXY=f"gopher://127.0.0.1:{proxy.port}")
    assert "proxy variable" in found["problem"]


async def test_describe_names_each_problem_and_its_fix(model):
    async def problem(*flags, **env):
        return (await describe("--base-url", model.base_url, *flags, **env))["problem"]

    assert "ollama pull absent" in await problem("--model", "absent")
    model.models = {"chatty:1b": Installed(("completion",))}
    assert "No installed model can call tools" in await problem()
    model.reset(plain=True, key=KEY)
    assert "builtin.api_key_env" in await problem()
    assert "holds no key" in await problem("--api-key-env", "MODEL_KEY")
    assert await problem("--api-key-env", "MODEL_KEY", MODEL_KEY=f"{KEY}\n") == ""
    assert "not a usable address" in await problem("--base-url", "ftp://box.test")
    await model.stop()
    assert "ollama serve" in await problem()
