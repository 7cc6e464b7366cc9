"""The key that encrypts a home's tokens: in the OS keyring, or in an owner-only file where there is none."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Literal, TypeVar

from farhand_bus.disk import write_flushed
from farhand_bus.errors import FarhandError
from farhand_bus.home import Home

T = TypeVar("T")
Place = Literal["keyring", "file"]
KEY_BYTES = 32
WAIT_SECONDS = 15.0
_SERVICE = "farhand"


class NoKeyring(FarhandError):
    def __init__(self) -> None:
        super().__init__(
            "The token's key is in a keyring that this session cannot reach. "
            "Start Farhand from your desktop session, or save the token again from here with `farhand token set`."
        )


class KeyringLocked(FarhandError):
    def __init__(self) -> None:
        super().__init__("The keyring is locked. Unlock it and try again.")


class KeyringSilent(FarhandError):
    def __init__(self) -> None:
        super().__init__(
            f"The keyring did not answer within {WAIT_SECONDS:g} s. "
            "Look for its prompt on the computer's screen, then try again."
        )


class KeyringEmpty(FarhandError):
    def __init__(self) -> None:
        super().__init__(
            "The keyring does not show Farhand's key. Unlock it and try again. "
            "If it was reset, remove each token with `farhand token remove` and save it again."
        )


def file(home: Home) -> Path:
    return home.tokens / "key"


def read(home: Home, place: Place) -> bytes:
    if place == "file":
        try:
            return file(home).read_bytes()
        except OSError as error:
            problem = f"Cannot read the key in {file(home)} ({error.strerror})."
            raise FarhandError(f"{problem} Save the token again with `farhand token set`.") from None
    if key := _from_keyring(home):
        return key
    raise KeyringEmpty


def obtain(home: Home, *, keyring_in_use: bool) -> tuple[Place, bytes]:
    """The key for a new token, made if need be. A keyring key that other tokens depend on is never replaced."""
    try:
        key = _from_keyring(home)
    except NoKeyring:
        if not file(home).exists() or file(home).stat().st_size != KEY_BYTES:
            write_flushed(file(home), os.urandom(KEY_BYTES))
        return "file", read(home, "file")
    if key:
        return "keyring", key
    if keyring_in_use:
        raise KeyringEmpty
    import keyring

    _ask(lambda: keyring.set_password(_SERVICE, str(home.root), os.urandom(KEY_BYTES).hex()))
    return "keyring", read(home, "keyring")  # a store that accepts the key and forgets it must fail now


def _from_keyring(home: Home) -> bytes | None:
    import keyring  # slow and large, so a home whose key is in a file never pays for it
    from keyring.backends import null

    def get() -> bytes | None:
        if isinstance(keyring.get_keyring(), null.Keyring):  # switched off with `keyring --disable`
            raise keyring.errors.NoKeyringError
        found = keyring.get_password(_SERVICE, str(home.root))
        return bytes.fromhex(found) if found else None

    return _ask(get)


def _ask(call: Callable[[], T]) -> T:
    """Call the keyring from a daemon thread: it may wait for ever on a prompt that nobody sees."""
    from keyring import errors

    answer: Future[T] = Future()

    def work() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return answer.result(WAIT_SECONDS)
    except TimeoutError:
        raise KeyringSilent from None
    except errors.NoKeyringError:
        raise NoKeyring from None
    except errors.KeyringLocked:
        raise KeyringLocked from None
    except Exception as error:  # each backend raises its own kinds
        raise FarhandError(f"The keyring failed ({error}). Check that it is unlocked, and try again.") from None
