"""Programs whose job is to run another."""

import re
from collections.abc import Callable
from typing import NamedTuple

from farhand.bridge.risk import findings
from farhand.bridge.risk.call import Call, Options, names
from farhand.bridge.risk.environment import assigns
from farhand.bridge.risk.places import UNKNOWN


class Wrapper(NamedTuple):
    valued: str = ""
    own_operands: int = 0
    """How many operands come before the command, as a duration does."""
    folder: str = ""
    """Its options that name the folder to run in."""
    script: str = ""
    """Its options that take a shell script."""
    output: str = ""
    harmless: bool = False
    """It changes nothing itself."""


_WRAPPERS = {
    "env": Wrapper("-u -P --unset", folder="-C --chdir", script="-S --split-string", harmless=True),
    "nice": Wrapper("-n --adjustment", harmless=True),
    "timeout": Wrapper("-s -k --signal --kill-after", own_operands=1, harmless=True),
    "gtimeout": Wrapper("-s -k --signal --kill-after", own_operands=1, harmless=True),
    "time": Wrapper("-f --format", output="-o --output", harmless=True),
    "stdbuf": Wrapper("-i -o -e --input --output --error", harmless=True),
    "exec": Wrapper("-a", harmless=True),
    "ionice": Wrapper("-c -n --class --classdata"),
    "taskset": Wrapper(own_operands=1),
    "chrt": Wrapper(own_operands=1),
    "flock": Wrapper("-w -E --timeout", own_operands=1, script="-c --command"),
    "script": Wrapper(own_operands=1, script="-c --command"),
    "strace": Wrapper("-e -p -s -u", output="-o"),
    "ltrace": Wrapper("-e -p -s -u", output="-o"),
    "caffeinate": Wrapper("-t -w"),
    "xvfb-run": Wrapper("-s -n -e -f --server-args"),
    "dotenv": Wrapper("-e -f -v"),
    **dict.fromkeys(
        names("nohup setsid builtin busybox toybox unbuffer chronic valgrind unshare fakeroot cross-env noglob xcrun"),
        Wrapper(),
    ),
}
_AS_ANOTHER_USER = {
    **dict.fromkeys(
        names("sudo doas pkexec run0 sudoedit gosu"),
        Wrapper("-u -g -p -h -C -r -t -T -U --user --group --prompt", folder="-D --chdir"),
    ),
    **dict.fromkeys(names("su runuser"), Wrapper("-s -g -u", own_operands=1, script="-c --command")),
}
_XARGS_VALUED = "-a -d -E -I -J -L -n -P -s -R -S --arg-file --delimiter --max-args --max-procs --max-chars"
_ASSIGNMENT = re.compile(r"([^=/]+)=(.*)", re.DOTALL)


def unwrap(call: Call, args: list[str], wrapper: Wrapper) -> None:
    valued = f"{wrapper.valued} {wrapper.folder} {wrapper.script} {wrapper.output}"
    options = Options([arg for position, arg in enumerate(args) if position or arg != "-"], valued, in_front=True)
    command, scripts = options.operands[wrapper.own_operands :], options.values(wrapper.script)
    if len(command) > 1 and command[0] in wrapper.script.split():
        command, scripts = [], command[1:2]
    for folder in options.values(wrapper.folder):
        call.moves_to(folder)
    call.writes(*options.values(wrapper.output), replaces=True)
    while command and (assignment := _ASSIGNMENT.fullmatch(command[0])):
        assigns(assignment[1], assignment[2], call)
        command = command[1:]
    for script in scripts:
        call.runs_script(" ".join([script, *command]))
    if command and command[0].startswith("-"):  # an option that the table does not know took a value
        call.harms(findings.COMPUTED)
    call.only_reads = wrapper.harmless
    call.runs([] if scripts else command)


def _wrapper(call: Call) -> None:
    unwrap(call, call.args, _WRAPPERS[call.name])


def _as_another_user(call: Call) -> None:
    call.harms(findings.SUDO)
    unwrap(call, call.args, _AS_ANOTHER_USER[call.name])


def _command(call: Call) -> None:
    options = Options(call.args, in_front=True)
    call.only_reads = True
    call.runs([] if options.has("-v -V") else options.operands)


def _xargs(call: Call) -> None:
    args = [
        "-I{}" if arg in ("-i", "--replace") else re.sub(r"\A(?:-i|--replace=)(?=\W)", "-I", arg) for arg in call.args
    ]
    options = Options(args, _XARGS_VALUED, in_front=True)
    # Only the options in front were meant to be rewritten.
    command = call.args[len(args) - len(options.operands) :] or ["echo"]
    marks = options.values("-I -J")
    call.only_reads, call.stdin = True, None
    call.runs([word.replace(marks[-1], UNKNOWN) for word in command] if marks else [*command, UNKNOWN])


def _watch(call: Call) -> None:
    options = Options(call.args, "-n --interval", in_front=True)
    if options.has("-x --exec"):
        call.runs(options.operands)
    else:
        call.runs_script(" ".join(options.operands))


def _each_a_script(call: Call) -> None:
    for script in Options(call.args, "-n -c -w -r -p --names --warmup --runs").operands:
        call.runs_script(script)


def _trap(call: Call) -> None:
    call.cwds |= {UNKNOWN}  # it runs later, wherever the shell then is
    call.runs_script("".join(Options(call.args).operands[:1]))


def _sets_variable(call: Call) -> None:
    for name in Options(call.args, "-p -d -n -t -u").operands:
        assigns(name, UNKNOWN, call)
    if call.name != "read" and Options(call.args).has("-C"):
        call.harms(findings.COMPUTED)


def _evaluates(call: Call) -> None:
    call.runs_script(" ".join(call.args))


RULES: dict[str, Callable[[Call], None]] = {
    **dict.fromkeys(_WRAPPERS, _wrapper),
    **dict.fromkeys(_AS_ANOTHER_USER, _as_another_user),
    **dict.fromkeys(names("read mapfile readarray"), _sets_variable),
    **dict.fromkeys(names("concurrently hyperfine"), _each_a_script),
    "command": _command,
    "xargs": _xargs,
    "watch": _watch,
    "trap": _trap,
    "eval": _evaluates,
}
