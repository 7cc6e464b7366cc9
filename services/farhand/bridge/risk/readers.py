"""Programs that only read, and the options with which some of them do more."""

import re
from collections.abc import Callable

from farhand.bridge.risk import findings
from farhand.bridge.risk.call import Call, Options, names
from farhand.bridge.risk.places import UNKNOWN

_HARMLESS = names(
    """ls cat head tail wc pwd echo true false : test [ which type whereis stat du df basename dirname realpath readlink
    cut tr diff cmp comm nl tac rev od hexdump strings uname whoami id groups nproc uptime free ps pgrep printenv seq
    sleep jq column fold paste join expand expr md5sum sha1sum sha256sum sha512sum shasum cksum exit wait set"""
)
_SEARCH_VALUED = "-e -f -g -t -T -m -A -B -C --regexp --file --glob --type --include --exclude --exclude-dir --pre"
_FIND_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_VALUED = re.compile(
    r"-(?:i?(?:name|path|regex|wholename)|type|m(?:ax|in)depth|[acm](?:time|min)|newer\w*|size|user|printf)"
)

_SED_BRACKET = r"\[\^?\]?(?:\[:\w+:\]|(?!\[[.=:])[^\]\n])*+\]"
_SED_ADDRESS = rf"(?:\d+(?:~\d+)?|\$|\+\d+|/(?:[^/\\\n\[]|\\.|{_SED_BRACKET})*+/[IM]?)"
_SED_PATTERN = rf"(?:(?!(?P=mark))[^\\\n\[]|\\.|{_SED_BRACKET})*+(?P=mark)"
_SED_PART = r"(?:(?!(?P=mark))[^\\\n]|\\[\s\S])*+(?P=mark)"
_SED_COMMAND = re.compile(
    rf"[\s;{{}}]*+(?:{_SED_ADDRESS}(?:,{_SED_ADDRESS})?\s*!?[\s{{]*)?"
    rf"(?:[sy](?P<mark>[^\w\s\\\[\]]){_SED_PATTERN}{_SED_PART}[gpiImM\d]*+|[pPdDnNgGhHxlz=]|[qQ]\d*+|[:bt] ?\w*+"
    r"|[aic](?:[^\\\n]|\\[\s\S])*+)[ \t]*+(?![^;\n}])[\s;}]*+"
)
"""Every command but those that write a file or run a program."""
_AWK_ACTS = re.compile(r"system|getline|@")


def _harmless(call: Call) -> None:
    call.only_reads, call.prefix = True, 1


def _reads_unless(
    acting: str, valued: str = "", *, writing: str = "", output_operand: bool = False
) -> Callable[[Call], None]:
    """`acting` options do who knows what, and `writing` options name an output file."""

    def rule(call: Call) -> None:
        options = Options(call.args, f"{valued} {writing}")
        targets = options.values(writing) + (options.operands[1:] if output_operand else [])
        call.writes(*targets, replaces=True)
        if options.has(acting):
            call.harms(findings.COMPUTED)
        elif not targets and not options.uncertain:
            _harmless(call)

    return rule


def _setting_free(setting: str) -> Callable[[Call], None]:
    def rule(call: Call) -> None:
        if not any(
            re.match(setting, arg) or arg.startswith(UNKNOWN)
            for arg in call.args[: 1 if call.name == "printf" else None]
        ):
            _harmless(call)

    return rule


def _search(call: Call) -> None:
    options = Options(call.args, _SEARCH_VALUED if call.name == "rg" else _SEARCH_VALUED.replace("-T ", ""))
    if call.name in ("rg", "ag") or options.has("-r -R -d --recursive --dereference-recursive --directories"):
        call.descends(*(options.operands[0 if options.has("-e -f --regexp --files") else 1 :] or ["."]))
    if programs := options.values("--pre --hostname-bin --pager"):
        call.runs([programs[0], UNKNOWN])
    elif "grep" in call.name or not options.uncertain:
        _harmless(call)


def _find(call: Call) -> None:
    args = list(call.args)
    while args and re.fullmatch(r"-[HLPEXxds]|-O\d", args[0]):
        args.pop(0)
    count = next((index for index, arg in enumerate(args) if arg.startswith(("-", "(", "!"))), len(args))
    roots, rest = args[:count] or ["."], iter(args[count:])
    call.descends(*roots)
    _harmless(call)
    if any(root.startswith(UNKNOWN) for root in roots):
        call.harms(findings.COMPUTED)
    for arg in rest:
        if _FIND_VALUED.fullmatch(arg):
            next(rest, "")
        elif arg == "-delete":
            call.harms(findings.DELETES)
        elif UNKNOWN in arg:
            call.harms(findings.COMPUTED)
        elif arg in _FIND_WRITES:
            call.writes(next(rest, ""), replaces=True)
        elif arg in _FIND_RUNS:
            command: list[str] = []
            for word in rest:
                if word == ";" or (word == "+" and command[-1:] == ["{}"]):
                    break
                command.append(word)
            for root in roots:
                if arg.endswith("dir"):
                    call.moves_to(root)
                found = UNKNOWN if "-L" in call.args or "-follow" in args else f"{root}/{{found}}"
                # In a script, a file's name is code.
                call.runs([word.replace("{}", UNKNOWN if " " in word else found) for word in command])


def _fd(call: Call) -> None:
    for position, arg in enumerate(call.args):
        if re.fullmatch(r"-[A-Za-z]*[xX]|--exec(?:-batch)?", arg):
            call.runs([*call.args[position + 1 :], UNKNOWN])
            return
    options = Options(call.args, "-e -t -d -E")
    call.descends(*(options.operands[1:] or ["."]))
    _reads_unless("-x -X --exec --exec-batch", "-e -t -d -E")(call)


def _sed(call: Call) -> None:
    args = [
        arg for before, arg in zip(["", *call.args], call.args, strict=False) if arg or before != "-i"
    ]  # BSD's -i ''
    args = [re.sub(r"\A(-[nErsuz]*[iI]).+", r"\1", arg) for arg in args]
    options = Options(args, "-e -f -l --expression --file")
    scripts, paths = options.values("-e --expression"), options.operands
    if not scripts and not options.has("-f --file"):
        scripts, paths = paths[:1], paths[1:]
    if options.has("-f --file") or not all(map(_is_plain_sed, ["\n".join(scripts)])):
        call.harms(findings.INLINE_CODE)
    if options.has("-i -I --in-place"):
        call.writes(*paths)
    elif not options.uncertain:
        call.only_reads = True
    call.prefix = 1


def _is_plain_sed(script: str) -> bool:
    position = 0
    while position < len(script) and (command := _SED_COMMAND.match(script, position)):
        position = command.end()
    return position == len(script) and UNKNOWN not in script


def _awk(call: Call) -> None:
    options = Options(call.args, "-F -v", in_front=True)
    program = "".join(options.operands[:1])
    code = re.sub(r'"[^"\\/\n]*"', "", program) if "/" not in program else program
    printed = code.partition("print")[2]
    if (
        any(name not in ("-F", "-v") for name, _ in options.given)
        or _AWK_ACTS.search(code)
        or re.search(r">|(?<!\|)\|(?!\|)", printed)
        or UNKNOWN in program
    ):
        call.harms(findings.INLINE_CODE)
    call.only_reads = not any("/inet" in arg for arg in call.args)


RULES: dict[str, Callable[[Call], None]] = {
    **dict.fromkeys(_HARMLESS, _harmless),
    **dict.fromkeys(names("grep egrep fgrep rg ag"), _search),
    **dict.fromkeys(names("awk gawk mawk nawk"), _awk),
    "find": _find,
    "fd": _fd,
    "fdfind": _fd,
    "sed": _sed,
    "sort": _reads_unless("--compress-program", "-k -t -S -T", writing="-o --output"),
    "uniq": _reads_unless("", "-f -s -w", output_operand=True),
    "xxd": _reads_unless("", "-l -s -c -g", output_operand=True),
    "tree": _reads_unless("-R", "-L -I -P", writing="-o"),
    "base64": _reads_unless("", "-w", writing="-o --output"),
    "file": _reads_unless("-C --compile"),
    "printf": _setting_free("-v"),
    "date": _setting_free(r"-\w*s|--s|\d"),
    "hostname": _setting_free(r"[^-]|-[Fb-]"),
}
