"""A view as the requests that carry it."""

from msgspec.structs import replace

from farhand.connectors.kit.platform import Limits, Part
from farhand.connectors.kit.splitting import split
from farhand_schemas.outbound import Cleared, File, RichText

REPEAT_LABEL = "(possible repeat)"
_PREFIX = f"{REPEAT_LABEL}\n"


class Pieces:
    def __init__(self, cleared: Cleared, limits: Limits) -> None:
        room = replace(limits, text_units=limits.text_units - len(_PREFIX), text_bytes=limits.text_bytes - len(_PREFIX))
        bodies = [body for body in split(cleared.body, room) if body.text.strip()]  # no app takes a blank message
        if cleared.buttons and not bodies:
            bodies = [RichText("…")]
        parts = [Part(body) for body in bodies[:-1]] + [Part(body, cleared.buttons) for body in bodies[-1:]]
        files_first = cleared.route.files_first
        self.all: list[Part | File] = [*cleared.files, *parts] if files_first else [*parts, *cleared.files]
        first = len(cleared.files) if files_first else 0
        self.text = range(first, first + len(parts))
        """Where the parts of the text are in `all`."""
        self.has_buttons = bool(cleared.buttons)

    def replacing(self, posted_parts: int) -> int:
        """The piece that edits the last part of an earlier version. Any parts after it are posted."""
        return self.text.start + min(posted_parts, len(self.text)) - 1


def unstyled(part: Part) -> Part:
    return replace(part, body=RichText(part.body.text))


def as_repeat(part: Part) -> Part:
    spans = [replace(span, start=span.start + len(_PREFIX), end=span.end + len(_PREFIX)) for span in part.body.spans]
    return replace(part, body=RichText(_PREFIX + part.body.text, spans))
