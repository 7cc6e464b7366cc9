"""Printing and asking. Text from people and models is printed as text, never as terminal control."""

import re
import sys
import time
from collections.abc import Iterable, Sequence

import msgspec

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def safe(text: object) -> str:
    return _CONTROL.sub("\ufffd", str(text))


def say(text: object = "") -> None:
    print(safe(text), flush=True)


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode(), flush=True)


def when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(moment))


def table(heads: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "") -> None:
    lines = [[" ".join(safe("" if cell is None else cell).split()) for cell in row] for row in rows]
    if not lines:
        return say(empty)
    widths = [max(map(len, column)) for column in zip(heads, *lines, strict=True)]
    for line in (heads, *lines):
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def read_line() -> str | None:
    """None at the end of input. It reads no further than the line, so that the next reader gets the rest."""
    with open(0, "rb", buffering=0, closefd=False) as stdin:
        line = stdin.readline()
    return line.decode(errors="replace").rstrip("\r\n") if line else None


def ask(question: str, *, secret: bool = False) -> str:
    """The end of input is an empty answer. At a terminal, a paste of several lines is one answer."""
    if not at_terminal():
        say(question)
        return (read_line() or "").strip()
    from prompt_toolkit import prompt

    try:
        return prompt(f"{safe(question)} ", is_password=secret).strip()
    except EOFError:
        return ""


def agrees(question: str) -> bool:
    return ask(f"{question} [y/N]").casefold() in ("y", "yes")
