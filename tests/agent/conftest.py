"""Starting the agent is the slow part, so a module's tests share one and each gets a session of its own."""

import pytest
import pytest_asyncio

from tests.agent.driver import KEY, running
from tests.standins.ollama import Ollama


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(tmp_path_factory):
    flags = "--api-key-env", "MODEL_KEY"
    async with (
        Ollama() as model,
        running(tmp_path_factory.mktemp("state"), *flags, OLLAMA_HOST=model.url, MODEL_KEY=KEY, COPY=KEY) as agent,
    ):
        yield agent, model


@pytest.fixture
def agent(shared):
    return shared[0]


@pytest.fixture
def dialect():
    return "ollama"


@pytest.fixture
def model(shared, dialect):
    shared[1].reset(plain=dialect == "openai", key=KEY)
    return shared[1]


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest_asyncio.fixture(loop_scope="module")
async def chat(agent, model, project):
    return await agent.new(project)
