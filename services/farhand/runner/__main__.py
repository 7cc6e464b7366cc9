from farhand.runner.ledger import MIGRATIONS
from farhand.runner.service import Runner
from farhand_bus.service import Service

if __name__ == "__main__":
    service = Service("runner", MIGRATIONS)
    service.run(Runner(service).recover)
