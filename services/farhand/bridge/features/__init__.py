"""Commands and buttons, by subject. Importing this package declares them, in the order that help lists them."""

from farhand.bridge.features import sessions, turns, modes, needs, preferences, guide, dashboard  # noqa: I001

__all__ = ["dashboard", "guide", "modes", "needs", "preferences", "sessions", "turns"]
