"""The Discord connector's process."""

import sys
from importlib.util import find_spec, module_from_spec

# Importing the SDK's package runs all of it, voice included. Left unrun, it loads only the modules that are named.
if spec := find_spec("discord"):
    sys.modules["discord"] = sdk = module_from_spec(spec)
    vars(sdk)["__version__"] = "2.7"

from farhand.connectors.discord.client import Client
from farhand.connectors.discord.connection import Gateway
from farhand.connectors.discord.listening import Ear
from farhand.connectors.discord.sending import Sender
from farhand.connectors.kit.channels import Channels
from farhand.connectors.kit.connector import Connector


def build(connector: Connector, tokens: list[str]) -> tuple[Sender, Gateway]:
    client = Client(connector.service.settings().discord, tokens[0])
    channels = Channels(connector, client.direct_channel)
    ear = Ear(connector, client, channels)
    return Sender(connector, client, channels, ear.place), Gateway(connector, client, ear)


if __name__ == "__main__":
    Connector("discord").run(build)
