"""One conversation as the ACP client sees it: what it is told, and what it is asked."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from acp import Client, RequestError, schema

from farhand.agent.context import Context
from farhand.agent.history import History
from farhand.agent.messages import Json, Message, Model, Text
from farhand.agent.tools import Step

PULSE_SECONDS = 2


class Session:
    def __init__(self, client: Client, history: History, folder: Path, model: Model) -> None:
        self._client = client
        self.history, self.folder, self.model = history, folder, model
        self.context = Context(history, folder)
        self.mode = "ask"
        self.turn: asyncio.Task[Any] | None = None

    async def say(self, text: Text, message: str | None = None) -> None:
        chunk = schema.AgentThoughtChunk if text.thinking else schema.AgentMessageChunk
        await self._tell(chunk(content=schema.TextContentBlock(text=text.text), message_id=message))

    async def replay(self, said: list[Message]) -> None:
        for message in said:
            if message.role == "user":
                await self._tell(schema.UserMessageChunk(content=schema.TextContentBlock(text=message.text)))
            elif message.role == "assistant" and message.text:
                await self.say(Text(message.text))

    async def report_usage(self, used: int) -> None:
        await self._tell(schema.UsageUpdate(used=used, size=self.context.size))

    async def announce(self, call_id: str, step: Step, arguments: Json) -> bool:
        """Show a step, and return whether it may run."""
        shown: Json = {"tool_call_id": call_id, "title": step.title, "kind": step.kind, "raw_input": arguments}
        if step.path:
            shown["locations"] = [schema.ToolCallLocation(path=str(step.path))]
        if change := step.change:
            diff = schema.FileEditToolCallContent(path=str(change.path), old_text=change.old, new_text=change.new)
            shown["content"] = [diff]
        await self._tell(schema.ToolCallStart(status="pending" if step.needs_approval else "in_progress", **shown))
        if not step.needs_approval:
            return True
        options = [
            schema.PermissionOption(option_id="allow", name="Allow", kind="allow_once"),
            schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once"),
        ]
        try:
            answer = await self._client.request_permission(
                session_id=self.history.id, tool_call=schema.ToolCallUpdate(**shown), options=options
            )
        except RequestError:
            return False
        if not isinstance(answer.outcome, schema.AllowedOutcome):
            raise asyncio.CancelledError  # the client is stopping the turn
        if answer.outcome.option_id != "allow":
            return False
        await self._tell(schema.ToolCallProgress(tool_call_id=call_id, status="in_progress"))
        return True

    async def conclude(self, call_id: str, result: str, *, failed: bool) -> None:
        status: Any = "failed" if failed else "completed"
        await self._tell(schema.ToolCallProgress(tool_call_id=call_id, status=status, raw_output=result))

    @asynccontextmanager
    async def waiting(self) -> AsyncIterator[None]:
        """Send empty thoughts meanwhile, so that a slow model or command is not taken for a hang."""

        async def pulse() -> None:
            while True:
                await asyncio.sleep(PULSE_SECONDS)
                await self.say(Text("", thinking=True))

        task = asyncio.create_task(pulse())
        try:
            yield
        finally:
            task.cancel()

    async def _tell(self, update: Any) -> None:
        await self._client.session_update(session_id=self.history.id, update=update)
