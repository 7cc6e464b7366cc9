"""Claude Code."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from farhand.runner import project
from farhand.runner.actions import Call, Diff
from farhand.runner.profiles.packaged import Packaged
from farhand.runner.profiles.profile import Launch, Place, Retry
from farhand_bus.home import Home
from farhand_schemas.tokens import Fingerprint, StoredToken

# Left out: what schedules work, makes worktrees, publishes or messages other sessions. Those never ask.
_READING = ["Read", "Grep", "Glob", "AskUserQuestion"]
_ASKING = ["Bash", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch", "EnterPlanMode", "ExitPlanMode"]
_ORGANISING = [
    "Agent",
    "Skill",
    "ToolSearch",
    "TaskStop",
    "TodoWrite",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskUpdate",
]
_ALWAYS_ASK = [
    "WebFetch",  # it has a list of sites that it would fetch unasked
    "Agent(isolation:*)",  # a worktree, or a remote machine
]


class Claude(Packaged):
    label = "Claude Code"
    package, version, script = "@agentclientprotocol/claude-agent-acp", "0.117.1", "dist/index.js"
    login = "claude", ["auth", "login"]
    own_cli = "node_modules/@agentclientprotocol/claude-agent-acp/dist/index.js", "--cli"
    mode = "default"
    sign_in_env = "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"
    key_env = "ANTHROPIC_API_KEY"
    instructions = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules/**/*.md"]
    skills = [".claude/skills"]

    def launch(self, place: Place) -> Launch:
        paths = [f"/{path}{below}" for path in self.hidden(place) for below in ("", "/**")]
        deny = [f"{tool}({path})" for path in paths for tool in ("Read", "Edit")] + _project_rules(place, "deny")
        memory = f"Edit(/{own_folder()}/projects/**)"  # its notes to itself, which later sessions obey
        options: dict[str, Any] = {
            "settingSources": ["user", "project", "local"] if place.trusted else ["user"],
            "allowDangerouslySkipPermissions": False,
            "tools": _READING if place.plan else _READING + _ASKING + _ORGANISING,
            "strictMcpConfig": place.plan,
            "settings": {
                "permissions": {"deny": deny, "ask": [*_ALWAYS_ASK, memory, *_project_rules(place, "ask")]},
                "disableAutoMode": "disable",
                "useAutoModeDuringPlan": False,
            },
        }
        meta = {"claudeCode": {"options": options, "emitRawSDKMessages": [{"type": "system", "subtype": "api_retry"}]}}
        prompt = {"append": self.briefing(place), "snapshot": False}  # or a resumed session keeps old instructions
        setup = {"_meta": {"systemPrompt": prompt, **meta}}
        return Launch(self.command(), place.folder, self.env(DISABLE_AUTOUPDATER="1"), setup)

    def exact(self, call: Call, place: Place) -> Call:
        if call.kind == "execute" and call.name != "Bash":
            return replace(call, kind="other")
        if call.name != "Edit":
            return call
        # Its own diff is the two snippets, even when every occurrence is to be replaced.
        path, old, new = (str(call.fields[field]) for field in ("file_path", "old_string", "new_string"))
        everywhere = bool(call.fields.get("replace_all"))
        if old and (text := project.read(place.folder, path)) and old in text:
            return replace(call, diffs=[Diff(path, text, text.replace(old, new, -1 if everywhere else 1))])
        return replace(call, kind="other") if everywhere else call

    def retry_in(self, method: str, params: Any) -> Retry | None:
        if method != "_claude/sdkMessage":
            return None
        return Retry(params["message"]["attempt"], params["message"]["error_status"])


def own_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def rival_pollers(home: Home) -> list[tuple[str, str]]:
    """Its Telegram plugin polls in every session, the ones that Farhand starts too."""
    with suppress(OSError, ValueError, KeyError, AttributeError):
        ours = msgspec.json.decode(home.token("telegram").read_bytes(), type=StoredToken).fingerprint
        plugins = json.loads((own_folder() / "settings.json").read_bytes())["enabledPlugins"]
        theirs = re.findall(r"\d+:[\w-]+", (own_folder() / "channels/telegram/.env").read_text())
        if ours in map(Fingerprint.of, theirs) and any(on and "telegram" in name for name, on in plugins.items()):
            problem = "Claude Code's Telegram plugin has the same bot, and would take messages meant for Farhand."
            return [(problem, "Disable the plugin in Claude Code, or give Farhand a bot of its own.")]
    return []


def _project_rules(place: Place, kind: str) -> list[str]:
    """A project needs no trust to forbid something."""
    rules: list[str] = []
    for name in () if place.trusted else ("settings.json", "settings.local.json"):
        try:
            found = json.loads(project.read(place.folder, f".claude/{name}") or "")["permissions"][kind]
            rules += [rule for rule in found if isinstance(rule, str)]
        except (ValueError, KeyError, TypeError):
            continue
    return rules
