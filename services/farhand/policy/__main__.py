"""The policy service."""

import os

from farhand.policy import activity
from farhand.policy.admission import Admission
from farhand.policy.clearance import Clearance
from farhand.policy.schema import MIGRATIONS
from farhand_bus.service import Service
from farhand_bus.store import Transaction
from farhand_schemas.apps import CONNECTORS
from farhand_schemas.events import Activity, Event
from farhand_schemas.inbound import Inbound, UnstoredStop
from farhand_schemas.outbound import Block, Glimpse, Menu, Receipt, Recheck, Reply
from farhand_schemas.topics import decode


def main() -> None:
    service = Service("policy", MIGRATIONS)
    clearance = Clearance(service.home, service.gate)
    admission = Admission(service, clearance)

    def glimpse(glimpse: Glimpse) -> None:
        with service.transaction() as tx:
            clearance.glimpse(tx, glimpse)

    def parked(tx: Transaction, event: Event) -> None:
        match decode(event):
            case Reply(route):
                tx.emit(Receipt(route.id, "undeliverable", "policy could not prepare it"))
            case Inbound(said) if said.account and said.direct:  # only a paired sender's notice gets out
                clearance.say(tx, said.chat, said.account, Block("Farhand could not handle that. Nothing was run."))

    def count_refused_starts(tx: Transaction) -> None:
        if service.gate().airgap and tx.get("group") != os.environ["FARHAND_GROUP"]:
            tx.set("group", os.environ["FARHAND_GROUP"])
            for name in CONNECTORS:
                if service.home.token(name).exists():
                    activity.count_refusal(tx.db, "airgap_connector")

    async def start() -> None:
        service.spawn(service.commit(count_refused_starts))

    service.on(Inbound, admission.inbound)
    service.on_transient(UnstoredStop, admission.unstored_stop)
    service.on(Reply, clearance.reply)
    service.on_transient(Glimpse, glimpse)
    service.on(Recheck, clearance.recheck)
    service.on(Menu, clearance.menu)
    service.on(Activity, clearance.note)
    service.on_parked = parked
    service.run(start)


if __name__ == "__main__":
    main()
