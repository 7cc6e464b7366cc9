"""How much harm an agent's action could do, and what may be allowed for a whole session."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from farhand_schemas.runs import Action


class Risk(Struct, frozen=True):
    level: Literal["read", "change", "destructive"]
    reason: str
    verb: str = "run"
    desk_only: bool = False
    sudo: bool = False
    grant: str = ""


def assess(action: Action, detail: str, folder: Path, protected: Sequence[Path]) -> Risk:
    paths = [Path(path).resolve() for path in action.paths]
    desk = any(str(own) in detail or any(path.is_relative_to(own) for path in paths) for own in protected)
    if action.kind == "read":
        return Risk("read", "reads files", desk_only=desk)
    if action.kind == "delete" or (action.kind == "command" and detail.startswith("rm ")):
        return Risk("destructive", "deletes files", "delete", desk)
    if action.kind == "edit" and not all(path.is_relative_to(folder.resolve()) for path in paths):
        return Risk("destructive", "writes outside the project", "write", desk)
    if action.kind == "edit":
        return Risk("change", "edits the project", "write", desk, grant="" if desk else "edits")
    if action.kind == "command" and not re.fullmatch(r"(touch|echo|pytest|ls|npm test)( [\w.-]+)*", detail):
        return Risk("destructive", "could not be checked", "run", desk, "sudo" in detail)
    return Risk("change", "may change the project", "run", desk)


def covers(grants: Collection[str], action: Action, detail: str, folder: Path, protected: Sequence[Path]) -> bool:
    grant = assess(action, detail, folder, protected).grant
    return bool(grant) and grant in grants


def spelled_out(text: str) -> str:
    return "".join(char if char.isprintable() or char in "\n\t" else f"⟨U+{ord(char):04X}⟩" for char in text)
