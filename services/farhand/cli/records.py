"""Looking into what happened: logs, the trace, activity, parked events and the doctor."""

import sys
import time
from argparse import Namespace
from typing import Any

import msgspec

from farhand.cli.terminal import print_json, say, table, when
from farhand_bus import fingerprints
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_schemas.events import Event


def logs(home: Home, arguments: Namespace) -> None:
    from farhand_deploy.roster import MODULES

    names = ["up", *MODULES]
    if arguments.service and arguments.service not in names:
        raise FarhandError(f"There is no service called {arguments.service}. Choose from: {', '.join(names)}.")
    read: dict[str, int] = {}
    while True:
        for name in [arguments.service] if arguments.service else names:
            path = home.logs / f"{name}.log"
            size = path.stat().st_size if path.exists() else 0
            if size and size != read.get(name):
                with path.open("rb") as file:
                    file.seek(read.get(name, 0) if size > read.get(name, 0) else 0)  # a shorter file was rotated
                    lines = file.read(size - file.tell()).decode(errors="replace").splitlines()
                for line in lines if name in read else lines[-arguments.last :]:
                    say(line if arguments.service else f"{name:8} | {line}")
            read[name] = size
        if not arguments.follow:
            return
        time.sleep(0.25)


def _redacted(home: Home, event: Event) -> Any:
    from farhand.policy.redaction import Redactor

    redact = Redactor(fingerprints.read(home)).redact

    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: walk(inner) for key, inner in value.items()}
        return [*map(walk, value)] if isinstance(value, list) else redact(value) if isinstance(value, str) else value

    return walk(msgspec.json.decode(event.body))


def trace(home: Home, arguments: Namespace) -> None:
    from farhand_bus.journal import Journal

    journal, wanted = Journal(home), arguments.trace_id
    events = journal.trace(wanted) if wanted else journal.latest(arguments.last)
    if wanted and not events:
        raise FarhandError(f"The journal has no trace {wanted}. `farhand trace` and `farhand turns` show the ids.")
    began: dict[str, float] = {}
    seen = 0
    while True:
        for seq, event in events:
            seen, elapsed = seq, (event.time - began.setdefault(event.trace, event.time)) * 1000
            payload = {"payload": _redacted(home, event)} if arguments.payloads else {}
            if arguments.json:
                names = ("id", "topic", "source", "time", "trace", "cause", "note")
                print_json({name: getattr(event, name) for name in names} | payload)
            else:
                hop = f"{elapsed:+10.1f} ms  {event.source:9} {event.topic:19} {event.note}"
                say(f"{when(event.time)}  {event.trace}{hop}".rstrip())
                if payload:
                    say("    " + msgspec.json.encode(payload["payload"]).decode())
        if not arguments.follow:
            return
        time.sleep(0.1)
        events = journal.trace(wanted, seen) if wanted else journal.since(seen)


def activity(home: Home, arguments: Namespace) -> None:
    from farhand.policy.desk import latest_activity

    entries = latest_activity(home, arguments.last)
    if arguments.json:
        return print_json(entries)
    rows = [(when(entry.time), entry.kind + " !" * entry.notice, entry.text) for entry in entries]
    table(("TIME", "KIND", ""), rows, empty="Nothing has happened yet.")


def parked(home: Home, arguments: Namespace) -> None:
    from farhand.desk.parked import everything

    if arguments.json:
        return print_json(everything(home))
    rows = [(one.id, when(one.time), one.service, one.topic, one.error) for one in everything(home)]
    table(("ID", "TIME", "SERVICE", "TOPIC", "ERROR"), rows, empty="Nothing is parked.")


def retry_parked(home: Home, arguments: Namespace) -> None:
    from farhand.desk.parked import settle

    settle(home, arguments.id, retry=True)


def drop_parked(home: Home, arguments: Namespace) -> None:
    from farhand.desk.parked import settle

    settle(home, arguments.id, retry=False)


def doctor(home: Home, arguments: Namespace) -> None:
    from farhand.desk.doctor import examine, mend

    if arguments.fix:
        mend(home)
    findings = examine(home)
    if arguments.json:
        print_json(findings)
    else:
        for finding in findings:
            say(f"{'Problem' if finding.serious else 'Note'}: {finding.problem}\n    {finding.fix}")
    if any(finding.serious for finding in findings):
        sys.exit(1)
    if not arguments.json:
        say("No problems found.")
