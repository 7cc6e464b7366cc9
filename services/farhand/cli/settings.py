"""Settings and harnesses."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import msgspec

from farhand.cli.terminal import agrees, print_json, say, table
from farhand.desk import settings
from farhand.policy import desk as policy
from farhand_bus import config
from farhand_bus.home import Home


def _lines(key: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _lines(f"{key}.{name}".lstrip("."), inner)
    else:
        yield f"{key} = {msgspec.json.encode(value).decode()}"


def get(home: Home, arguments: Namespace) -> None:
    value = settings.get(home, arguments.key or "")
    if arguments.json or not isinstance(value, dict | str):
        print_json(value)
    else:
        say(value if isinstance(value, str) else "\n".join(_lines(arguments.key or "", value)))


def set_(home: Home, arguments: Namespace) -> None:
    settings.set_from_text(home, arguments.key, arguments.value)
    policy.note(home, "setting", f"Changed {arguments.key}")


def unset(home: Home, arguments: Namespace) -> None:
    settings.put(home, arguments.key.split("."), None)
    policy.note(home, "setting", f"Reset {arguments.key}")


def list_harnesses(home: Home, arguments: Namespace) -> None:
    from farhand.runner import catalog

    known = catalog.harnesses(home, config.read(home))
    if arguments.json:
        return print_json(known)
    table(("NAME", "PROGRAM", ""), [(one.name, one.title, one.problem or "ready") for one in known])


def install_harness(home: Home, name: str, *, yes: bool = False) -> None:
    from farhand.desk.apps import require_network
    from farhand.runner import catalog, install

    require_network(home, "download anything")
    question = "Node 22 is needed and was not found. Fetch the official build into Farhand's own folder?"
    install.install(home, name, fetch_node=lambda: yes or agrees(question), say=say)
    policy.note(home, "harness", f"Installed {name}")
    for one in catalog.harnesses(home, config.read(home)):
        if one.name == name:
            say("\n".join(filter(None, [one.sign_in, one.caveat])))


def install(home: Home, arguments: Namespace) -> None:
    install_harness(home, arguments.name, yes=arguments.yes)
