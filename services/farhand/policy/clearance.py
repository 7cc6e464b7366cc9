"""The way out: judge each view, redact it, and hand it to its connector."""

import time
from collections.abc import Callable

from farhand.policy import accounts, activity
from farhand.policy.redaction import Redactor
from farhand.policy.rendering import render
from farhand.policy.verdicts import Verdict, release
from farhand_bus import files, fingerprints
from farhand_bus.disk import Watched
from farhand_bus.home import Home
from farhand_bus.store import Transaction
from farhand_schemas.events import Activity
from farhand_schemas.gate import Gate
from farhand_schemas.ids import Account, Chat, new_id
from farhand_schemas.outbound import (
    Block,
    Button,
    Cleared,
    ClearedGlimpse,
    ClearedMenu,
    File,
    Glimpse,
    Menu,
    Receipt,
    Recheck,
    Rechecked,
    Reply,
    Route,
    View,
)

LABEL_LIMIT = 48
VAULT_NOTICE = "Replies from this session stay on the computer. Send /new to start another."


class Clearance:
    def __init__(self, home: Home, gate: Callable[[], Gate]) -> None:
        self.home, self.gate = home, gate
        self.redactor = Watched(home.tokens, lambda: Redactor(fingerprints.read(home)))

    def reply(self, tx: Transaction, reply: Reply) -> None:
        route, view, gate = reply.route, reply.view, self.gate()
        if self._passes(tx, route, gate):
            copies = [self._redacted(tx, file, route) for file in view.files]
            cleared = Cleared(route, gate.epoch, render(view.blocks, self.redactor()), self._buttons(view), copies)
            tx.emit(cleared, to=route.chat.app, note=Verdict.CLEARED)

    def glimpse(self, tx: Transaction, glimpse: Glimpse) -> None:
        route, view, gate = glimpse.route, glimpse.view, self.gate()
        if release(route, accounts.find(tx.db, route.account), gate, time.time()) is Verdict.CLEARED:
            cleared = ClearedGlimpse(route, gate.epoch, render(view.blocks, self.redactor()), self._buttons(view))
            tx.emit(cleared, to=route.chat.app)

    def recheck(self, tx: Transaction, recheck: Recheck) -> None:
        gate = self.gate()
        passes = self._passes(tx, recheck.route, gate)
        tx.emit(Rechecked(recheck.route.id, gate.epoch if passes else None), to=tx.source)

    def menu(self, tx: Transaction, menu: Menu) -> None:
        if self.gate().connects:
            tx.emit(ClearedMenu(menu.app, menu.commands), to=menu.app)

    def note(self, tx: Transaction, entry: Activity) -> None:
        activity.record(tx, entry.kind, self.redactor().redact(entry.text)[:500], notice=entry.notice)

    def say(self, tx: Transaction, chat: Chat, account: Account, *blocks: Block, prefix: str = "policy-") -> None:
        """Policy's own words go out by the same door."""
        route = Route(id=prefix + new_id(), chat=chat, account=account, epoch=self.gate().epoch, priority="control")
        self.reply(tx, Reply(route, View(list(blocks))))

    def _passes(self, tx: Transaction, route: Route, gate: Gate) -> bool:
        verdict = release(route, accounts.find(tx.db, route.account), gate, time.time())
        if verdict is Verdict.CLEARED:
            return True
        tx.emit(Receipt(route.id, "withheld", verdict), note=f"withheld: {verdict}")
        if verdict in (Verdict.AIRGAP, Verdict.VAULT):
            activity.count_refusal(tx.db, f"{verdict}_reply")
        if verdict is Verdict.VAULT:
            told = [(route.chat.key, folder) for folder in route.folders if gate.is_vaulted(folder)]
            if tx.db.executemany("INSERT OR IGNORE INTO vault_notices VALUES (?, ?)", told).rowcount:
                self.say(tx, route.chat, route.account, Block(VAULT_NOTICE))
        return False

    def _buttons(self, view: View) -> list[list[Button]]:
        def label(button: Button) -> str:
            return render([Block(button.label, limit=LABEL_LIMIT)], self.redactor()).text

        return [[Button(label(button), button.action, button.style) for button in row] for row in view.buttons]

    def _redacted(self, tx: Transaction, file: File, route: Route) -> File:
        activity.record(tx, "file", f"Cleared {file.name} for {route.account.key}")
        return File(file.name, files.put(self.home, self.redactor().redact(files.get(self.home, file.ref))))
