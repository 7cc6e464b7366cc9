import pytest

from tests.installation import Installation
from tests.standins.telegram import Telegram


@pytest.fixture
async def telegram():
    telegram = await Telegram.start()
    yield telegram
    await telegram.stop()
    assert not telegram.violations


@pytest.fixture
def phone(telegram):
    return telegram.phone(111)


@pytest.fixture
async def fresh(tmp_path):
    """A Farhand that has never been used."""
    installation = Installation(tmp_path)
    yield installation
    await installation.remove()
    print(installation.logs())  # shown when a test fails


@pytest.fixture
async def farhand(telegram, fresh):
    """A running Farhand with a bot, a project, the scripted agent, and `phone` paired."""
    yield await fresh.connect(telegram).up()
    await fresh.down()
    assert "Traceback" not in fresh.logs()
