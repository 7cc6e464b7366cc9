import pytest

from tests.connectors.rig import Rig


@pytest.fixture
async def rig(tmp_path, telegram, phone):
    """The connector is not started yet."""
    rig = Rig(tmp_path, telegram)
    await rig.open()
    yield rig
    await rig.close()
    print(rig.log)
    assert "Traceback" not in rig.log
    assert telegram.token.partition(":")[2] not in rig.log + repr(rig.states) + repr(
        [bytes(e.body) for e in rig.events]
    )
