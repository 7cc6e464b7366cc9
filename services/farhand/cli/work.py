"""Needs and turns."""

from argparse import Namespace
from textwrap import indent

from farhand.bridge import desk as bridge
from farhand.cli.terminal import print_json, say, table, when
from farhand_bus.home import Home


def needs(home: Home, arguments: Namespace) -> None:
    waiting = bridge.open_needs(home)
    if arguments.json:
        return print_json(waiting)
    for need in waiting:
        kind = "destructive" if need.destructive else need.kind
        say(" · ".join(filter(None, [need.id, kind, need.risk, need.project, need.app, when(need.time)])))
        say(indent(need.text, "    ") + "\n")
    say("Decide with `farhand needs allow ID`, `deny ID` or `answer ID TEXT`." if waiting else "Nothing needs you.")


def allow(home: Home, arguments: Namespace) -> None:
    bridge.decide(home, arguments.id, allow=True)
    say("Allowed.")


def deny(home: Home, arguments: Namespace) -> None:
    bridge.decide(home, arguments.id, allow=False)
    say("Denied.")


def answer(home: Home, arguments: Namespace) -> None:
    bridge.answer(home, arguments.id, arguments.text)
    say("Answered.")


def turns(home: Home, arguments: Namespace) -> None:
    latest = bridge.latest_turns(home, arguments.last)
    if arguments.json:
        return print_json(latest)
    rows = [(t.id, when(t.time), t.app, t.project, f"{t.state} {t.reason[:30]}", t.prompt[:40]) for t in latest]
    table(("ID", "TIME", "FROM", "PROJECT", "STATE", "MESSAGE"), rows, empty="There are no turns yet.")


def show(home: Home, arguments: Namespace) -> None:
    turn = bridge.show_turn(home, arguments.id)
    if arguments.json:
        return print_json(turn)
    say(" · ".join(filter(None, [turn.state, turn.reason, turn.project, when(turn.time), f"trace {turn.trace}"])))
    say(f"\n{indent(turn.prompt, '> ')}\n\n{turn.answer}")


def stop(home: Home, arguments: Namespace) -> None:
    bridge.stop_turn(home, arguments.id)
