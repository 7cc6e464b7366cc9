"""Variables and settings that decide what another program runs, or where it writes."""

import re

from farhand.bridge.risk import findings
from farhand.bridge.risk.call import Call
from farhand.bridge.risk.places import UNKNOWN

_HOLDS_COMMAND = re.compile(
    r"\w*(?:EDITOR|PAGER|ASKPASS|_COMMAND|_RSH)|VISUAL|BROWSER|SHELL|GIT_SSH|GIT_EXTERNAL_DIFF|LESSOPEN|CC|CXX"
)
_REWIRES = re.compile(
    r"BASH_ENV|ENV|BASH_FUNC.*|BASH_(?:CMDS|ALIASES).*|SHELLOPTS|BASHOPTS|PS[0-4]|CDPATH|ZDOTDIR|GLOBIGNORE"
    r"|LD_(?:PRELOAD|AUDIT)|DYLD_INSERT_LIBRARIES|GIT_CONFIG(?:_COUNT|_PARAMETERS|_KEY_\d+)?|GIT_EXEC_PATH"
    r"|PERL5OPT|RUBYOPT|TAR_OPTIONS|(?i:npm_config_script_shell)"
)
_HOLDS_TARGET = re.compile(r"GIT_(?:DIR|WORK_TREE|INDEX_FILE)|DESTDIR|CARGO_TARGET_DIR")


def assigns(name: str, value: str, call: Call) -> None:
    call.found.grantable = False
    # Programs read their settings from names in capitals, and zsh takes `path` for PATH.
    call.found.changes |= not name.islower() or name == "path"
    if UNKNOWN in name or (_REWIRES.fullmatch(name) and (name != "ENV" or "/" in value)):
        call.harms(findings.REWIRES)
    elif _HOLDS_COMMAND.fullmatch(name):
        call.runs_script(value.lstrip("|") if name != "SHELL" else f"{value} -c :")
    elif _HOLDS_TARGET.fullmatch(name):
        call.writes(value)
