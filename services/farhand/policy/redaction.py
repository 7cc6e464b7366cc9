"""Finds credentials in text, and masks them."""

import re
from collections.abc import Sequence
from hashlib import sha256

from farhand_schemas.tokens import Fingerprint

MARKER = "[REDACTED]"
_KEYS = re.compile(r"\b(?:sk-|gh[pousr]_|github_pat_|xox[a-z]-|xapp-|AKIA|AIza|\d{6,12}:AA)[\w-]{16,}", re.ASCII)


class Redactor:
    def __init__(self, fingerprints: Sequence[Fingerprint]) -> None:
        self._fingerprints = tuple(fingerprints)

    def find(self, text: str) -> list[tuple[int, int]]:
        found = [match.span() for match in _KEYS.finditer(text)]
        for known in self._fingerprints:
            for match in re.finditer(f"(?={re.escape(known.anchor)})", text):
                start, end = match.start(), match.start() + known.length
                if sha256(text[start:end].encode()).hexdigest() == known.digest:
                    found.append((start, end))
        merged: list[tuple[int, int]] = []
        for start, end in sorted(found):
            if merged and start <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
            else:
                merged.append((start, end))
        return merged

    def redact(self, text: str) -> str:
        for start, end in reversed(self.find(text)):
            text = text[:start] + MARKER + text[end:]
        return text
