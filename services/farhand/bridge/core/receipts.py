"""What became of each view, and putting the chat right once the gate lets it be."""

from farhand.bridge.core import posting, status
from farhand.bridge.core.ledger import Ledger
from farhand.bridge.core.records import Card, ChatState, Need, Turn
from farhand.bridge.core.words import count
from farhand_schemas.outbound import Receipt

_PASSING = ("airgap", "disabled", "vault")
"""Reasons for withholding that the desk can lift."""


def _subject(ledger: Ledger, view: str) -> tuple[str, Turn, Need | None, Card | None] | None:
    match view.split("-"):
        case [("answer" | "status") as kind, id, *_]:
            return kind, ledger.turns[id], None, None
        case ["card", id, _, number, _]:
            need = ledger.needs[id]
            return "card", ledger.turns[need.asked.turn], need, need.cards[int(number)]
    return None


def received(ledger: Ledger, receipt: Receipt) -> None:
    if receipt.id.startswith("online-"):
        chat = ledger.chats[receipt.id.split("-", 2)[2]]
        chat.greeting = False
        return ledger.chats.put(chat)
    if (subject := _subject(ledger, receipt.id)) is None:
        return
    kind, turn, need, card = subject
    speaker, trouble = card.speaker if card else turn.speaker, ""
    if kind == "answer":
        turn.delivery, turn.reason = receipt.outcome, "" if receipt.outcome == "delivered" else receipt.reason
        ledger.turns.put(turn)
        trouble = f"An answer could not be delivered here. On the computer, run: farhand turns show {turn.id}"
    elif need and card and need.state == "open":
        posts, _, revision = map(int, receipt.id.split("-")[2:])
        if need.answers and receipt.position and revision > need.step_revision and not card.step_seen_at:
            card.step_seen_at = ledger.now
        if posts == card.posts and not card.shown_at:
            card.shown_at, card.unseen = receipt.position, receipt.outcome != "delivered"
            trouble = "The agent needs you, but its card could not be shown here. On the computer, run: farhand needs"
        ledger.needs.put(need)
    if receipt.outcome == "undeliverable" and trouble and speaker == turn.speaker:
        ledger.show(turn.speaker, trouble, [ledger.sessions[turn.session].folder])
    elif receipt.outcome == "withheld" and receipt.reason in _PASSING:
        chat = ledger.chat_of(speaker)
        chat.withheld.append(receipt.id)
        ledger.chats.put(chat)
        catch_up(ledger, chat)  # the gate may have opened while the receipt was on its way


def catch_up(ledger: Ledger, chat: ChatState) -> None:
    """Redraw the status messages and cards that were held back. Answers are only counted: they are never sent."""
    if not (chat.withheld and ledger.gate.connects):
        return
    answers, redrawn, waiting = [], set(), []
    for view in chat.withheld:
        subject = _subject(ledger, view)
        assert subject
        kind, turn, need, card = subject
        folder = ledger.sessions[turn.session].folder
        if ledger.hides(folder, chat.speaker):
            waiting.append(view)
        elif kind == "answer":
            answers.append(folder)
        elif (id := need.id if need else turn.id) not in redrawn:
            redrawn.add(id)
            if need is None or card is None:
                status.update(ledger, turn)
            elif need.state == "open" and card.unseen:
                posting.post(ledger, need, card.speaker)
            else:
                posting.redraw(ledger, need)
    chat.withheld = waiting
    ledger.chats.put(chat)
    if answers:
        text = f"Farhand held back {count(len(answers), 'answer')}. On the computer, run: farhand turns"
        ledger.show(chat.speaker, text, answers)
