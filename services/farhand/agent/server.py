"""The ACP methods."""

import asyncio
import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import acp
import msgspec
from acp import RequestError, schema

from farhand.agent import catalog
from farhand.agent.endpoint import Endpoint, Options
from farhand.agent.errors import Failed
from farhand.agent.history import History
from farhand.agent.messages import Api, Json, Message, Model
from farhand.agent.session import Session
from farhand.agent.turn import StopReason, Turn

log = logging.getLogger(__name__)

_MODES = {"ask": "Asks before every edit and command", "plan": "Only reads"}
_AUTH_REQUIRED, _INVALID_PARAMS, _INTERNAL_ERROR = -32000, -32602, -32603


@contextmanager
def _explained() -> Iterator[None]:
    """Every failure leaves as one sentence and a cause. The library would send an exception's own text."""
    try:
        yield
    except RequestError:
        raise
    except Exception as error:
        if isinstance(error, Failed):
            failure = error
        elif isinstance(error, msgspec.DecodeError):
            failure = Failed("model_unusable", "The model server's answer makes no sense: check builtin.base_url.")
        elif isinstance(error, OSError) and error.strerror:
            failure = Failed("agent_error", f"The conversation could not be stored or read ({error.strerror}).")
        else:
            log.exception("A request failed")
            failure = Failed("agent_error", "The built-in agent met an unexpected error: see `farhand logs runner`.")
        data = {"cause": failure.cause} | ({"resets": failure.resets} if failure.resets else {})
        code = _AUTH_REQUIRED if failure.cause == "not_signed_in" else _INTERNAL_ERROR
        raise RequestError(code, str(failure), data) from None


def _invalid(message: str) -> RequestError:
    return RequestError(_INVALID_PARAMS, message, {"cause": "agent_error"})


class Agent:
    _client: acp.Client
    _api: Api

    def __init__(self, state: Path, options: Options) -> None:
        self._state, self._options = state, options
        self._sessions: dict[str, Session] = {}

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        capabilities = {
            "loadSession": True,
            "promptCapabilities": {"embeddedContext": True},
            "sessionCapabilities": {"resume": {}, "close": {}},
        }
        return schema.InitializeResponse.model_validate(
            {"protocolVersion": acp.PROTOCOL_VERSION, "agentCapabilities": capabilities}
        )

    async def new_session(self, cwd: str, **_: Any) -> schema.NewSessionResponse:
        with _explained():
            folder, model = _folder(cwd), await self._choose(self._options.model)
            session = self._start(History.create(self._state), folder, model)
            return schema.NewSessionResponse(session_id=session.history.id, **self._settings(session))

    async def load_session(self, cwd: str, session_id: str, **_: Any) -> schema.LoadSessionResponse:
        with _explained():
            session, said = await self._reopen(cwd, session_id)
            await session.replay(said)
            return schema.LoadSessionResponse(**self._settings(session))

    async def resume_session(self, cwd: str, session_id: str, **_: Any) -> schema.ResumeSessionResponse:
        with _explained():
            session, _said = await self._reopen(cwd, session_id)
            return schema.ResumeSessionResponse(**self._settings(session))

    async def close_session(self, session_id: str, **_: Any) -> None:
        session = self._sessions.pop(session_id, None)
        if session and (turn := session.turn):
            turn.cancel()
            await asyncio.wait([turn])

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        if mode_id not in _MODES:
            raise _invalid("The built-in agent's modes are ask and plan.")
        self._session(session_id).mode = mode_id

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        session = self._session(session_id)
        if config_id != "model" or not isinstance(value, str):
            raise _invalid("The built-in agent's only option is the model.")
        with _explained():
            model = await self._choose(value)
        if session.turn:
            raise _invalid("The model cannot be changed during a turn.")
        session.model, session.context.size = model, 0
        return schema.SetSessionConfigOptionResponse(config_options=self._settings(session)["config_options"])

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        session = self._session(session_id)
        if session.turn:
            raise _invalid("The built-in agent is still working on the last message.")
        text = "\n\n".join(map(_text_of, prompt)).encode(errors="replace").decode()
        session.turn = asyncio.create_task(self._turn(session, text))
        try:
            with _explained():
                return schema.PromptResponse(stop_reason=await session.turn)
        except asyncio.CancelledError:
            return schema.PromptResponse(stop_reason="cancelled")
        finally:
            session.turn = None

    async def cancel(self, session_id: str, **_: Any) -> None:
        session = self._sessions.get(session_id)
        if session and session.turn and not session.turn.cancelling():
            session.turn.cancel()

    async def _turn(self, session: Session, text: str) -> StopReason:
        if self._options.local_only:
            await self._choose(session.model.name)  # a name can be pointed at a cloud at any time
        return await Turn(session, self._api).run(text)

    @cached_property
    def _endpoint(self) -> Endpoint:
        return Endpoint(self._options)

    async def _choose(self, name: str) -> Model:
        self._api = await catalog.discover(self._endpoint)
        return catalog.check(catalog.choose(self._api, name), self._options)

    async def _reopen(self, cwd: str, session_id: str) -> tuple[Session, list[Message]]:
        await self.close_session(session_id)
        stored = History.open(self._state, session_id)
        if stored is None:
            raise RequestError.session_not_found(session_id)
        history, said = stored
        return self._start(history, _folder(cwd), await self._choose(self._options.model)), said

    def _start(self, history: History, folder: Path, model: Model) -> Session:
        session = self._sessions[history.id] = Session(self._client, history, folder, model)
        return session

    def _session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            raise RequestError.session_not_found(session_id)
        return self._sessions[session_id]

    def _settings(self, session: Session) -> Json:
        modes = [schema.SessionMode(id=mode, name=mode.title(), description=text) for mode, text in _MODES.items()]
        usable = [m for m in self._api.models if m.tools is not False and (m.local or not self._options.local_only)]
        names = dict.fromkeys(model.name for model in [*usable, session.model])
        models = schema.SessionConfigOptionSelect(
            id="model",
            name="Model",
            category="model",
            current_value=session.model.name,
            options=[schema.SessionConfigSelectOption(value=name, name=name) for name in names],
        )
        return {
            "modes": schema.SessionModeState(current_mode_id=session.mode, available_modes=modes),
            "config_options": [models],
        }


def _folder(cwd: str) -> Path:
    if not Path(cwd).is_absolute() or not Path(cwd).is_dir():
        raise Failed("folder_missing", "The project's folder does not exist.")
    return Path(cwd).resolve()


def _text_of(block: Any) -> str:
    if isinstance(block, schema.TextContentBlock):
        return block.text
    if isinstance(block, schema.ResourceContentBlock):
        return block.uri
    if isinstance(resource := getattr(block, "resource", None), schema.TextResourceContents):
        return f"{resource.uri}:\n{resource.text}"
    raise _invalid("The built-in agent reads only text.")


async def serve(state: Path, options: Options) -> None:
    """Speak ACP until standard input closes or SIGTERM arrives. Either way, running turns are cancelled."""
    serving = asyncio.create_task(acp.run_agent(cast(acp.Agent, Agent(state, options)), use_unstable_protocol=True))
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving
