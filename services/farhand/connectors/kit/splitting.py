"""Cutting a long text into messages that rejoin to exactly the same characters, in the same styles."""

from collections.abc import Callable, Iterator
from itertools import takewhile

from farhand.connectors.kit.platform import Limits
from farhand_schemas.apps import utf16_length, utf16_prefix
from farhand_schemas.outbound import RichText, Span

_BREAKS = ("\n\n", "\n", ". ", "。", " ")
"""Places to cut after, best first."""


def split(body: RichText, limits: Limits, fits: Callable[[RichText], bool] = lambda _: True) -> Iterator[RichText]:
    """`fits` knows what an app's markup adds."""
    text, start, taken = body.text, 0, 0
    spans = sorted((span for span in body.spans if span.start < span.end), key=lambda span: (span.start, -span.end))
    carried: list[Span] = []
    while start < len(text):
        end = start + _fitting(text[start : start + limits.text_units], limits)
        near = carried + spans[taken : taken + limits.spans + 1]
        if len(near) > limits.spans and near[limits.spans].start > start:
            end = min(end, near[limits.spans].start)
        while True:
            if end < len(text):
                end = _cut(text, start, end, near)
            inside = list(takewhile(lambda span: span.start < end, near))  # noqa: B023 - used at once
            own = [Span(s.style, max(s.start, start) - start, min(s.end, end) - start, s.language) for s in inside]
            part = RichText(text[start:end], own[: limits.spans])
            if end - start == 1 or fits(part):
                break
            end = start + max(1, (end - start) * 7 // 8)
        yield part
        taken += len(inside) - len(carried)
        carried, start = [span for span in inside if span.end > end], end


def _fitting(text: str, limits: Limits) -> int:
    """How many of its first characters fit in a message."""
    if utf16_length(text) > limits.text_units:
        text = utf16_prefix(text, limits.text_units)
    return max(1, len(text.encode()[: limits.text_bytes].decode(errors="ignore")))


def _cut(text: str, start: int, end: int, spans: list[Span]) -> int:
    """The best place at or before `end`. It is always past `start`, so splitting ends."""
    half = start + (end - start) // 2
    for span in spans:
        if span.style == "pre" and half < span.start <= end < span.end and text[span.start - 1] == "\n":
            return span.start  # a code block reads best whole
    for mark in _BREAKS:
        if (found := text.rfind(mark, half, end)) >= 0:
            end = found + len(mark)
            break
    around = text[end - 1 : end + 1]
    if around[0] == "\n" or (around.isascii() and around != "\r\n"):
        return end
    from wcwidth import iter_graphemes  # its tables are large, and few cuts need them

    *_, last = iter_graphemes(text[start : end + 1])
    whole = end + 1 - len(last)
    return whole if whole > start else end  # one cluster that outgrows a message has to be cut
