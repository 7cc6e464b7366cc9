"""One request: ask the model, run the tools that it calls, and go round until it answers."""

import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal

import msgspec

from farhand.agent import tools
from farhand.agent.errors import Failed, GarbledCall, Overflow, ToolError
from farhand.agent.history import Withdrawn
from farhand.agent.messages import Api, Call, Finish, Json, Message, Text
from farhand.agent.reply import Sorter
from farhand.agent.session import Session

STEPS = 50
RETRIES = 3

StopReason = Literal["end_turn", "max_tokens", "max_turn_requests"]

_DENIED = "The user denied this, and nothing was done. Do not try it another way; say what you would need."
_GARBLED = "Your last tool call could not be parsed. Write it again, with its arguments as one valid JSON object."


class Turn:
    def __init__(self, session: Session, api: Api) -> None:
        self._session, self._api, self._model = session, api, session.model
        self._history, self._context = session.history, session.context
        self._unsaved: list[str] = []
        """Answer text that the client has seen and the history has not."""
        self._message = ""

    async def run(self, text: str) -> StopReason:
        history, request = self._history, Message("user", text)
        history.close_turn()
        history.add(request)
        try:
            return await self._steps()
        except Failed:
            if not self._unsaved and history.messages[-1] is request:
                history.add(Withdrawn())
            raise
        finally:
            if self._unsaved:
                history.add(Message("assistant", "".join(self._unsaved)))

    async def _steps(self) -> StopReason:
        for _ in range(STEPS):
            async with self._session.waiting():
                finish = await self._reply()
            text, calls = "".join(self._unsaved), self._identified(finish.calls)
            self._history.add(Message("assistant", text or ("" if calls else "(No answer.)"), calls), flush=True)
            self._unsaved.clear()
            await self._session.report_usage(finish.prompt_tokens + finish.reply_tokens)
            if not calls:
                return "max_tokens" if finish.cut_short else "end_turn"
            for call in calls:
                self._history.add(Message("tool", await self._call(call), answers=call.id))
        await self._say(Text(f"I stopped after {STEPS} steps. Tell me to continue if you want more."))
        return "max_turn_requests"

    async def _reply(self) -> Finish:
        context, hint = self._context, ""
        context.size = context.size or await self._api.load(self._model)
        scale = context.scale
        try:
            for _ in range(RETRIES + 1):
                mode = self._session.mode
                prompt, offered = context.prompt(mode), tools.SCHEMAS[mode]
                if context.is_crowded(prompt, offered):
                    await self._session.say(Text("Summarising the earlier conversation to make room.", thinking=True))
                    await context.compact(self._summarise)
                    prompt = context.prompt(mode)
                if hint:
                    prompt[-1] = msgspec.structs.replace(prompt[-1], text=f"{prompt[-1].text}\n\n{hint}")
                guess = context.tokens(prompt, offered)
                try:
                    finish = await self._stream(prompt, offered)
                except Overflow:
                    context.scale *= max(1.2, context.size / guess)  # the truth is at least the whole context
                    failure = context.too_long()
                except GarbledCall:
                    hint = _GARBLED
                    failure = Failed("model_unusable", "The model keeps garbling its tool calls: choose a larger one.")
                else:
                    context.learn(guess, finish.prompt_tokens)
                    return msgspec.structs.replace(finish, prompt_tokens=finish.prompt_tokens or guess)
            raise failure
        except Failed:
            # One impossible request must not colour the next, and the server may come back with another size.
            context.scale, context.size = scale, 0
            raise

    async def _pieces(self, prompt: list[Message], offered: list[Json]) -> AsyncGenerator[Text | Finish, None]:
        """One reply, with its thinking marked. Unless it fails, `Finish` comes last."""
        sorter, finish = Sorter(), None
        async with aclosing(self._api.chat(self._model, self._context.size, prompt, offered)) as pieces:
            async for piece in pieces:
                if isinstance(piece, Finish):
                    finish = piece
                else:
                    for text in [piece] if piece.thinking else sorter.feed(piece.text):
                        yield text
        if finish is None:
            raise Failed("model_unreachable", "The model server broke off its answer: check that it is running.")
        rest = sorter.finish(tools.TOOLS["ask"])
        if isinstance(rest, Text):
            yield rest
        elif not finish.calls:
            finish.calls.append(rest)
        yield finish

    async def _stream(self, prompt: list[Message], offered: list[Json]) -> Finish:
        async with aclosing(self._pieces(prompt, offered)) as pieces:
            while isinstance(piece := await anext(pieces), Text):
                await self._say(piece)
        return piece

    async def _say(self, text: Text) -> None:
        if not text.text:
            return
        if not text.thinking:
            if not self._unsaved:
                self._message = uuid.uuid4().hex
            self._unsaved.append(text.text)
        await self._session.say(text, None if text.thinking else self._message)

    async def _summarise(self, prompt: list[Message], limit: int) -> str:
        summary = b""
        async with aclosing(self._pieces(prompt, [])) as pieces:
            while len(summary) < limit and isinstance(piece := await anext(pieces), Text):
                summary += b"" if piece.thinking else piece.text.encode()
        return summary[:limit].decode(errors="ignore").strip()

    async def _call(self, call: Call) -> str:
        session, shown_as = self._session, ""
        try:
            tool = tools.parse(call, session.mode)
            step = tool.prepare(session.folder, self._context.room_for_result())
            shown_as = uuid.uuid4().hex
            if not await session.announce(shown_as, step, msgspec.to_builtins(tool)):
                raise ToolError(_DENIED)
            tools.parse(call, session.mode)  # the mode may have changed while the card was open
            async with session.waiting():
                result, failed = await step.run(), False
        except (ToolError, OSError, ValueError) as error:
            result, failed = f"Error: {getattr(error, 'strerror', None) or error}", True
        if shown_as:
            await session.conclude(shown_as, result, failed=failed)
        return result

    def _identified(self, calls: list[Call]) -> list[Call]:
        """Some servers give calls no id, or the same one each time."""
        taken = {"", *(call.id for message in self._history.messages for call in message.calls)} if calls else set()
        named = []
        for call in calls:
            named.append(Call(uuid.uuid4().hex[:9] if call.id in taken else call.id, call.name, call.arguments))
            taken.add(call.id)
        return named
