"""What the model is shown, and keeping that within its context."""

from collections.abc import Awaitable, Callable
from pathlib import Path

import msgspec

from farhand.agent import files
from farhand.agent.errors import Failed, Overflow, ToolError
from farhand.agent.history import Compacted, History
from farhand.agent.messages import Json, Message

BYTES_PER_TOKEN = 3.5
"""A first guess. The server's own counts then correct it."""

_ROLE = (
    "You are a coding agent in the user's project. Use the tools to look before you answer, with paths relative to "
    "the project's folder. The user reads on a phone: answer briefly, and report only what really happened."
)
_MODES = {
    "ask": "The user approves each edit and command when you call its tool, so do not ask first.",
    "plan": "You are in plan mode and cannot change or run anything. Look, then answer or propose a plan.",
}
_SUMMARISE = (
    "Summarise this record of a coding session for the agent that will carry on with it. Keep the user's goals and "
    "rules, decisions, file names, what is done, what was denied and what is left. Use at most {words} words."
)

Summarise = Callable[[list[Message], int], Awaitable[str]]
"""Ask the model, and stop listening after so many bytes."""


class Context:
    def __init__(self, history: History, folder: Path) -> None:
        self._history, self._folder = history, folder
        self.size = 0
        self.scale = 1.0
        """The server's count of tokens over our guess."""

    def bytes_for(self, share: float) -> int:
        return int(self.size * share * BYTES_PER_TOKEN / max(self.scale, 1))

    def room_for_result(self) -> int:
        return min(32_000, self.bytes_for(0.2))

    def tokens(self, messages: list[Message], tools: list[Json]) -> int:
        return int(len(msgspec.json.encode([messages, tools])) / BYTES_PER_TOKEN * self.scale)

    def learn(self, guessed: int, counted: int) -> None:
        if counted:
            self.scale = min(4, max(0.5, self.scale * counted / guessed))

    def prompt(self, mode: str) -> list[Message]:
        parts = [f"{_ROLE} {_MODES[mode]}"]
        if instructions := self._instructions():
            parts.append(f"The project's instructions, from AGENTS.md:\n{instructions}")
        if self._history.summary:
            parts.append(f"A summary of the conversation and your work so far:\n{self._history.summary}")
        return [Message("system", "\n\n".join(parts)), *self._history.messages]

    def is_crowded(self, prompt: list[Message], tools: list[Json]) -> bool:
        """Whether to compact now. A request that could never fit is refused, before any history is given up for it."""
        if self.tokens(prompt, tools) <= self.size * 0.75:
            return False
        if self.tokens([prompt[0], self._history.messages[self._request()]], tools) > self.size * 0.95:
            raise self.too_long()
        return len(self._history.messages) > 1

    def too_long(self) -> Failed:
        return Failed(
            "model_unusable",
            f"The message does not fit in the model's context of {self.size:,} tokens: "
            "send less, or raise builtin.context_tokens.",
        )

    async def compact(self, summarise: Summarise) -> None:
        """Replace older messages with a summary. The request being worked on stays word for word."""
        messages, request = self._history.messages, self._request()
        cut, left = len(messages), self.size * 0.25
        for index in range(len(messages) - 1, 0, -1):
            left -= self.tokens([messages[index]], [])
            if left < 0:
                break
            # What stays must open with a request, and a call stays with its results.
            if messages[index].role == ("assistant" if index > request else "user"):
                cut = index
        kept = messages[cut:] if cut <= request else [messages[request], *messages[cut:]]
        old = [message for index, message in enumerate(messages[:cut]) if index != request]
        if not old:
            old, kept = messages[1:], messages[:1]
        self._history.add(Compacted(await self._summary(old, summarise), kept))

    async def _summary(self, old: list[Message], summarise: Summarise) -> str:
        """The record may be longer than the context, as after a change of model, so it is read in pieces."""
        record = "\n".join(
            f"{message.role}: {message.text}" + "".join(f"\n[{call.name} {call.arguments}]" for call in message.calls)
            for message in old
        )
        unread = f"{self._history.summary}\n{record}".strip().encode()
        summary, piece, limit = "", self.bytes_for(0.55), min(8000, self.bytes_for(0.12))
        while unread:
            text = f"{summary}\n{unread[:piece].decode(errors='ignore')}".strip()
            order = _SUMMARISE.format(words=limit // 8)
            try:
                summary = await summarise([Message("system", order), Message("user", f"{text}\n\nSummary:")], limit)
            except Overflow:
                if piece < limit:
                    raise self.too_long() from None
                piece //= 2
                continue
            if not summary:
                raise Failed("model_unusable", "The model could not summarise this long conversation: start a new one.")
            unread = unread[piece:]
        return summary

    def _request(self) -> int:
        return max(index for index, message in enumerate(self._history.messages) if message.role == "user")

    def _instructions(self) -> str:
        try:
            text = files.read_text(files.confine(self._folder, "AGENTS.md"))
        except (ToolError, OSError):
            return ""
        # Sized without the running correction: a prompt whose opening shifts defeats the server's cache.
        return text.strip() and files.page(text, 1, int(self.size * 0.25 * BYTES_PER_TOKEN))
