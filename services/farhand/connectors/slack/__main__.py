"""The Slack connector's process."""

from farhand.connectors.kit.connector import Connector
from farhand.connectors.slack.client import Client
from farhand.connectors.slack.connection import Line
from farhand.connectors.slack.listening import Ear
from farhand.connectors.slack.sending import Sender


def build(connector: Connector, tokens: list[str]) -> tuple[Sender, Line]:
    client = Client(connector.service.settings().slack, *tokens)
    sender = Sender(connector, client)
    return sender, Line(connector, client, Ear(connector, client, sender))


if __name__ == "__main__":
    Connector("slack").run(build)
