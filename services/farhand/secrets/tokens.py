"""Saving and loading bot tokens, with AES-GCM."""

import os
import subprocess
import sys

import msgspec

from farhand.secrets import keys
from farhand_bus.disk import locked, write_flushed
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home
from farhand_schemas.tokens import Fingerprint, StoredToken

REFUSED = 3
"""How the child of `load_apart` exits when it has written an error in place of the token."""


def save(home: Home, name: str, token: str, *, bot: str, bot_id: str = "") -> StoredToken:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM  # most callers only ask whether a token exists

    with locked(home.state / "tokens.lock"):  # two first saves must not each make a key
        others = [stored(home, path.stem) for path in home.tokens.glob("*.json") if path != home.token(name)]
        place, key = keys.obtain(home, keyring_in_use=any(other and other.key_in == "keyring" for other in others))
        nonce = os.urandom(12)
        record = StoredToken(
            key_in=place,
            nonce=nonce,
            ciphertext=AESGCM(key).encrypt(nonce, token.encode(), name.encode()),
            fingerprint=Fingerprint.of(token),
            bot=bot,
            bot_id=bot_id,
        )
        write_flushed(home.token(name), msgspec.json.encode(record))
    return record


def load(home: Home, name: str) -> str:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    record = stored(home, name)
    if record is None:
        raise FarhandError(f"No {name} token is saved. Run `farhand token set {name}`.")
    key = keys.read(home, record.key_in)
    try:
        return AESGCM(key).decrypt(record.nonce, record.ciphertext, name.encode()).decode()
    except (InvalidTag, ValueError):
        raise FarhandError(f"The saved {name} token does not match its key. Run `farhand token set {name}`.") from None


def load_apart(home: Home, *names: str) -> list[str]:
    """`load` in a child, so that a long-lived process does not carry 10 MB of cryptography and keyring for one call."""
    reading, writing = os.pipe()  # not standard output, where a keyring backend may print
    with open(reading, "rb") as pipe:
        try:
            command = [sys.executable, "-P", "-m", "farhand.secrets", str(writing), str(home.root), *names]
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[writing])
        finally:
            os.close(writing)
        answer = pipe.read().decode()
    if child.wait() == REFUSED:
        raise FarhandError(answer)
    if child.returncode:
        raise ChildProcessError(f"reading the {names[0]} token ended with code {child.returncode}")
    return answer.split("\n")


def stored(home: Home, name: str) -> StoredToken | None:
    """What is known of a token without its key."""
    try:
        record = msgspec.json.decode(home.token(name).read_bytes(), type=StoredToken)
    except FileNotFoundError:
        return None
    except (OSError, ValueError):
        raise FarhandError(f"The saved {name} token is unreadable. Run `farhand token set {name}`.") from None
    if record.version != 1:
        raise FarhandError(f"The {name} token was saved by a newer Farhand. Upgrade Farhand to use it.")
    return record


def remove(home: Home, name: str) -> bool:
    """Whether there was one. The key stays, so this works with the keyring locked."""
    try:
        home.token(name).unlink()
    except FileNotFoundError:
        return False
    return True
