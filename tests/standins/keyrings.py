"""Keyring backends, chosen with PYTHON_KEYRING_BACKEND or `keyring.set_keyring`."""

import threading

from keyring import backend, errors


class Working(backend.KeyringBackend):
    priority = 0  # never picked by itself

    def __init__(self):
        super().__init__()
        self.passwords = {}

    def get_password(self, service, username):
        return self.passwords.get((service, username))

    def set_password(self, service, username, password):
        self.passwords[service, username] = password


class Locked(Working):
    def get_password(self, service, username):
        raise errors.KeyringLocked("Failed to unlock the collection!")


class Hanging(Working):
    def get_password(self, service, username):
        threading.Event().wait()


class Forgetful(Working):
    def set_password(self, service, username, password):
        pass
