"""Commands and buttons, by subject. Importing this package declares them, in the order that help lists them."""

from farhand.bridge.features import sessions, turns, modes, needs, guide  # noqa: I001

__all__ = ["guide", "modes", "needs", "sessions", "turns"]
