import pytest

from tests.agents.programs import NAMES, Program
from tests.runner.rig import Rig
from tests.standins.model import Model


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
async def model():
    async with Model().running() as model:
        yield model


@pytest.fixture
async def rig(tmp_path, name, model):
    """The runner, with this real agent as its harness."""
    rig = Rig(tmp_path)
    rig.program = Program(name, rig.home, rig.user, rig.project, model)
    rig.harness = name
    rig.env |= rig.program.env
    rig.configure(harness={name: {"pass_env": list(rig.program.env)}})
    async with rig.running():
        yield rig
