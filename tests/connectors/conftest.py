import pytest

from tests.connectors.rig import Rig


@pytest.fixture
async def rig(tmp_path, platform):
    """The connector is not started yet. It will hear that `phone` was paired an hour ago."""
    rig = Rig(tmp_path, platform)
    await rig.open()
    yield rig
    await rig.close()
    print(rig.log)
    assert "Traceback" not in rig.log
    said = rig.log + repr(rig.states) + repr([bytes(event.body) for event in rig.events])
    assert not [name for name, token in platform.tokens.items() if token[-20:-1] in said]
