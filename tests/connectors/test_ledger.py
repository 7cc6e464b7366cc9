import time

from farhand.connectors.kit import ledger, schema
from farhand_bus.home import Home
from farhand_bus.store import Store
from farhand_schemas.ids import Account, Chat
from farhand_schemas.outbound import Route


def test_old_slots_are_pruned_but_an_open_card_outlasts_them(tmp_path, monkeypatch):
    home, start = Home(tmp_path).prepare(), time.time()
    book = ledger.Ledger(home, Store(home, "telegram", schema.MIGRATIONS).db)
    monkeypatch.setattr(ledger, "SLOTS_WITH_BUTTONS", 1)
    days = {"oldest card": 0, "older card": 1, "card": 2, "status": 3, "new status": 60}
    where = {"id": "", "chat": Chat("telegram", "1"), "account": Account("telegram", "1"), "epoch": 1}
    for name, day in days.items():
        monkeypatch.setattr(time, "time", lambda day=day: start + day * 86400)
        book.fill_slot(Route(slot=name, **where), "7", parts=1, buttons="card" in name)
    book.prune()
    assert [name for name in days if book.slot(Route(slot=name, **where)).message] == ["card", "new status"]
