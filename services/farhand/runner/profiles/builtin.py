"""Farhand's own agent."""

import json
import subprocess
import sys
from typing import Any

from farhand.runner import environment
from farhand.runner.failures import Failed
from farhand.runner.profiles.profile import Launch, Place, Profile
from farhand_bus.home import Home
from farhand_schemas.settings import Settings

_DESCRIBE_SECONDS = 20


class Builtin(Profile):
    sign_in = "Start Ollama with a model that can call tools, or set builtin.base_url."
    caveat = ""
    briefs_itself = True

    def __init__(self, name: str, home: Home, settings: Settings) -> None:
        super().__init__(name, home, settings)
        self.title, self.ask_mode, self.plan_mode = "Built-in agent", "ask", "plan"
        self.local = None  # a server on this computer can still relay to a cloud
        self.endpoint = settings.builtin

    def problem(self) -> str:
        return ""

    def launch(self, place: Place) -> Launch:
        return Launch(self._command(self.endpoint.model), place.folder, self._env())

    def fits(self, other: Profile) -> bool:
        return super().fits(other) and isinstance(other, Builtin) and self.endpoint == other.endpoint

    async def is_local(self, model: str) -> bool:
        import asyncio  # the CLI lists harnesses without it

        return (await asyncio.to_thread(self.describe, model)).get("local") is True

    def describe(self, model: str = "") -> dict[str, Any]:
        command = [*self._command(model or self.endpoint.model), "--describe"]
        try:
            done = subprocess.run(
                command, env=self._env(), stdin=subprocess.DEVNULL, capture_output=True, timeout=_DESCRIBE_SECONDS
            )
            return dict(json.loads(done.stdout))
        except (subprocess.TimeoutExpired, ValueError):
            raise Failed("model_unreachable", "The model's server did not say where its model runs.") from None

    def _command(self, model: str) -> list[str]:
        options = {
            "state": self.home.state / "builtin",
            "base-url": self.endpoint.base_url,
            "model": model,
            "api-key-env": self.endpoint.api_key_env,
            "context-tokens": self.endpoint.context_tokens,
        }
        return [sys.executable, "-P", "-m", "farhand.agent", *(f"--{k}={v}" for k, v in options.items() if v)]

    def _env(self) -> dict[str, str]:
        return environment.clean(["OLLAMA_HOST", self.endpoint.api_key_env, *self.own.pass_env])
