"""Gemini CLI."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from farhand.runner import project
from farhand.runner.actions import Call
from farhand.runner.profiles.packaged import Packaged
from farhand.runner.profiles.profile import Launch, Place

_SYSTEM = Path("/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli")
_READING = ["read_file", "read_many_files", "list_directory", "glob", "grep_search", "update_topic"]
_SHORT_FETCHES = "Keep the prompt of web_fetch within 100 characters: no more can be shown for approval."
_FOLDER = re.compile(r"\[in ([^\]]*)\]|\[current working directory ")
_SIGN_IN = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
_ASSIGNMENT = re.compile(rf"^(?:export )?({'|'.join(_SIGN_IN)}) *= *[\"']?([\w./:-]+)", re.MULTILINE)


class Gemini(Packaged):
    label = "Gemini CLI"
    package, version, script = "@google/gemini-cli", "0.72.0", "bundle/gemini.js"
    login = "gemini", []
    own_cli = ("node_modules/@google/gemini-cli/bundle/gemini.js",)
    mode = "default"
    sign_in_env = "GEMINI_CLI_HOME", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"
    key_env = "GEMINI_API_KEY"
    instructions = ["GEMINI.md"]
    skills = [".gemini/skills", ".agents/skills"]

    def problem(self) -> str:
        if any(_SYSTEM.glob("policies/*.toml")):
            return "Gemini CLI has system-wide policies here, and would ignore Farhand's. Use another harness."
        return super().problem()

    def launch(self, place: Place) -> Launch:
        policy = self.keep("gemini-plan.toml" if place.plan else "gemini-ask.toml", self._policy(place))
        env = self.env(GEMINI_CLI_NO_RELAUNCH="true", GEMINI_CLI_TRUST_WORKSPACE=str(place.trusted).lower())
        command = self.command("--acp", "--approval-mode=default", f"--admin-policy={policy}")
        preface = f"{_SHORT_FETCHES}\n\n{self.briefing(place)}"
        return Launch(command, place.folder, env if place.trusted else _own_sign_in() | env, preface=preface)

    def _policy(self, place: Place) -> str:
        protected = "|".join(re.sub(r"[^\w/ -]", r"\\\g<0>", path) for path in self.hidden(place))
        rules: list[dict[str, object]] = [
            {
                "toolName": [*_READING, "write_file", "replace"],
                "argsPattern": f'_path":"(?:{protected})',
                "decision": "deny",
            }
        ]
        if place.plan:  # its own plan mode gives way to the user's allow rules
            rules += [{"toolName": _READING, "decision": "allow"}, {"toolName": "*", "decision": "deny"}]
        else:
            rules.append({"toolName": "google_web_search", "decision": "ask_user"})
        return "".join(
            f"[[rule]]\npriority = {900 - n}\n"
            + "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in rule.items())
            for n, rule in enumerate(rules)
        )

    def exact(self, call: Call, place: Place) -> Call | None:
        """It sends no input, only words for a person to read."""
        tool, explanation = call.id.partition("__")[0], "".join(call.texts)
        if tool == "run_shell_command" and (folder := _FOLDER.match(explanation)):
            return replace(call, input={"command": call.title, "cwd": folder[1]})
        if tool == "exit_plan_mode":
            path = call.title.partition(": ")[2]
            plan = project.read(os.path.realpath(_own_folder()), path) or project.read(place.folder, path)
            return replace(call, kind="switch_mode", input={"plan": plan}) if plan else None
        if (tool == "web_fetch" and call.title.endswith('..."')) or explanation.startswith("[Payload omitted"):
            return None
        if tool == "google_web_search":
            return replace(call, kind="fetch")
        if mcp := call.meta.get("gemini-cli", {}).get("mcp"):
            return replace(call, title=f"{mcp['server_name']}: {mcp['tool_name']}", texts=[call.title, *call.texts])
        return call

    def mode_in(self, text: str) -> str:
        return found[1] if (found := re.fullmatch(r"\[MODE_UPDATE\] (\w+)", text)) else ""


def _own_sign_in() -> dict[str, str]:
    """In a folder that it does not trust, it would take these from the project's .env and not from the user's own."""
    found = dict.fromkeys(_SIGN_IN, "")
    for folder in (_own_folder().parent, _own_folder()):
        with suppress(OSError):
            found.update(_ASSIGNMENT.findall((folder / ".env").read_text("utf-8-sig", "replace")))
    return found


def _own_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")
