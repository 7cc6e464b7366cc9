"""The risk of each kind of action, and what a grant covers."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from farhand.bridge.risk import findings
from farhand.bridge.risk.findings import Findings, Risk
from farhand.bridge.risk.places import UNKNOWN, Places
from farhand.bridge.risk.shell import examine
from farhand_schemas.runs import Action

_EDITS, _COMMAND = "edits", "command:"
_UNREADABLE = (
    findings.UNPARSED,
    findings.TOO_BIG,
    findings.COMPUTED,
    findings.INLINE_CODE,
    findings.PIPED_CODE,
    findings.ELSEWHERE,
    findings.REWIRES,
)
_NAMES_FARHAND = re.compile(r"(?<![\w/.-])(?<!cd )farhand(?:_bus|_deploy|_schemas)?(?![\w/-])|bin/farhand\b")
_NAMES_SUDO = re.compile(r"(?<![\w/.-])(?:sudo|doas|pkexec)\s")
_REMOVES_FILE = re.compile(r"^\+\+\+ /dev/null\b|^deleted file mode ", re.MULTILINE)


def assess(action: Action, detail: str, folder: Path, protected: Sequence[Path]) -> Risk:
    """`detail` is the action's whole text, `folder` the session's, and `protected` Farhand's own paths."""
    found = _examined(action, detail, folder, protected)
    match action.kind:
        case "command":
            reason = "uses the network" if found.network else "may change files" if found.changes else "only reads"
            prefix = found.commands[0][1] if len(found.commands) == 1 else ""
            return found.risk(reason, grant=prefix and _COMMAND + prefix)
        case "edit" | "delete":
            reason = "edits the project" if found.grantable else "edits settings that can run commands"
            return found.risk(reason, "write", _EDITS)
        case "read":
            return found.risk("only reads" if found.grantable else "reads outside the project")
        case "fetch":
            return found.risk("uses the network")
        case "tool":
            return found.risk("uses a tool whose effects are unknown")


def covers(grants: Collection[str], action: Action, detail: str, folder: Path, protected: Sequence[Path]) -> bool:
    """Whether the action may go ahead without a card."""
    if not grants or action.kind not in ("command", "edit"):
        return False
    found = _examined(action, detail, folder, protected)
    if not found.may_be_granted:
        return False
    if action.kind == "edit":
        return _EDITS in grants
    granted = [grant.removeprefix(_COMMAND).split() for grant in grants if grant.startswith(_COMMAND)]
    return bool(found.commands) and all(
        grantable and any(prefix and words[: len(prefix)] == prefix for prefix in granted)
        for words, grantable in found.commands
    )


def _examined(action: Action, detail: str, folder: Path, protected: Sequence[Path]) -> Findings:
    found = Findings(Places(folder, protected))
    if action.kind == "command":
        _command(action, detail, found)
        return found
    found.changes = action.kind != "read"
    if action.kind == "delete" or (action.kind == "edit" and _REMOVES_FILE.search(detail)):
        found.add(findings.DELETES)
    if action.kind == "edit" and not action.paths:
        found.add(findings.UNKNOWN_TARGET)
    if action.kind in ("tool", "fetch") or not action.paths:  # its input is all that says what it acts on
        found.desk_only = found.places.is_mentioned(f"{action.title} {detail}")
    for written in action.paths:
        _path(action, written, found)
    return found


def _path(action: Action, written: str, found: Findings) -> None:
    places = found.places
    written = os.path.join(places.folder, os.path.expanduser(written) if UNKNOWN not in written else written)
    path = None if UNKNOWN in written else os.path.realpath(written)
    if action.kind in ("edit", "delete"):
        found.write(path)
    if path is None:
        return
    found.desk_only |= places.is_own(path, with_contents=True)
    settings = action.kind == "edit" and (places.is_settings(path) or places.is_settings(written))
    found.grantable &= places.is_inside(path) and not settings


def _command(action: Action, script: str, found: Findings) -> None:
    places = found.places
    cwd = UNKNOWN if UNKNOWN in action.cwd else os.path.realpath(os.path.join(places.folder, action.cwd))
    found.grantable = places.is_inside(cwd) and not places.is_settings(cwd)
    found.desk_only = places.is_own(cwd)
    if script.strip():
        examine(script, cwd, found)
    else:
        found.add(findings.COMPUTED)
    if any(harm in _UNREADABLE for harm in found.harms):  # all that is left is to look for names
        found.desk_only |= places.is_mentioned(script) or _NAMES_FARHAND.search(script) is not None
        if _NAMES_SUDO.search(script):
            found.add(findings.SUDO)
