"""The Telegram connector's process."""

import sys

# httpx imports its own command line, with click, rich and pygments, wherever those happen to be installed.
sys.modules["httpx._main"] = None  # type: ignore[assignment]

from farhand.connectors.kit.connector import Connector  # noqa: E402
from farhand.connectors.telegram.client import Client  # noqa: E402
from farhand.connectors.telegram.listening import Poller  # noqa: E402
from farhand.connectors.telegram.sending import Sender  # noqa: E402


def build(connector: Connector, token: str) -> tuple[Sender, Poller]:
    client = Client(connector.service.settings().telegram, token)
    return Sender(client), Poller(connector, client)


if __name__ == "__main__":
    Connector("telegram").run(build)
