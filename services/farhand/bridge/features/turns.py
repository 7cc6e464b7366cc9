"""Watching, stopping and repeating turns."""

from farhand.bridge.core import sessions, turns
from farhand.bridge.core.commands import STALE_BUTTON, Conversation, button, command
from farhand.bridge.core.words import count, dotted, duration, header
from farhand_schemas.inbound import Message
from farhand_schemas.outbound import Block, Button, View


@button("status")
@command("status", "Show the session and what it is doing")
def status(conversation: Conversation, _: str) -> View | str:
    ledger, speaker = conversation.ledger, conversation.speaker
    if ledger.hides(sessions.current(ledger, speaker).folder, speaker):
        return "This chat's session stays on the computer. Send /new to start another."
    session = conversation.session()
    unfinished = ledger.unfinished_in(speaker.chat)
    line = [turn for turn in unfinished if turn.session == session.id]
    state, rows = "Idle", []
    if running := next((turn for turn in line if turn.state == "running"), None):
        state = (
            "Needs you" if ledger.open_needs(running.id) else f"Working · {duration(ledger.now - running.started_at)}"
        )
        rows = [[Button("Stop", f"stop:{running.id}", "danger")]]
    waiting = len(line) - bool(running)
    others = [t for t in unfinished if t not in line and not ledger.hides(ledger.sessions[t.session].folder, speaker)]
    text = dotted(
        state,
        f"{count(waiting, 'message')} queued" if waiting else "",
        f"{count(len(others), 'turn')} in earlier sessions" if others else "",
    )
    return View([header(session), Block(text)], rows)


@command(
    "stop",
    "Stop this chat's turns, running and queued",
    detail="It also stops what your other apps sent to this session. What is already done stays done.",
    aliases=("cancel",),
)
def stop(conversation: Conversation, _: str) -> str | None:
    assert isinstance(conversation.said, Message)
    mine = turns.ended_by(conversation.ledger, conversation.said)
    turns.stop(conversation.ledger, mine)
    return None if mine else "Nothing is running."


@button("stop")
def stop_one(conversation: Conversation, id: str) -> str | None:
    turn = conversation.turn(id)
    if turn is None or turn.state == "ended":
        return "That turn has already ended."
    turns.stop(conversation.ledger, [turn])
    return None


@button("now")
def send_now(conversation: Conversation, id: str) -> str | None:
    ledger, turn = conversation.ledger, conversation.turn(id)
    if turn is None or turn.state != "queued":
        return "That message is no longer queued."
    turn.next_up = True
    ledger.turns.put(turn)
    turns.stop(ledger, [t for t in ledger.unfinished() if t.session == turn.session and t.state == "running"])
    turns.advance(ledger, turn.session)
    return None


@button("retry")
def retry(conversation: Conversation, id: str) -> str | None:
    ledger, turn = conversation.ledger, conversation.turn(id)
    if turn is None or turn.state != "ended":
        return STALE_BUTTON
    if turn.retried:
        return "That message has already been sent again."
    turn.retried = True
    ledger.turns.put(turn)
    session = ledger.sessions[turn.session] if turn.session else conversation.session()
    again = turns.new(ledger, conversation.speaker, turn.prompt, conversation.said_at, turn.files)
    again.inbox = turn.inbox
    turns.submit(ledger, again, session)
    return None
