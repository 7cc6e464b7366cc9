"""Needs: each is decided once, by its person or the desk, for exactly the action shown. Time decides nothing."""

from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from farhand.bridge import risk as risks
from farhand.bridge.core import cards, status
from farhand.bridge.core.ledger import Ledger
from farhand.bridge.core.records import Need, Session, Speaker, Turn
from farhand_bus import files
from farhand_schemas.ids import new_id
from farhand_schemas.inbound import Message
from farhand_schemas.outbound import Block, View
from farhand_schemas.runs import Action, Answer, Asked, Decision, Plan, Questions, Unapplied

YES = frozenset({"yes", "y", "approve", "allow", "ok", "okay"})
NO = frozenset({"no", "n", "deny", "reject", "cancel"})


def context(ledger: Ledger, need: Need) -> tuple[Turn, Session]:
    turn = ledger.turns[need.asked.turn]
    return turn, ledger.sessions[turn.session]


def _reaches_vault(ledger: Ledger, need: Need, session: Session) -> bool:
    action, vaults = need.asked.subject, [*map(Path, ledger.gate.vaults)]
    if not vaults or not isinstance(action, Action) or ledger.gate.is_vaulted(session.folder):
        return False
    return risks.assess(action, files.unpack(ledger.home, action.detail), Path(session.folder), vaults).desk_only


def asked(ledger: Ledger, event: Asked) -> None:
    need = Need(id=new_id(), request=event.request, asked=event, risk=None, created_at=ledger.now)
    turn, session = context(ledger, need)
    if turn.stopping or turn.state == "ended":
        return
    if isinstance(action := event.subject, Action):
        facts = action, files.unpack(ledger.home, action.detail), Path(session.folder)
        risk = need.risk = risks.assess(*facts, ledger.home.protected)
        need.reaches_vault = _reaches_vault(ledger, need, session)
        if turn.mode == "plan" and risk.level != "read":
            return _settle(ledger, need, turn.speaker, allow=False, rule="Plan mode")
        # What a person allowed in advance. A lockdown puts their account in doubt, and this with it.
        always_asks = risk.level == "destructive" or risk.desk_only or risk.sudo or need.reaches_vault
        if not always_asks and not ledger.gate.locks_out(turn.speaker.account):
            if turn.mode == session.mode == "act" and (turn.speaker.at_desk or ledger.settings.chat.allow_act):
                return _settle(ledger, need, turn.speaker, allow=True, rule="Act mode")
            if session.grants and risks.covers(session.grants, *facts, ledger.home.protected):
                return _settle(ledger, need, turn.speaker, allow=True, rule="a grant for the session")
    post(ledger, need)
    status.update(ledger, turn)


def _show(ledger: Ledger, need: Need, view: View | None = None, **how: Any) -> None:
    turn, session = context(ledger, need)
    need.revision += 1
    ledger.needs.put(need)
    slot = f"card-{need.id}-{need.posts}"
    ledger.show(
        turn.speaker,
        view or cards.view(ledger, need, turn, session),
        [session.folder],
        id=f"{slot}-{need.revision}",
        origin=turn.origin,
        slot=slot,
        revision=need.revision,
        **how,
    )


def post(ledger: Ledger, need: Need) -> None:
    """Post its card as a new message. An earlier card is left as a pointer to this one."""
    turn, session = context(ledger, need)
    if need.posts and not turn.speaker.at_desk:
        _show(ledger, need, View([Block("Posted again below.")]), edit_only=True)
    if not need.file and cards.overflows(need, session, turn.speaker):
        need.file = files.put(ledger.home, cards.whole(ledger, need, session))
    need.posts, need.posted_epoch = need.posts + 1, ledger.gate.epoch
    need.shown_at, need.unseen, need.confirm_by = 0, False, None
    view = replace(cards.view(ledger, need, turn, session), files=cards.attachment(need, turn.speaker))
    _show(ledger, need, view, files_first=True)


def redraw(ledger: Ledger, need: Need, *, tapped: bool = False) -> None:
    """Store the need, and make its card say how things stand."""
    if not need.posts:
        return ledger.needs.put(need)
    # A card that closes before it has gone out need not go at all, unless the chat has seen a sign of it.
    needless = need.unseen if need.state == "open" else need.posts == 1 and not tapped
    _show(ledger, need, edit_only=needless, priority="control" if need.state in ("denied", "stopped") else "normal")


def _settle(ledger: Ledger, need: Need, by: Speaker, *, allow: bool, rule: str = "") -> None:
    turn, session = context(ledger, need)
    need.state, need.decided_by, need.decided_at = "allowed" if allow else "denied", by.account.app, ledger.now
    event = need.asked
    decision = Decision(
        incarnation=event.incarnation,
        request=event.request,
        digest=event.digest,
        account=by.account,
        allow=allow,
        answers=need.answers,
    )
    ledger.tx.emit(decision, note=f"{need.state} by {rule or by.account.app}")
    ledger.tx.clear_timer("confirm", need.id)
    redraw(ledger, need)
    what = event.subject.detail.head if isinstance(event.subject, Action) and event.subject.kind == "command" else ""
    ledger.log(need.state, f"{need.state.title()} by {rule or by.account.key}: {cards.title(need, session)} {what}")
    if allow and isinstance(event.subject, Plan) and turn.mode == "plan":
        turn.mode = session.mode = "ask"
        ledger.sessions.put(session)
    if allow and isinstance(event.subject, Action) and need.risk and need.risk.level != "read":
        turn.commands += event.subject.kind in ("command", "tool")
    ledger.turns.put(turn)
    if need.posts:
        status.resume(ledger, turn)


def _may_allow(ledger: Ledger, need: Need, by: Speaker) -> bool:
    _, session = context(ledger, need)
    need.reaches_vault = _reaches_vault(ledger, need, session)
    barred = (
        cards.desk_reason(ledger, need, by) or ledger.gate.locks_out(by.account) or ledger.hides(session.folder, by)
    )
    return need.state == "open" and not barred


def find(ledger: Ledger, id: str, by: Speaker) -> Need | None:
    """The need with this id, if it is this person's."""
    need = ledger.needs.get(id)
    return need if need and context(ledger, need)[0].speaker.person == by.person else None


def deny(ledger: Ledger, need: Need, by: Speaker) -> None:
    if need.state == "open":
        _settle(ledger, need, by, allow=False)
    else:
        redraw(ledger, need, tapped=True)


def allow(ledger: Ledger, need: Need, by: Speaker, *, grant: bool = False, confirmed: bool = False) -> None:
    """For a destructive action that is not `confirmed`, this only offers Confirm."""
    if not _may_allow(ledger, need, by) or isinstance(need.asked.subject, Questions):
        return redraw(ledger, need, tapped=True)
    if need.risk and need.risk.level == "destructive" and not confirmed:
        if not need.confirm_by:
            need.confirm_by = ledger.now + ledger.settings.limits.confirm_seconds
            ledger.tx.set_timer("confirm", need.id, need.confirm_by)
        return redraw(ledger, need)
    if grant and need.risk and need.risk.grant:
        _, session = context(ledger, need)
        session.grants, need.granted = sorted({*session.grants, need.risk.grant}), True
        ledger.sessions.put(session)
        ledger.log("grant", f"{by.account.key} allowed for the session: {cards.grant_words(need.risk.grant)}")
    _settle(ledger, need, by, allow=True)


def confirm(ledger: Ledger, need: Need, by: Speaker, tapped_at: float) -> None:
    if need.confirm_by and tapped_at <= need.confirm_by:
        allow(ledger, need, by, confirmed=True)
    else:
        confirm_lapsed(ledger, need.id)


def confirm_lapsed(ledger: Ledger, id: str) -> None:
    need = ledger.needs[id]
    need.confirm_by = None
    redraw(ledger, need)


def answer(ledger: Ledger, need: Need, by: Speaker, given: Answer) -> None:
    """Answer the question that its card now shows."""
    assert isinstance(need.asked.subject, Questions)
    if _may_allow(ledger, need, by):
        need.answers, need.ticked = [*need.answers, given], []
        if len(need.answers) == len(need.asked.subject.questions):
            return _settle(ledger, need, by, allow=True)
    redraw(ledger, need)


def choose(ledger: Ledger, need: Need, by: Speaker, step: str, choice: str) -> None:
    subject = need.asked.subject
    if need.state == "open" and isinstance(subject, Questions) and step == str(len(need.answers)):
        question = subject.questions[len(need.answers)]
        if choice == "done" and need.ticked:
            return answer(ledger, need, by, Answer(need.ticked))
        if choice.isdecimal() and int(choice) < len(question.choices):
            if not question.multiple:
                return answer(ledger, need, by, Answer([int(choice)]))
            need.ticked = sorted({*need.ticked} ^ {int(choice)})
    redraw(ledger, need)


def typed_answer(need: Need, text: str) -> Answer | None:
    """What `text` means as an answer to the question that a card now shows."""
    if not isinstance(need.asked.subject, Questions):
        return None
    question = need.asked.subject.questions[len(need.answers)]
    chosen = [n for n, choice in enumerate(question.choices) if choice.casefold() == text.strip().casefold()]
    return Answer(chosen[:1]) if chosen else Answer(text=text) if question.free_text else None


def typed(ledger: Ledger, by: Speaker, message: Message) -> bool:
    """Apply typed text to the chat's open card. False if the text is no answer, and should wait as a message."""
    # Text is an answer only to a card above it. A late message can be below one, and is dated to the second.
    text, sent_at = message.text, message.seen_at - message.age
    shown = [
        need
        for need in ledger.open_needs()
        if 0 < need.shown_at < message.position
        and need.created_at <= sent_at + 2
        and context(ledger, need)[0].speaker.chat == by.chat
    ]
    word = text.strip().rstrip(".!").casefold()
    if len(shown) > 1 and word in YES | NO:
        ledger.show(by, "Several cards are open. Tap a button on the one you mean.")
    elif len(shown) != 1:
        return False
    elif given := typed_answer(need := shown[0], text):
        answer(ledger, need, by, given)
    elif word in NO:
        deny(ledger, need, by)
    elif word in YES:
        allow(ledger, need, by)
        if need.state == "open":
            waits = "Tap Confirm on the card to go ahead." if need.confirm_by else "Use the card's buttons."
            ledger.show(by, f"A typed yes is not enough for this one. {waits}")
    else:
        return False
    return True


def close(ledger: Ledger, turn: Turn, state: Literal["stopped", "expired"]) -> None:
    for need in ledger.open_needs(turn.id):
        need.state = state
        redraw(ledger, need)


def unapplied(ledger: Ledger, event: Unapplied) -> None:
    """The agent never got the decision, so the card must not claim that it did."""
    for need in ledger.needs.where("request = ? AND state IN ('open', 'allowed')", event.request):
        turn, session = context(ledger, need)
        if need.granted and need.risk:
            session.grants = [grant for grant in session.grants if grant != need.risk.grant]
            ledger.sessions.put(session)
        still_waits = event.reason == "blocked" and turn.state == "running" and not turn.stopping
        need.state = "open" if still_waits else "expired"
        need.confirm_by, need.granted, need.answers = None, False, []
        (post if still_waits and not need.posts else redraw)(ledger, need)
        status.resume(ledger, turn)


def review(ledger: Ledger) -> None:
    """The gate has moved. A card that waited through air-gap is posted again, so that the phone notifies again."""
    for need in ledger.open_needs():
        turn, session = context(ledger, need)
        reached, need.reaches_vault = need.reaches_vault, _reaches_vault(ledger, need, session)
        reachable = ledger.gate.connects and not turn.speaker.at_desk and not ledger.hides(session.folder, turn.speaker)
        if reachable and (need.posted_epoch < ledger.gate.lifted_epoch or reached > need.reaches_vault):
            post(ledger, need)
        elif reached != need.reaches_vault:
            redraw(ledger, need)


def show_again(ledger: Ledger, speaker: Speaker) -> None:
    """For a chat that keeps no history."""
    for need in ledger.open_needs():
        if need.shown_at and context(ledger, need)[0].speaker.chat == speaker.chat:
            post(ledger, need)
