"""Listing and installing harnesses."""

from argparse import Namespace

from farhand.cli.terminal import agrees, print_json, say, table
from farhand.desk import harnesses
from farhand.runner.catalog import HarnessInfo
from farhand_bus.home import Home


def list_harnesses(home: Home, arguments: Namespace) -> None:
    known = harnesses.everything(home)
    if arguments.json:
        return print_json(known)
    table(("NAME", "PROGRAM", ""), [(one.name, one.title, one.problem or "ready") for one in known])


def introduce(one: HarnessInfo) -> None:
    say("\n".join(filter(None, [one.problem, one.sign_in, one.caveat])))


def install_harness(home: Home, name: str, *, yes: bool = False) -> None:
    question = "Node 22 is needed and was not found. Fetch the official build into Farhand's own folder?"
    introduce(harnesses.install(home, name, fetch_node=lambda: yes or agrees(question), say=say))


def install(home: Home, arguments: Namespace) -> None:
    install_harness(home, arguments.name, yes=arguments.yes)
