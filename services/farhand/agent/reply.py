"""Sorting a model's streamed text into answer, thinking and tool calls, where the server has not done so."""

import re
from collections.abc import Container

import msgspec

from farhand.agent.messages import Call, Json, Text

_THINK, _END_THINK = "<think>", "</think>"
_CALL_OPENINGS = ("<tool_call>", '{"name"', '```json{"name"')


class _WrittenCall(msgspec.Struct):
    name: str
    arguments: Json | None = None
    parameters: Json | None = None


class Sorter:
    """Only a reply's opening is special, so an answer that mentions these tags streams through untouched."""

    def __init__(self) -> None:
        self._held = ""
        self._thinking = self._answering = False

    def feed(self, text: str) -> list[Text]:
        if self._answering:
            return [Text(text)]
        self._held += text
        if self._thinking:
            thought, ended, rest = self._held.partition(_END_THINK)
            if ended:
                self._held, self._thinking = "", False
                return [Text(thought, thinking=True), *self.feed(rest)]
            thought, self._held = thought[: -len(_END_THINK)], thought[-len(_END_THINK) :]
            return [Text(thought, thinking=True)]
        if self._held.lstrip().startswith(_THINK):
            rest, self._held, self._thinking = self._held.lstrip().removeprefix(_THINK), "", True
            return self.feed(rest)
        opening = "".join(self._held.lstrip()[:80].split())
        if _THINK.startswith(opening) or any(opening[: len(each)] == each[: len(opening)] for each in _CALL_OPENINGS):
            return []
        answer, self._held, self._answering = self._held.lstrip("\r\n"), "", True
        return [Text(answer)]

    def finish(self, tools: Container[str]) -> Text | Call:
        """What was held back. Many small models write a call as their whole answer."""
        held = self._held.strip()
        if not held or self._thinking:
            return Text(self._held.rstrip(), thinking=self._thinking)
        body = re.sub(r"\A(<tool_call>|```json)|(</tool_call>|```)\Z", "", held)
        try:
            written = msgspec.json.decode(body, type=_WrittenCall)
        except msgspec.DecodeError:
            name = re.match(r'\s*\{\s*"name"\s*:\s*"(\w+)"', body)
            return Call("", name[1], body) if name and name[1] in tools else Text(held)
        arguments = written.parameters if written.arguments is None else written.arguments
        if held.startswith("<tool_call>") or (written.name in tools and arguments is not None):
            return Call("", written.name, msgspec.json.encode(arguments or {}).decode())
        return Text(held)
