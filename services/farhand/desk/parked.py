"""Events that a service set aside because its handler kept raising."""

import msgspec
from msgspec import Struct

from farhand_bus import control
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_bus.store import open_existing
from farhand_schemas.events import Event
from farhand_schemas.topics import SERVICES


class Parked(Struct, frozen=True):
    id: str
    service: str
    topic: str
    time: float
    error: str


def everything(home: Home) -> list[Parked]:
    found = []
    for service in SERVICES:
        if db := open_existing(home, service):
            for stored, error in db.execute("SELECT event, error FROM bus_parked"):
                event = msgspec.json.decode(stored, type=Event)
                found.append(Parked(event.id, service, event.topic, event.time, error))
    return found


def settle(home: Home, id: str, *, retry: bool) -> None:
    """Have the service try it again, or drop it."""
    statement = "UPDATE bus_parked SET retry = 1 WHERE id = ?" if retry else "DELETE FROM bus_parked WHERE id = ?"
    stores = filter(None, (open_existing(home, service) for service in SERVICES))
    if not sum(db.execute(statement, (id,)).rowcount for db in stores):
        raise FarhandError(f"No parked event has the id {id}. See `farhand parked`.")
    control.refresh(home)
