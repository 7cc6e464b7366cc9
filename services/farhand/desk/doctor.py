"""Everything that may be wrong, each with its fix."""

import asyncio
import os
import shutil
import time
from collections.abc import Iterator

from msgspec import Struct

from farhand.desk import apps, parked, projects
from farhand.policy import desk as policy
from farhand.runner import catalog
from farhand.secrets import tokens
from farhand_bus import config, control, gate
from farhand_bus.client import Client
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_bus.store import envelope
from farhand_schemas.apps import APPS
from farhand_schemas.events import Ping
from farhand_schemas.gate import CLOSED
from farhand_schemas.settings import Settings
from farhand_schemas.topics import SERVICES

LOW_DISK_BYTES = 200 << 20


class Finding(Struct, frozen=True):
    problem: str
    fix: str
    serious: bool = True
    """False for something that is worth knowing, and may be just as you want it."""


def examine(home: Home) -> list[Finding]:
    found = [*_home(home), *_group(home)]
    try:
        settings = config.read(home)
    except FarhandError as error:
        return [*found, Finding(str(error), f"Mend {home.config} in an editor.")]
    for app in APPS:
        found += _app(home, settings, app)
    return [*found, *(Finding(*one) for one in catalog.doctor(home, settings)), *_projects(home)]


def mend(home: Home) -> None:
    """Apply the fixes that need no choice."""
    policy.rebuild_gate(home)
    home.state.chmod(0o700)
    if not gate.read(home).airgap and tokens.stored(home, "telegram"):
        apps.setup_of("telegram").clear_webhook(config.read(home).telegram, tokens.load(home, "telegram"))


def _home(home: Home) -> Iterator[Finding]:
    now = gate.read(home)
    if now is CLOSED:
        yield Finding(
            "The gate file is unreadable, so everything is closed.",
            "Run `farhand doctor --fix`. It starts afresh with air-gap on, every project vaulted and nobody paired.",
        )
        return
    if not now.enabled:
        yield Finding("Farhand is not enabled, so no chat app connects.", "Run `farhand enable --accept-disclosure`.")
    if now.airgap:
        yield Finding("Air-gap is on, so no chat app connects.", "Run `farhand airgap off`.", serious=False)
    if now.lockdown:
        yield Finding("Lockdown is on, so messages are refused.", "Run `farhand lockdown off`.", serious=False)
    if home.state.stat().st_mode & 0o077:
        yield Finding(f"Other users can open {home.state}.", "Run `farhand doctor --fix`.")
    if shutil.disk_usage(home.root).free < LOW_DISK_BYTES:
        yield Finding("The disk is nearly full. On a full one no message is taken in.", "Free some space.")
    for event in parked.everything(home):
        fix = f"See `farhand logs {event.service}`, then run `farhand parked retry {event.id}` or `drop`."
        yield Finding(f"{event.service} could not handle a {event.topic} event ({event.error}).", fix)


def _group(home: Home) -> Iterator[Finding]:
    try:
        status = control.call(home, control.Call("status"), timeout=2)
    except FarhandError:
        yield Finding("The group does not answer.", "Run `farhand down`, then `farhand up --detach`.")
        return
    if status is None:
        yield Finding("Farhand is not running.", "Run `farhand up --detach`.")
        return
    for service in status.services:
        if service.state in ("failed", "restarting"):
            fix = f"See `farhand logs {service.name}`, then run `farhand restart {service.name}`."
            yield Finding(f"{service.name} is {service.state}: {service.detail or 'it has just ended'}", fix)
    running = [service.name for service in status.services if service.state == "running" and service.name in SERVICES]
    for name in asyncio.run(_silent(home, running)):
        yield Finding(f"{name} does not answer on the bus.", f"Run `farhand restart {name}`, and `restart broker`.")


async def _silent(home: Home, names: list[str]) -> list[str]:
    client = Client(home, "cli", lambda *_: None, lambda _: None)
    client.connect()

    async def answers(name: str) -> bool:
        for _ in range(6):  # a ping is not stored, so one sent while the service connects is lost
            try:
                await asyncio.wait_for(client.request(envelope("cli", Ping(), to=name)), 0.5)
            except TimeoutError:
                continue
            return True
        return False

    answered = await asyncio.gather(*map(answers, names))
    client.close()
    return [name for name, ok in zip(names, answered, strict=True) if not ok]


def _app(home: Home, settings: Settings, app: str) -> Iterator[Finding]:
    title = APPS[app].title
    try:
        stored = tokens.stored(home, app)
        if stored is None:
            yield Finding(f"{title} has no token.", f"Run `farhand token set {app}`.")
            return
        if stored.key_in == "file":
            yield Finding(apps.KEY_IN_FILE, "To use a keyring, unlock one and set the token again.", serious=False)
        if not (own := getattr(settings, app)).enabled:
            yield Finding(f"{title} is switched off.", f"Run `farhand config set {app}.enabled true`.", serious=False)
        elif gate.read(home).connects:
            yield from (Finding(*one) for one in apps.setup_of(app).diagnose(own, tokens.load(home, app)))
    except FarhandError as error:
        yield Finding(f"{title}'s token cannot be used.", str(error))
    paired = [account for account in policy.pairings(home)[1] if account.app == app]
    if not paired:
        yield Finding(f"Nobody is paired on {title}.", "Run `farhand pair link`.")
    for account in paired:
        if account.suspended(time.time()):
            fix = f"Message the bot for a new code, or run `farhand pair add {app} {account.user_id}`."
            yield Finding(f"{title} account {account.user_id} is suspended, after 90 idle days.", fix)


def _projects(home: Home) -> Iterator[Finding]:
    known = projects.everything(home)
    if not known:
        yield Finding("There is no project, so sessions can only chat.", "Run `farhand project add FOLDER`.", False)
    for project in known:
        if not os.path.isdir(project.path):
            fix = f"Put it back, or run `farhand project remove {project.name}`."
            yield Finding(f"The folder of {project.name}, {project.path}, is missing.", fix)
