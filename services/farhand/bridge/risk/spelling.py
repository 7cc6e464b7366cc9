"""Shows on a card the characters that a screen would hide."""

import re

_UNUSUAL = re.compile(r"[^\t\n -~]")
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
"""Unicode calls these printable, yet they draw nothing."""


def spelled_out(text: str) -> str:
    """With ⟨U+202E⟩ and the like for each control, bidi or invisible character, and each space but the plain one."""
    return _UNUSUAL.sub(_spelled, text)


def _spelled(match: re.Match[str]) -> str:
    char = match[0]
    return char if char.isprintable() and not _BLANK.match(char) else f"⟨U+{ord(char):04X}⟩"
