"""The one app that is made from a file."""

import json
from argparse import Namespace
from typing import Any

from farhand.bridge.desk import command_names
from farhand.cli.terminal import print_json, say
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_deploy import slack


def _manifest(name: str = "Farhand") -> dict[str, Any]:
    try:
        return slack.manifest(name, " | ".join(command_names()))
    except ValueError as error:
        raise FarhandError(str(error)) from None


def link() -> str:
    return slack.create_link(_manifest())


def manifest(_: Home, arguments: Namespace) -> None:
    made = _manifest(arguments.name)
    if arguments.json:
        return print_json({"manifest": made, "link": slack.create_link(made)})
    say(json.dumps(made, indent=2, ensure_ascii=False))
    say(f"\nThis link makes the app from that manifest:\n{slack.create_link(made)}")
    say("\nThen run `farhand token set slack` and `farhand token set slack-app`. `farhand setup` shows where they are.")
