"""Turns: one at a time in a session, each offered to the runner until it starts, and each accounted for."""

from collections.abc import Sequence

from farhand.bridge.core import answers, needs, prompts, sessions, status
from farhand.bridge.core.ledger import Ledger
from farhand.bridge.core.records import Session, Speaker, Turn
from farhand_bus import files
from farhand_schemas.ids import new_id
from farhand_schemas.inbound import Attachment, Fetch, Fetched, Message
from farhand_schemas.runs import Ended, Failure, Figures, Held, LongText, Mode, StartTurn, StopTurn


def new(ledger: Ledger, speaker: Speaker, prompt: LongText, said_at: float, files: Sequence[Attachment] = ()) -> Turn:
    """Its mode is only a ceiling, until it is submitted."""
    return Turn(
        id=new_id(),
        session="",
        speaker=speaker,
        origin=ledger.tx.origin,
        prompt=prompt,
        said_at=said_at,
        files=list(files),
        mode="act",
    )


def _stricter(*modes: Mode) -> Mode:
    return min(modes, key=("plan", "ask", "act").index)


def submit(ledger: Ledger, turn: Turn, session: Session) -> None:
    turn.session, turn.mode = session.id, _stricter(turn.mode, session.mode)
    if turn.files:
        most_bytes = ledger.settings.limits.attachment_megabytes * 1_000_000
        ledger.tx.emit(Fetch(turn.id, turn.speaker.account, turn.files, most_bytes))
    line = [other for other in ledger.unfinished() if other.session == session.id]
    if _next([*line, turn]) is turn:
        _start(ledger, turn, session)
    elif line:
        status.post(ledger, turn)
    else:
        ledger.turns.put(turn)
        status.resume(ledger, turn)


def _next(line: list[Turn]) -> Turn | None:
    """The turn of a session that may start now. One that waits for its files holds up only its own chat's."""
    if any(turn.state != "queued" for turn in line):
        return None
    ready, waiting = [], set()
    for turn in line:
        if turn.files:
            waiting.add(turn.speaker.chat)
        elif turn.next_up or turn.speaker.chat not in waiting:
            ready.append(turn)
    return max(ready, key=lambda turn: turn.next_up, default=None)


def fetched(ledger: Ledger, event: Fetched) -> None:
    ledger.tx.after(lambda: files.remove(ledger.home, event.refs))
    turn = ledger.turns[event.turn]
    if turn.state != "queued":
        return
    if event.failed:
        turn.started_at = ledger.now
        _end(ledger, turn, Ended(turn=turn.id, outcome="failed", failure=Failure("not_fetched", event.failed)))
    else:
        prompts.take_files(ledger.home, turn, event.refs)
        status.update(ledger, turn)
    advance(ledger, turn.session)


def _start(ledger: Ledger, turn: Turn, session: Session) -> None:
    turn.state, turn.started_at, turn.reason = "running", ledger.now, ""
    turn.mode = _stricter(turn.mode, session.mode)
    if not sessions.has_project(ledger, session):
        return _end(ledger, turn, Ended(turn=turn.id, outcome="failed", failure=Failure("folder_missing")))
    if not session.title or ledger.now - session.used_at > 60:  # close enough for a list, and fewer pages to flush
        if not (session.title or ledger.gate.airgap):  # a title is shown in chat, and nothing from air-gap ever is
            session.title = prompts.title(turn)
        session.used_at = ledger.now
        ledger.sessions.put(session)
    status.update(ledger, turn)
    start = StartTurn(
        turn=turn.id,
        session=session.id,
        account=turn.speaker.account,
        harness=session.harness or ledger.settings.session.harness,
        folder=session.folder,
        mode=turn.mode,
        prompt=turn.prompt,
        files=turn.inbox,
    )
    ledger.tx.emit(start, origin=None if ledger.tx.origin.trace == turn.origin.trace else turn.origin)
    status.resume(ledger, turn)


def advance(ledger: Ledger, session: str) -> None:
    while turn := _next([turn for turn in ledger.unfinished() if turn.session == session]):
        _start(ledger, turn, ledger.sessions[session])


def ended(ledger: Ledger, event: Ended) -> None:
    turn = ledger.turns[event.turn]
    if turn.state != "ended":
        _end(ledger, turn, event)
        advance(ledger, turn.session)


def _end(ledger: Ledger, turn: Turn, result: Ended) -> None:
    session = ledger.sessions[turn.session]
    if result.failure and result.failure.cause == "not_installed" and session.figures == Figures():
        session.harness = ""  # it never began, so it can take whichever is chosen next
        ledger.sessions.put(session)
    elif result.figures.harness and (session.figures, session.harness) != (result.figures, result.figures.harness):
        session.figures, session.harness = result.figures, result.figures.harness
        ledger.sessions.put(session)
    turn.state, turn.result, turn.ended_at, turn.delivery = "ended", result, ledger.now, "sending"
    view = answers.view(ledger.home, session, turn, result)
    priority = "control" if turn.stopping else "normal"
    silent = result.outcome != "failed" and ledger.chat_of(turn.speaker).is_quiet(ledger.now)
    ledger.show(turn.speaker, view, thread=session, id=f"answer-{turn.id}", priority=priority, silent=silent)
    needs.close(ledger, turn, "expired")
    status.update(ledger, turn)
    ledger.tx.clear_timer("status", turn.id)


def ended_by(ledger: Ledger, stop: Message) -> list[Turn]:
    """Of the turns so far, those that a Stop means. One that was slow to arrive spares what was sent after it."""
    slack = 2  # platforms date a message to the second

    def is_older(turn: Turn) -> bool:
        if stop.age <= slack:
            return True
        if turn.speaker.chat == stop.chat and turn.position:
            return turn.position < stop.position
        return turn.said_at - turn.age <= stop.sent_at + slack

    return [turn for turn in ledger.unfinished_in(stop.chat) if is_older(turn) and stop.session in ("", turn.session)]


def stop(ledger: Ledger, turns: list[Turn]) -> None:
    for turn in turns:
        if turn.state == "running":
            turn.stopping = True
            ledger.tx.emit(StopTurn(turn.id))
            needs.close(ledger, turn, "stopped")
            status.update(ledger, turn)
        elif turn.state != "ended":
            cancel(ledger, turn)
    for session in {turn.session for turn in turns}:
        advance(ledger, session)


def cancel(ledger: Ledger, turn: Turn) -> None:
    """End a turn that no agent has seen."""
    turn.state, turn.result = "ended", Ended(turn=turn.id, outcome="cancelled")
    turn.started_at, turn.ended_at = 0, ledger.now
    status.post(ledger, turn)


def held(ledger: Ledger, event: Held) -> None:
    turn = ledger.turns[event.turn]
    if turn.state != "running":
        return
    turn.state, turn.reason = "held", event.reason
    if turn.stopping:
        stop(ledger, [turn])
    elif event.epoch != ledger.gate.epoch:
        _offer_again(ledger, turn)
    else:
        status.post(ledger, turn)


def offer_held(ledger: Ledger) -> None:
    for turn in ledger.unfinished():
        if turn.state == "held":
            _offer_again(ledger, turn)


def _offer_again(ledger: Ledger, turn: Turn) -> None:
    _start(ledger, turn, ledger.sessions[turn.session])
    advance(ledger, turn.session)
