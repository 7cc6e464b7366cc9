"""From an agent's form to questions, and from the answers back."""

import math
from typing import Any

from msgspec import Struct

from farhand_schemas.runs import Answer, Question, Questions

_OTHER = ("_custom", "__other", "_other", "_note")
"""A field named after a choice field, with one of these endings, is that question's free text."""


class Field(Struct, frozen=True):
    name: str
    type: str
    values: list[Any]
    other: str
    question: Question


class Form:
    def __init__(self, message: str, schema: dict[str, Any]) -> None:
        properties: dict[str, dict[str, Any]] = schema.get("properties") or {}
        others = {
            name: name + ending
            for name in properties
            for ending in _OTHER
            if name + ending in properties and _options(properties[name])
        }
        asked = [name for name in properties if name not in others.values()]
        self._fields = [
            _field(name, properties[name], others.get(name, ""), message if name == asked[0] else "") for name in asked
        ]
        if not self._fields:  # a form with no fields asks only for a yes or a no
            self._fields = [Field("", "boolean", [True, False], "", Question(message, ["Yes", "No"]))]

    @property
    def questions(self) -> Questions:
        return Questions([field.question for field in self._fields])

    def reply(self, answers: list[Answer]) -> dict[str, Any]:
        content: dict[str, Any] = {}
        for field, answer in zip(self._fields, answers, strict=False):
            if chosen := [field.values[n] for n in answer.chosen if 0 <= n < len(field.values)]:
                content[field.name] = chosen if field.type == "array" else chosen[0]
            if answer.text and field.question.free_text:
                content[field.other or field.name] = answer.text if field.other else _typed(answer.text, field.type)
        if not content or None in content.values() or content.pop("", True) is False:
            return {"action": "decline"}
        return {"action": "accept", "content": content}


def _options(schema: dict[str, Any]) -> list[tuple[Any, dict[str, Any]]]:
    if schema.get("type") == "boolean":
        return [(True, {"title": "Yes"}), (False, {"title": "No"})]
    schema = schema.get("items") or schema
    titled = [(option["const"], option) for option in schema.get("oneOf") or schema.get("anyOf") or []]
    return titled or [(value, {}) for value in schema.get("enum") or []]


def _field(name: str, schema: dict[str, Any], other: str, message: str) -> Field:
    options = _options(schema)
    choices = [str(option.get("title") or value) for value, option in options]
    notes = [f"{c}: {o['description']}" for c, (_, o) in zip(choices, options, strict=True) if o.get("description")]
    lines = [str(line) for line in (message, schema.get("title"), schema.get("description")) if line]
    text = "\n".join([*dict.fromkeys(lines or [name]), *notes])
    kind = str(schema.get("type"))
    question = Question(text, choices, multiple=kind == "array", free_text=bool(other) or not options)
    return Field(name, kind, [value for value, _ in options], other, question)


def _typed(text: str, kind: str) -> object:
    if kind not in ("integer", "number"):
        return [text] if kind == "array" else text
    try:
        number = int(text) if kind == "integer" else float(text)
        return number if math.isfinite(number) else None
    except (ValueError, OverflowError):
        return None
