"""The stored tokens' fingerprints, for those who must recognise a token and may not hold one."""

import msgspec

from farhand_bus.home import Home
from farhand_schemas.tokens import MARKER, Fingerprint, StoredToken


def read(home: Home) -> list[Fingerprint]:
    found = []
    for path in home.tokens.glob("*.json"):
        try:
            found.append(msgspec.json.decode(path.read_bytes(), type=StoredToken).fingerprint)
        except (FileNotFoundError, ValueError):
            continue  # its connector says what is wrong with it
    return found


def masked(text: str, tokens: list[Fingerprint]) -> str:
    for secret in {text[start:end] for token in tokens for start, end in token.places(text)}:
        text = text.replace(secret, MARKER)
    return text
