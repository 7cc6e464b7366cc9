"""One running agent, spoken to in ACP. It serves one session, a turn at a time."""

import time
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from msgspec.structs import replace

from farhand.runner import actions, attachments, failures
from farhand.runner.failures import Failed
from farhand.runner.forms import Form
from farhand.runner.ledger import Conversation
from farhand.runner.needs import Subject
from farhand.runner.process import Process
from farhand.runner.profiles.profile import Place, Profile
from farhand.runner.text import shorten
from farhand.runner.transcript import Transcript
from farhand.runner.wire import PROTOCOL_VERSION, Connection, Lines, RequestError
from farhand_schemas.runs import Action, Decision, Figures, Plan

Json = dict[str, Any]
_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_HELLO = {
    "protocolVersion": PROTOCOL_VERSION,
    "clientInfo": {"name": "farhand", "version": "1"},
    "clientCapabilities": {"elicitation": {"form": {}}},
}


class Listener(Protocol):
    """The turn that an agent is working on."""

    transcript: Transcript

    async def ask(self, subject: Subject) -> Decision | None: ...

    def fail(self, failed: Failed) -> None: ...


class Agent:
    def __init__(self, profile: Profile, place: Place) -> None:
        self.profile, self.place = profile, place
        self.process = Process(profile.home)
        self.figures = Figures(harness=profile.name)
        self.conversation: Conversation | None = None
        self.heard_at = time.monotonic()
        self.denied = False
        """Something was denied in this turn."""
        self._sees_pictures = False
        self._error: str | None = None
        self._turn: Listener | None = None
        self._connection: Connection | None = None
        self._id = self._mode = self._mode_option = self._preface = ""
        self._requests: dict[str, Callable[[Listener, Json], Awaitable[Json]]] = {
            "session/request_permission": self._permission,
            "elicitation/create": self._form,
        }

    async def open(self, earlier: Conversation | None, transcript: Transcript) -> None:
        launch = self.profile.launch(self.place)
        await self.process.start(launch)
        self._connection = Connection(self._hear, Lines(self.process.stdout, self.process.stdin, self._skipped))
        hello = await self._request("initialize", _HELLO)
        if hello.get("protocolVersion") != PROTOCOL_VERSION:
            raise Failed("agent_error", "The agent speaks a version of ACP that Farhand does not.")
        setup = {"cwd": self.place.folder, "mcpServers": [], **launch.setup}
        self._preface = launch.preface
        able = hello.get("agentCapabilities") or {}
        self._sees_pictures = bool((able.get("promptCapabilities") or {}).get("image"))
        if earlier and await self._resume(earlier, able, setup):
            self.conversation = earlier
            return
        if earlier:
            transcript.remark("The earlier conversation could not be resumed, so this is a fresh one.")
        state = await self._request("session/new", setup)
        self._id = str(state["sessionId"])
        self._note_state(state)
        self.conversation = Conversation(self.profile.name, self.place.folder, self._id, self._mode)

    async def _resume(self, earlier: Conversation, able: Json, setup: Json) -> bool:
        resumes = (able.get("sessionCapabilities") or {}).get("resume") is not None
        if earlier.folder != self.place.folder or not (resumes or able.get("loadSession")):
            return False
        self._id = earlier.acp_id
        try:
            state = await self._request(
                "session/resume" if resumes else "session/load", {"sessionId": self._id, **setup}
            )
        except Failed as failed:
            error = failed.__cause__
            if isinstance(error, RequestError) and failures.is_unknown_session(error.code, str(error), error.data):
                return False
            raise
        self._note_state(state)
        self._mode = ""  # a resumed agent's word for its mode is not taken
        return True

    async def hold_mode(self) -> None:
        """Put the agent in the mode of `place`, or fail."""
        wanted = self._wanted_mode
        if wanted in ("", self._mode):
            return
        try:
            if self._mode_option:
                params = {"sessionId": self._id, "configId": self._mode_option, "value": wanted}
                self._mode = wanted
                self._note_state(await self._request("session/set_config_option", params))
            else:
                await self._request("session/set_mode", {"sessionId": self._id, "modeId": wanted})
                self._mode = wanted
        except Failed as failed:
            if failed.failure.cause == "agent_died":
                raise
            self._mode = ""
        if self._mode != wanted:
            mode = "Plan" if self.place.plan else "Ask"
            raise Failed("mode_refused", f"{self.profile.title} could not be put in {mode} mode.")

    @property
    def _wanted_mode(self) -> str:
        assert self.conversation
        return self.profile.mode_for(self.place) or self.conversation.first_mode

    async def prompt(self, text: str, files: list[str], turn: Listener) -> str:
        """The reason why the agent stopped."""
        prompt = attachments.content(text, files, sees_pictures=self._sees_pictures)
        if not text.startswith("/"):  # agents look for a command in the first block
            notes, self._preface = [self._preface, self.profile.plan_note if self.place.plan else ""], ""
            prompt[:0] = map(attachments.text, filter(None, notes))
        self._turn, self.denied, self._error = turn, False, None
        try:
            reply = await self._request("session/prompt", {"sessionId": self._id, "prompt": prompt})
        finally:
            self._turn = None
        if self._error is not None:
            raise failures.explain(0, self._error, None)
        return str(reply.get("stopReason"))

    async def cancel(self) -> None:
        if self._connection:
            await self._connection.send_notification("session/cancel", {"sessionId": self._id})

    async def close(self) -> None:
        await self.process.close()
        if self._connection:
            await self._connection.close()

    async def _request(self, method: str, params: Json) -> Json:
        assert self._connection
        try:
            return await self._connection.send_request(method, params) or {}
        except RequestError as error:
            raise failures.explain(error.code, str(error), error.data) from error
        except ConnectionError:
            raise Failed("agent_died") from None
        finally:
            self.heard_at = time.monotonic()

    # What the agent sends

    async def _hear(self, method: str, params: Any, is_notification: bool) -> Json | None:
        self.heard_at = time.monotonic()
        if method == "session/update":
            if params["sessionId"] == self._id:
                await self._update(params["update"])
        elif is_notification:
            if self._turn and (retry := self.profile.retry_in(method, params)):
                self._turn.transcript.step("Waiting for the model")
                if failed := failures.hopeless(retry.attempt, retry.status, has_worked=self._turn.transcript.tools > 0):
                    self._turn.fail(failed)
        elif method not in self._requests:
            raise RequestError.method_not_found(method)
        elif self._turn is None:
            return {"action": "cancel"} if method == "elicitation/create" else _CANCELLED
        else:
            return await self._requests[method](self._turn, params)
        return None

    async def _update(self, update: Json) -> None:
        kind, turn = update["sessionUpdate"], self._turn
        if kind == "usage_update":
            self.figures = replace(self.figures, context_used=int(update["used"]), context_size=int(update["size"]))
        elif kind in ("current_mode_update", "config_option_update"):
            self._note_state({"modes": update, **update})
            await self._undo_drift()
        elif turn is None:  # history that a load replays
            return
        elif kind == "agent_message_chunk":
            text = str(update["content"].get("text", ""))
            if self._error is not None:
                self._error += text
            elif mode := self.profile.mode_in(text):
                self._mode = mode
                await self._undo_drift()
            else:
                turn.transcript.write(text, update.get("messageId"))
        elif kind == "agent_thought_chunk":
            turn.transcript.step("Thinking")
        elif kind in ("tool_call", "tool_call_update"):
            turn.transcript.call(update)
        elif self.profile.error_follows(update):
            self._error = self._error or ""

    def _note_state(self, state: Json) -> None:
        modes, models = state.get("modes") or {}, state.get("models") or {}
        options = {option.get("category"): option for option in state.get("configOptions") or []}
        mode, model = options.get("mode", {}), options.get("model", {})
        if mode and "modes" not in state:
            self._mode_option = str(mode["id"])
        self._mode = str(modes.get("currentModeId") or mode.get("currentValue") or self._mode)
        if name := model.get("currentValue") or models.get("currentModelId"):
            self.figures = replace(self.figures, model=shorten(str(name), 200))

    async def _undo_drift(self) -> None:
        """An agent may go from Ask to planning and back by itself, but nowhere else."""
        if (turn := self._turn) and self._mode not in (self._wanted_mode, self.profile.plan_mode):
            try:
                await self.hold_mode()
            except Failed as failed:
                turn.fail(failed)

    def _skipped(self) -> None:
        if self._turn:
            self._turn.transcript.remark("A piece of the agent's output was too large, and was skipped.")

    async def _permission(self, turn: Listener, params: Json) -> Json:
        call = self.profile.exact(turn.transcript.call(params["toolCall"]), self.place)
        subject = actions.subject(call, self.place.folder) if call else None
        once, refusals = (
            [option["optionId"] for option in params["options"] if option["kind"] == kind]
            for kind in ("allow_once", "reject_once")
        )
        if isinstance(subject, Plan) and len(once) > 1:  # each of them then stands for a mode to go on in
            once = [option for option in once if option == self.profile.ask_mode]
        if not subject:
            turn.transcript.remark("A request was refused, because the agent did not show all that it would do.")
        elif self.place.plan and isinstance(subject, Action) and subject.kind != "read":
            turn.transcript.remark("Plan mode only reads, so a request to do more was refused.")
        elif not once:
            turn.transcript.remark("A request was refused, because the agent offered no way to allow it only once.")
        elif (decision := await turn.ask(subject)) is None:
            return _CANCELLED
        elif decision.allow:
            return {"outcome": {"outcome": "selected", "optionId": once[0]}}
        self.denied = True
        return {"outcome": {"outcome": "selected", "optionId": refusals[0]}} if refusals else _CANCELLED

    async def _form(self, turn: Listener, params: Json) -> Json:
        if params.get("mode", "form") != "form":
            turn.transcript.remark("The agent asked to open a web page, which cannot be done from a chat.")
            return {"action": "decline"}
        form = Form(str(params["message"]), params["requestedSchema"])
        decision = await turn.ask(form.questions)
        if decision is None:
            return {"action": "cancel"}
        return form.reply(decision.answers) if decision.allow else {"action": "decline"}
