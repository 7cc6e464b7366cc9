import pytest

from farhand_bus import config, gate
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_bus.store import Store
from farhand_schemas.events import Activity
from farhand_schemas.gate import CLOSED

FIRST = "CREATE TABLE notes (text TEXT)"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path).prepare()


def test_state_and_events_are_stored_together_or_not_at_all(home):
    store = Store(home, "policy", [FIRST])
    with pytest.raises(RuntimeError), store.transaction() as tx:
        tx.db.execute("INSERT INTO notes VALUES ('lost')")
        tx.emit(Activity("kind", "lost"))
        raise RuntimeError
    with store.transaction() as tx:
        tx.db.execute("INSERT INTO notes VALUES ('kept')")
        tx.emit(Activity("kind", "kept"))
    ((text, event),) = store.db.execute("SELECT text, event FROM notes, bus_outbox")
    assert text == "kept" and b"kept" in event


def test_migrations_keep_data_and_a_newer_store_is_refused(home):
    Store(home, "policy", [FIRST]).db.execute("INSERT INTO notes VALUES ('kept')")
    with pytest.raises(Exception, match="no such table"):
        Store(home, "policy", [FIRST, "ALTER TABLE notes ADD n DEFAULT 1;\nDROP TABLE absent"])
    newer = Store(home, "policy", [FIRST, "ALTER TABLE notes ADD n DEFAULT 2"])
    assert [tuple(row) for row in newer.db.execute("SELECT * FROM notes")] == [("kept", 2)]
    with pytest.raises(FarhandError, match="newer Farhand"):
        Store(home, "policy", [FIRST])


def test_a_deleted_gate_stays_closed(home):
    home.gate.unlink()
    assert gate.read(home.prepare()) is CLOSED


def test_a_mistake_in_the_settings_keeps_the_last_good_ones(home):
    home.config.write_bytes(b"\xef\xbb\xbf[limits]\r\nmessages_per_minute = 5\r\n")
    settings = config.watch(home, keep=True)
    assert settings().limits.messages_per_minute == 5
    home.config.write_text("[limits]\nmessages_per_minit = 6\n")
    assert settings().limits.messages_per_minute == config.watch(home)().limits.messages_per_minute == 5
    with pytest.raises(FarhandError, match="messages_per_minit"):
        config.read(home)
