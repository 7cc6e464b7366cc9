"""Small phrases that several views share."""

import time

from farhand.bridge.core.records import Session
from farhand_schemas.outbound import Block
from farhand_schemas.runs import Figures, Mode


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(round(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes}m" if hours else f"{minutes}m {seconds}s" if minutes else f"{seconds}s"


def clock(when: float) -> str:
    return time.strftime("%H:%M", time.localtime(when))


def dotted(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def session_name(session: Session) -> str:
    return dotted(session.project or "Chat", session.title)


def _thousands(tokens: int) -> str:
    if tokens >= 1_000_000:
        return f"{tokens / 1e6:.2g}M"
    return f"{round(tokens / 1000)}k" if tokens >= 1000 else str(tokens)


def header(session: Session, mode: Mode | None = None, figures: Figures | None = None) -> Block:
    """Built from the session itself, never from what a model wrote."""
    figures = figures or session.figures
    context = (
        f"ctx {_thousands(figures.context_used)}/{_thousands(figures.context_size)}" if figures.context_size else ""
    )
    kind = "Code" if session.project else "Chat"
    text = dotted(
        kind,
        session.project,
        session.harness or figures.harness,
        figures.model,
        (mode or session.mode).title(),
        context,
    )
    return Block(text, "note", limit=200)
