"""Parses a script, and refuses it wherever the parser is known to read it differently from a shell."""

import re
from functools import cache
from typing import TYPE_CHECKING

from farhand.bridge.risk.words import text_of

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_LONGEST = 100_000
_MOST_NODES = 20_000
_MOST_PIPES = 1_500
"""On broken pipelines and here-documents, the parser's time and memory grow with the square of their number."""
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_BLANK = re.compile(rb"(?:[ \t\n]|\\\n)*")
_ESCAPED = re.compile(rb"\\.", re.DOTALL)
_SUBSTITUTION = re.compile(rb"`|\$[(\[]|\$\{[\s|]")
_LONE_DASH = re.compile(rb" -(?= +[<>])")
_C_STRING = re.compile(rb"\$'(?:[^'\\]|\\.)*+'", re.DOTALL)
_HOLDS_TEXT = ("string", "heredoc_body")
_ENDS_WORD = re.compile(rb"[\s;&|<>'\"]")
_ONE_WORD = ("variable_assignment", "concatenation", "simple_expansion", "translated_string")
_ONE_LINE = ("command", "file_redirect", "herestring_redirect", "declaration_command", "unset_command")


class TooBig(Exception):
    pass


@cache
def _parser() -> "Parser":
    import tree_sitter_bash  # an idle bridge should not pay for it
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def parsed(script: str) -> "Node | None":
    if len(script) > _LONGEST or script.count("|") + script.count("<<") > _MOST_PIPES:
        raise TooBig
    if _CONTROL.search(script):
        return None
    # The parser loses the dash of `git commit -F - <<END`. Escaped, it is the same word to a shell.
    source = _LONE_DASH.sub(rb" \\-", script.encode()) + b"\n"
    root = _parser().parse(source).root_node
    if root.descendant_count > _MOST_NODES:
        raise TooBig
    return root if not root.has_error and _is_faithful(root, source) else None


def has_quoted_delimiter(heredoc: "Node") -> bool:
    return any(child.type == "heredoc_start" and re.search("['\"\\\\]", text_of(child)) for child in heredoc.children)


def _is_faithful(root: "Node", source: bytes) -> bool:
    nodes = [(root, root.type)]
    for node, parent in nodes:
        children = node.children
        if node.type == "heredoc_redirect" and has_quoted_delimiter(node):
            nodes += ((child, node.type) for child in children if child.type != "heredoc_body")
        elif node.type in _HOLDS_TEXT:
            children = [child for child in children if child.child_count]
            nodes += ((child, node.type) for child in children)
        else:
            nodes += ((child, parent if node.type == "concatenation" else node.type) for child in children)
        if not _reads_as_a_shell_would(node, parent, _gaps(node, children, source), source):
            return False
    return _BLANK.fullmatch(source[: root.start_byte] + source[root.end_byte :]) is not None


def _reads_as_a_shell_would(node: "Node", parent: str, gaps: list[bytes], source: bytes) -> bool:
    """`gaps` is the node's text that belongs to none of its children."""
    kind = node.type
    if kind == "ansi_c_string":
        return _C_STRING.fullmatch(gaps[0]) is not None
    if kind == "comment":
        before = source[max(0, node.start_byte - 2) : node.start_byte]
        return before[-1:] in b" \t\n;&|(" and not before.startswith(b"\\")
    if kind in _HOLDS_TEXT:
        return not any(map(_hides_substitution, gaps))
    if kind in ("raw_string", "program") and not node.child_count:
        return True
    if not node.is_named:
        return kind != "``" and (gaps[0].isspace() or b"\n" not in gaps[0])
    if not node.child_count:
        free_text = parent in ("expansion", "heredoc_redirect") or (parent, kind) == ("binary_expression", "regex")
        return not _hides_substitution(gaps[0]) and (free_text or not _ENDS_WORD.search(_ESCAPED.sub(b"_", gaps[0])))
    if kind in _ONE_WORD and parent in _HOLDS_TEXT:
        return True
    if kind == "heredoc_redirect" and not _ends_where_a_shell_would(node, source):
        return False
    if kind == "test_command" and node.children[0].type == "[" and _has_operator(node):
        return False
    between = b"".join(gaps).replace(b"\\\n", b"")
    return not between.strip(b"" if kind in _ONE_WORD else b" \t" if kind in _ONE_LINE else b" \t\n")


def _has_operator(test: "Node") -> bool:
    """`[` is a plain command, so in `[ a > b ]` a shell sees a redirection."""
    nodes = list(test.children)
    for node in nodes:
        if node.type.endswith("_expression"):
            nodes += node.children
    return b"\n" in (test.text or b"") or any(re.search("[<>|&;]|regex|extglob", node.type) for node in nodes)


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
