"""The Telegram connector's process."""

from farhand.connectors.kit.connector import Connector
from farhand.connectors.telegram.client import Client
from farhand.connectors.telegram.listening import Poller
from farhand.connectors.telegram.sending import Sender


def build(connector: Connector, token: str) -> tuple[Sender, Poller]:
    client = Client(connector.service.settings().telegram, token)
    return Sender(client), Poller(connector, client)


if __name__ == "__main__":
    Connector("telegram").run(build)
