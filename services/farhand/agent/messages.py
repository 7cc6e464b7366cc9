"""A conversation and a model, in neither server's dialect."""

from collections.abc import AsyncGenerator
from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct

Json = dict[str, Any]


class Call(Struct, frozen=True):
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""

    def parsed(self) -> Json:
        """The arguments to show a server, which refuses a whole conversation over one malformed call."""
        try:
            return msgspec.json.decode(self.arguments, type=Json)
        except msgspec.DecodeError:
            return {}


class Message(Struct, frozen=True, omit_defaults=True, tag="message"):
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: list[Call] = []
    answers: str = ""
    """For a tool's result, the id of the call."""


class Text(Struct, frozen=True):
    text: str
    thinking: bool = False


class Finish(Struct, frozen=True):
    calls: list[Call]
    cut_short: bool
    prompt_tokens: int
    """0 if the server does not say."""
    reply_tokens: int


class Model(Struct, frozen=True, kw_only=True):
    name: str
    tools: bool | None = None
    context: int | None = None
    """The most that the model can take. The server may load it with less."""
    local: bool


class Api(Protocol):
    """One dialect of model server."""

    models: list[Model]

    def find(self, name: str) -> Model: ...

    async def load(self, model: Model) -> int:
        """Make the model ready, and return the context size that it really has."""

    def chat(
        self, model: Model, size: int, messages: list[Message], tools: list[Json]
    ) -> AsyncGenerator[Text | Finish, None]:
        """Stream one reply. `Finish` comes last, unless the server broke off."""
