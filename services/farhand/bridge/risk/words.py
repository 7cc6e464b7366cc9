"""The words that a shell would hand to a program, as far as they are known beforehand."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from farhand.bridge.risk.places import UNKNOWN

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_WORDS = 256
# Quoted braces, commas and tildes mean nothing, so they hide behind control characters until expansion is over.
_HIDE, _SHOW = str.maketrans("{},~", "\1\2\3\4"), str.maketrans("\1\2\3\4", "{},~")
_MAY_SPLIT = "\5"
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:\n|([$`"\\]))')
_C_ESCAPE = re.compile(r"\\(x[\da-fA-F]{1,2}|u[\da-fA-F]{1,4}|[0-7]{1,3}|.)", re.DOTALL)
_C_LETTERS = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"', "e": "\x1b", "r": "\r", "a": "\a"}
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}|\{(-?\d+|[A-Za-z])\.\.(-?\d+|[A-Za-z])(?:\.\.-?\d+)?\}")
_TILDE = re.compile(r"\A(\w+=)?(~[\w.+-]*)(?=/|\Z)")


def text_of(node: "Node") -> str:
    return (node.text or b"").decode()


def expanded(parts: Sequence["Node"], variables: Mapping[str, str]) -> list[str]:
    """The words that come of one word as it was written, which the parser may have given in several parts."""
    words, done = [_joined(parts, variables)], list[str]()
    while words:
        word = words.pop()
        if len(words) + len(done) > _MOST_WORDS:
            return [UNKNOWN]
        if braces := _BRACES.search(word):
            choices = braces[1].split(",") if braces[1] else _sequence(braces[2], braces[3])
            words += (word[: braces.start()] + choice + word[braces.end() :] for choice in reversed(choices))
            continue
        if tilde := _TILDE.match(word):
            word = (tilde[1] or "") + _home(tilde[2], variables) + word[tilde.end() :]
        done.append(word.replace(_MAY_SPLIT, UNKNOWN).translate(_SHOW))
        if _MAY_SPLIT in word:
            done.append(UNKNOWN)
    return done


def _sequence(first: str, last: str) -> list[str]:
    """Numbers cannot spell a name or an option, so the ends stand for them all. Letters can."""
    return [UNKNOWN] if first.isalpha() or last.isalpha() else [first, last]


def _home(tilde: str, variables: Mapping[str, str]) -> str:
    if tilde in ("~", "~+"):
        return variables.get("HOME" if tilde == "~" else "PWD", UNKNOWN)
    home = os.path.expanduser(tilde)
    return UNKNOWN if home == tilde else home


def _joined(parts: Sequence["Node"], variables: Mapping[str, str]) -> str:
    """A dollar that the parser left by itself is the mark of a translated string, or an expansion that it missed."""
    values = [_value(part, variables) for part in parts]
    for position, following in enumerate(parts[1:]):
        if parts[position].type == "$":
            values[position] = "" if following.type == "string" else _MAY_SPLIT
    return "".join(values)


def _value(node: "Node", variables: Mapping[str, str], *, quoted: bool = False) -> str:
    text = text_of(node)
    match node.type:
        case "concatenation" | "command_name" | "translated_string" | "variable_assignment":
            return _joined(node.children, variables)
        case "raw_string":
            return text[1:-1].translate(_HIDE)
        case "ansi_c_string":
            return _C_ESCAPE.sub(_c_character, text[2:-1]).translate(_HIDE)
        case "string":
            return _in_quotes(node, variables).translate(_HIDE)
        case "simple_expansion" | "expansion" | "command_substitution":
            name = _VARIABLE.fullmatch(text.strip())
            value = variables.get(name[1] or name[2]) if name else variables.get("PWD") if text == "$(pwd)" else None
            if value is None or not (quoted or value.split() == [value]):
                return UNKNOWN if quoted and "@" not in text[:64] else _MAY_SPLIT
            return text[: len(text) - len(text.lstrip())] + value.translate(_HIDE)
        case "arithmetic_expansion" | "array" | "subscript":
            return UNKNOWN
        case "process_substitution":
            return "/dev/fd/1" if text.startswith(">") else UNKNOWN
    return _ESCAPE.sub(lambda escape: escape[1].strip("\n").translate(_HIDE), text) if "\\" in text else text


def _in_quotes(node: "Node", variables: Mapping[str, str]) -> str:
    source, start, pieces = node.text or b"", 1, []
    for child in node.named_children:
        if child.type != "string_content":
            pieces.append(_unescaped(source[start : child.start_byte - node.start_byte]))
            pieces.append(_value(child, variables, quoted=True))
            start = child.end_byte - node.start_byte
    return "".join(pieces) + _unescaped(source[start:-1])


def _unescaped(content: bytes) -> str:
    return _ESCAPE_IN_QUOTES.sub(r"\1", content.decode())


def _c_character(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "01234567":
        number = int(code, 8) % 256
    elif len(code) > 1:
        number = int(code[1:], 16)
    else:
        return _C_LETTERS.get(code, UNKNOWN)
    return chr(number) if 8 < number < 127 else UNKNOWN
