"""Turns a view's blocks into exactly what the reader will see."""

from collections.abc import Sequence
from typing import Literal

from farhand.policy.redaction import Redactor
from farhand_schemas.apps import utf16_length
from farhand_schemas.outbound import Block, RichText, Span

_STYLES: dict[str, Literal["bold", "italic", "pre", "folded"]] = {
    "title": "bold",
    "note": "italic",
    "code": "pre",
    "folded": "folded",
}


def render(blocks: Sequence[Block], redact: Redactor | None) -> RichText:
    whole, spans = "", []
    for block in blocks:
        text = redact.redact(block.text) if redact else block.text
        if block.limit and utf16_length(text) > block.limit:
            text = text.encode("utf-16-le")[: 2 * (block.limit - 1)].decode("utf-16-le", "ignore") + "…"
        if not text:
            continue
        if whole:
            whole += "\n" if block.tight else "\n\n"
        if style := _STYLES.get(block.style):
            spans.append(Span(style, len(whole), len(whole) + len(text), block.language))
        whole += text
    return RichText(whole, spans)
