"""How a turn's end reads."""

from farhand.bridge.core.records import Session, Turn
from farhand.bridge.core.words import count, dotted, duration, header
from farhand_bus import files
from farhand_bus.home import Home
from farhand_schemas.apps import App, app_named, utf16_length
from farhand_schemas.outbound import Block, Button, File, View
from farhand_schemas.runs import Cause, Ended, Failure, LongText

MOST_PARTS = 3
"""An answer that needs more messages than this comes as its beginning and a file."""

FAILURES: dict[Cause, tuple[str, str]] = {
    "not_installed": ("the agent is not ready", "On the computer, run: farhand harness list"),
    "not_signed_in": ("not signed in", "Sign in on the computer, then tap Retry."),
    "model_unreachable": ("model not reachable", "Check that it is running and online, then tap Retry."),
    "model_unusable": ("the model cannot be used", "Choose another on the computer; farhand doctor says more."),
    "usage_limit": ("usage limit reached", "Tap Retry once it has reset."),
    "mode_refused": ("the agent cannot hold this mode", "Nothing was sent to it. Choose another with /mode."),
    "not_local": ("the model is not on this computer", "A vaulted project takes only a local model."),
    "folder_missing": ("the project is gone", "Choose another with /projects."),
    "not_fetched": ("a file could not be fetched", "Nothing was run. Tap Retry, or send it again."),
    "agent_died": ("the agent quit", "It may have done part of the work. Retry sends the message again."),
    "interrupted": (
        "interrupted by a restart",
        "It was not run again, and may have done part of the work. Retry sends the message again.",
    ),
    "stalled": ("the agent went silent", "It may have done part of the work. Retry sends the message again."),
    "refused": ("the model declined", "Try putting it another way."),
    "agent_error": ("the agent reported an error", "Tap Retry, or start afresh with /new."),
}


def _file(home: Home, name: str, text: LongText) -> File:
    return File(name, text.ref or files.put(home, text.head))


def _failure(failure: Failure, app: App) -> list[Block]:
    title, step = FAILURES[failure.cause]
    resets = f"It resets {failure.resets.rstrip('.')}." if failure.resets else ""
    detail = [Block(failure.detail, limit=600, tight=True)] if failure.detail else []
    return [
        Block(f"Stopped: {title}", "title"),
        *detail,
        Block(f"{resets} {app.spelled(step, in_thread=True)}".strip(), limit=400, tight=True),
    ]


def view(home: Home, session: Session, turn: Turn, ended: Ended) -> View:
    blocks, attached, notes = [header(session, turn.mode)], [], []
    buttons = [Button("Retry", f"retry:{turn.id}")]
    app = app_named(turn.speaker.chat.app)
    written, limit = bool(ended.text.head.strip()), app.text_limit
    if ended.failure:
        blocks += _failure(ended.failure, app)
        if written:
            attached, notes = [_file(home, "partial-answer.md", ended.text)], ["Partial answer attached"]
    elif ended.outcome == "cancelled" and (turn.stopping or not written):
        blocks.append(Block("Stopped.", "title"))
    elif ended.text.ref or utf16_length(ended.text.head) > MOST_PARTS * limit * 0.9:
        blocks.append(Block(ended.text.head, "markdown", limit=limit - 600))
        attached, notes = [_file(home, "answer.md", ended.text)], ["Full answer attached"]
    else:
        blocks.append(Block(ended.text.head, "markdown") if written else Block("The agent finished without a word."))
    if ended.outcome == "answered" and turn.mode == "plan":
        buttons.insert(0, Button("Go ahead in Ask mode", f"proceed:{turn.id}", "good"))
    blocks += [Block(remark, "note", limit=300) for remark in ended.remarks]
    changed = count(len(ended.changed), "file") + " edited" if ended.changed else ""
    tools = count(ended.figures.tools, "tool") if ended.figures.tools else ""
    blocks.append(Block(dotted(changed, tools, duration(turn.ended_at - turn.started_at), *notes), "note"))
    return View(blocks, [buttons], attached)
