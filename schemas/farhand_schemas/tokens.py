"""How a bot token is stored."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Literal, Self

from msgspec import Struct

MARKER = "[REDACTED]"


class Fingerprint(Struct, frozen=True):
    """Enough to recognise a token in a text, so that redaction never has to hold one."""

    anchor: str
    """Its first characters, which are public: a bot's id, or a prefix."""
    length: int
    digest: str

    @classmethod
    def of(cls, token: str) -> Self:
        return cls(token[:4], len(token), sha256(token.encode()).hexdigest())

    def places(self, text: str) -> Iterator[tuple[int, int]]:
        start, tried = text.find(self.anchor), ""
        while start >= 0:
            candidate = text[start : start + self.length]
            if candidate != tried:
                if sha256(candidate.encode(errors="replace")).hexdigest() == self.digest:
                    yield start, start + self.length
                else:
                    tried = candidate
            start = text.find(self.anchor, start + 1)


class StoredToken(Struct, frozen=True, kw_only=True):
    version: int = 1
    key_in: Literal["keyring", "file"]
    nonce: bytes
    ciphertext: bytes
    fingerprint: Fingerprint
    bot: str
    """The bot's public user name."""
    bot_id: str = ""
    """Its public id, in the form that its connector chose."""
