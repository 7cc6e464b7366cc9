"""Sends each command to the rule that knows its program."""

import os
import re
from collections.abc import Callable

from farhand.bridge.risk import files, findings, git, interpreters, network, readers, tools, wrappers
from farhand.bridge.risk.call import Call, Options, names
from farhand.bridge.risk.findings import Harm
from farhand.bridge.risk.places import UNKNOWN

_ALWAYS: dict[Harm, str] = {
    findings.DELETES: "rm rmdir unlink shred srm wipe trash trash-put trash-empty rimraf del-cli git-rm",
    findings.EMPTIES: "truncate",
    findings.REMOVES: "mkfs mke2fs mkswap wipefs fdisk sfdisk parted blkdiscard diskutil dropdb dropuser userdel",
    findings.DISCARDS: "git-filter-repo git-reset git-clean git-checkout git-restore bfg",
    findings.PUSHES: "git-push git-send-pack",
    findings.INSTALLS: "easy_install pip-sync installer cpan cpanm ensurepip add-apt-repository pacman yay paru emerge",
    findings.STOPS: "kill pkill killall shutdown reboot halt poweroff mount umount iptables nft ufw",
    findings.OUTSIDE: "useradd usermod groupadd passwd chsh ssh-copy-id visudo update-alternatives",
    findings.ELSEWHERE: "at batch tmux screen parallel systemd-run chroot nsenter ansible ansible-playbook",
    findings.REWIRES: "alias enable hash shopt setopt bind fc",
    findings.INLINE_CODE: "ed ex vi vim nvim emacs gdb lldb expect osascript pwsh powershell cmd",
}
_HARM_OF = {name: harm for harm, programs in _ALWAYS.items() for name in programs.split()}
_RULES: dict[str, Callable[[Call], None]] = {
    **tools.RULES,
    **readers.RULES,
    **files.RULES,
    **network.RULES,
    **interpreters.RULES,
    **wrappers.RULES,
    "git": git.judge,
}
_KEYWORDS = names("if then else elif fi do done case esac while until for select function coproc { } ! [[ ]]")
"""One of these as a command's name means that the parser lost its way."""
_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_OWN_PROGRAM = re.compile(r"farhand(?:[._-](?:bus|deploy|schemas|cli)\b.*|\.(?!sh\Z|py\Z).*|[@=].*)?")
_OWN_MODULE = re.compile(r"-packages/farhand|/farhand/cli/")
_WORTH_A_LOOK = names("rm sudo git sh bash zsh pip npm")
_DISPLAYABLE = re.compile(r"[\w./:@+-]{1,60}", re.ASCII)
_RUNS_ANOTHER = re.compile(
    r"\w+=|--?(?:\w*exec|eval|require|import|loader|config\b|[\w-]*(?:shell|command|cmd|program))"
)
_PATH_IN_WORD = re.compile(r"(?:^-[A-Za-z]|[=@]|file://)(?=(.))")


def judge(words: list[str], call: Call) -> None:
    found, program = call.found, words[0]
    # A project's own `./ls` is not the system's.
    trusted = os.path.dirname(program) in _SYSTEM_FOLDERS
    found.desk_only |= _runs_farhand(call) or any(found.places.is_own(cwd) for cwd in call.cwds)
    if found.network and any(path in found.replaced for word in _scripts(program, call) for path in call.paths(word)):
        call.harms(findings.RUNS_DOWNLOAD)
    if program != "[" and re.search(rf"[{UNKNOWN}*?\[{{]|^=", program):
        call.harms(findings.COMPUTED)
    elif program in _KEYWORDS:
        call.harms(findings.UNPARSED)
    elif call.name in _HARM_OF:
        call.harms(_HARM_OF[call.name])
    else:
        _RULES.get(call.name, _unknown)(call)
    if not (call.only_reads and trusted):
        found.changes = True
    if _reaches_below(call):
        call.descends(*Options(call.args).operands)
    prefix = words[: call.prefix]
    grantable = all(map(_DISPLAYABLE.fullmatch, prefix)) and not any(map(_RUNS_ANOTHER.match, call.args))
    found.commands.append((words, " ".join(prefix) if grantable else ""))


def names_path(word: str, call: Call, *, program: bool) -> None:
    """Any word may be a path, or end in one, whatever program it is given to."""
    found, places = call.found, call.found.places
    if "**/" in word:  # zsh looks at every depth
        call.descends(word.partition("**/")[0] or ".")
    for start in (0, *(match.end() for match in _PATH_IN_WORD.finditer(word[:256]))):
        tail = word[start:]
        if start and tail.startswith("~/"):
            tail = places.user_home + tail[1:]
        for path in call.paths(tail.replace(UNKNOWN, "*") if tail.strip(UNKNOWN) else UNKNOWN):
            if path is None:
                found.grantable = False
            else:
                found.desk_only |= places.is_own(path)
                # Programs lie outside by nature, and so does the interpreter that a virtual environment links to.
                at_home = program or places.is_inside(path)
                found.grantable &= at_home and not places.is_settings(path) and not places.is_settings(tail)


def _runs_farhand(call: Call) -> bool:
    own_module = call.name == "python" and any(map(_OWN_MODULE.search, call.args[:2]))
    return own_module or _OWN_PROGRAM.fullmatch(call.name) is not None


def _scripts(program: str, call: Call) -> list[str]:
    return [program, *Options(call.args).operands[:1]] if call.name in interpreters.RULES else [program]


def _reaches_below(call: Call) -> bool:
    if call.name in ("tar", "zip", "7z", "mv", "rsync", "ditto", "rclone"):
        return True
    recursive = "-R --recursive" if call.name == "ls" else "-r -R -a --recursive --archive"
    return call.name in names("rm cp scp ls chmod chown chgrp diff gzip") and Options(call.args).has(recursive)


def _unknown(call: Call) -> None:
    """It may be a wrapper that no table lists, so a command among its arguments is judged too."""
    tools.any_tool(call)
    if call.name in tools.TAKES_NO_COMMAND:
        return
    for position, word in enumerate(call.args[:-1]):
        if word in _WORTH_A_LOOK or (word == "farhand" and not position and call.args[1].isalpha()):
            call.runs(call.args[position:])
            return
