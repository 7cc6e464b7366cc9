"""Parses a script, and refuses it wherever the parser is known to read it differently from a shell."""

import re
from functools import cache
from typing import TYPE_CHECKING

from farhand.bridge.risk.words import text_of

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_BLANK = re.compile(rb"(?:[ \t\n]|\\\n)*")
_ESCAPED = re.compile(rb"\\.", re.DOTALL)
_SUBSTITUTION = re.compile(rb"`|\$[(\[]|\$\{[\s|]")
_HOLDS_TEXT = ("string", "heredoc_body")
_LITERAL = ("raw_string", "ansi_c_string")


@cache
def _parser() -> "Parser":
    import tree_sitter_bash  # an idle bridge should not pay for it
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def parsed(script: str) -> "Node | None":
    if _CONTROL.search(script):
        return None
    source = script.encode() + b"\n"
    root = _parser().parse(source).root_node
    return root if not root.has_error and _is_faithful(root, source) else None


def has_quoted_delimiter(heredoc: "Node") -> bool:
    return any(child.type == "heredoc_start" and re.search("['\"\\\\]", text_of(child)) for child in heredoc.children)


def _is_faithful(root: "Node", source: bytes) -> bool:
    if not _BLANK.fullmatch(source, 0, root.start_byte) or not _BLANK.fullmatch(source, root.end_byte):
        return False
    nodes = [root]
    while nodes:
        node = nodes.pop()
        kind, children = node.type, node.children
        if kind == "heredoc_redirect":
            if not _ends_where_a_shell_would(node, source):
                return False
            if has_quoted_delimiter(node):
                children = [child for child in children if child.type != "heredoc_body"]
        elif kind == "comment":
            before = source[max(0, node.start_byte - 2) : node.start_byte]
            if before[-1:] not in b" \t\n;&|(" or before.startswith(b"\\"):
                return False
        elif kind in _HOLDS_TEXT:
            children = [child for child in children if child.child_count]
            if any(_hides_substitution(gap) for gap in _gaps(node, children, source)):
                return False
        elif children:
            gaps = _gaps(node, children, source)
            if not all(_BLANK.fullmatch(gap) for gap in gaps):
                return False
            if kind in ("command", "file_redirect") and any(b"\n" in gap.replace(b"\\\n", b"") for gap in gaps):
                return False
        elif node.is_named and kind not in _LITERAL and node is not root:
            text = source[node.start_byte : node.end_byte]
            if _hides_substitution(text) or (kind == "word" and b"\n" in text.replace(b"\\\n", b"")):
                return False
        nodes += children
    return True


def _gaps(node: "Node", children: "list[Node]", source: bytes) -> list[bytes]:
    starts = [node.start_byte, *(child.end_byte for child in children)]
    ends = [*(child.start_byte for child in children), node.end_byte]
    return [source[start:end] for start, end in zip(starts, ends, strict=True)]


def _hides_substitution(text: bytes) -> bool:
    return _SUBSTITUTION.search(_ESCAPED.sub(b"_", text.replace(b"$\\\n", b"$"))) is not None


def _ends_where_a_shell_would(heredoc: "Node", source: bytes) -> bool:
    """The parser also takes an indented delimiter, or a line that only begins with it, for the end."""
    parts = {child.type: child for child in heredoc.children}
    if "heredoc_end" not in parts:
        return False
    delimiter = re.sub(rb"['\"\\]", b"", parts["heredoc_start"].text or b"")
    end = source.find(b"\n", parts["heredoc_end"].end_byte)
    lines = source[heredoc.start_byte : end].split(b"\n")[1:]
    if "<<-" in parts:
        lines = [line.lstrip(b"\t") for line in lines]
    if not has_quoted_delimiter(heredoc):
        lines = b"\n".join(lines).replace(b"\\\n", b"").split(b"\n")
    return delimiter in lines and lines.index(delimiter) == len(lines) - 1
