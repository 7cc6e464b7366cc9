"""Messages that were first seen too late to run unasked."""

from farhand.bridge.core import turns
from farhand.bridge.core.ledger import Ledger
from farhand.bridge.core.records import Speaker
from farhand.bridge.core.words import count
from farhand_schemas.outbound import Block, Button, View
from farhand_schemas.runs import Ended, LongText

BATCH_SECONDS = 0.6
MOST_LISTED = 20


def hold(ledger: Ledger, speaker: Speaker, prompt: LongText | None) -> None:
    """`prompt` is None for anything but a plain prompt."""
    chat = ledger.chat_of(speaker)
    if prompt:
        turn = turns.new(ledger, speaker, "", prompt, ledger.now)
        turn.state, turn.reason, turn.result = "ended", "late", Ended(turn=turn.id, outcome="cancelled")
        ledger.turns.put(turn)
        chat.late_turns.append(turn.id)
    else:
        chat.late_others += 1
    ledger.chats.put(chat)
    ledger.tx.set_timer("late", chat.id, ledger.now + BATCH_SECONDS)


def notify(ledger: Ledger, chat_id: str) -> None:
    chat = ledger.chats[chat_id]
    if not (ledger.gate.connects and (chat.late_turns or chat.late_others)):
        return
    total, listed = len(chat.late_turns) + chat.late_others, chat.late_turns[-MOST_LISTED:]
    were = "was" if total == 1 else "were"
    blocks = [Block(f"{count(total, 'message')} reached Farhand too late, and {were} not run.")]
    blocks += [
        Block(f"{n}. {' '.join(ledger.turns[id].prompt.head[:2000].split())}", limit=70, tight=n > 1)
        for n, id in enumerate(listed, 1)
    ]
    if total > len(listed):
        blocks.append(Block("Send anything else again if you still want it.", "note"))
    buttons = [Button("Run now" if len(listed) == 1 else f"Run {n}", f"retry:{id}") for n, id in enumerate(listed, 1)]
    ledger.show(chat.speaker, View(blocks, [buttons[n : n + 4] for n in range(0, len(buttons), 4)]))
    chat.late_turns, chat.late_others = [], 0
    ledger.chats.put(chat)
