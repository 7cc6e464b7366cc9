"""Programs that write files, and which of their arguments say where."""

import os
from collections.abc import Callable

from farhand.bridge.risk import findings
from farhand.bridge.risk.call import Call, Options

_WRITES_EVERY_OPERAND = {
    "touch": "-d -r -t --date --reference",
    "mkdir": "-m --mode",
    "mkfifo": "-m --mode",
    "mknod": "-m --mode",
    "chmod": "",
    "chown": "",
    "chgrp": "",
    "chattr": "",
    "setfacl": "-m -x",
    "xattr": "",
    "fallocate": "-l -o",
    "rename": "",
    "split": "-l -b -n -a",
    "sponge": "",
    "dos2unix": "",
    "virtualenv": "-p --python",
    "venv": "--prompt",
    **dict.fromkeys(("gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz", "zstd", "unzstd"), "-S"),
}
"""Each with its options that take a value. A mode or an owner passes for a file in the current folder."""


def _every_operand(call: Call) -> None:
    options = Options(call.args, _WRITES_EVERY_OPERAND[call.name])
    operands = options.operands
    if call.name in ("chmod", "chown", "chgrp") and len(operands) > 1 and "/" not in operands[0]:
        operands = operands[1:]
    if not (_WRITES_EVERY_OPERAND[call.name] == "-S" and options.has("-c -l -t --stdout")):
        call.writes(*operands)
    call.prefix = 1


def _tee(call: Call) -> None:
    options = Options(call.args)
    call.writes(*options.operands, replaces=not options.has("-a --append"))
    call.prefix = 1


def _copy(call: Call) -> None:
    """cp, mv, ln and install."""
    valued = "-t -S --target-directory --suffix" + (" -m -o -g --mode --owner --group" * (call.name == "install"))
    options = Options(call.args, valued)
    sources, targets = options.operands, options.values("-t --target-directory")
    if call.name == "install" and options.has("-d --directory"):
        sources, targets = [], sources
    elif not targets:
        sources, targets = (sources[:-1], sources[-1:]) if len(sources) > 1 else (sources, ["."])
    replaces = not options.has("-n -b --no-clobber --backup")
    call.writes(*targets, replaces=replaces)
    for target in targets:
        into_folder = any(path and os.path.isdir(path) for path in call.paths(target))
        for source in sources:
            if into_folder:
                call.writes(os.path.join(target, os.path.basename(source.rstrip("/"))), replaces=replaces)
            if call.name == "ln" or (call.name == "cp" and options.has("-s -l --symbolic-link --link")):
                _link(call, source, target if into_folder else os.path.dirname(target), options)
    if call.name == "mv":
        call.writes(*sources)
    if "/dev/null" in (targets if call.name == "mv" else sources):
        call.harms(findings.EMPTIES)
    if options.uncertain:
        call.harms(findings.UNKNOWN_TARGET)
    call.prefix = 1


def _link(call: Call, source: str, folder: str, options: Options) -> None:
    """A later command could write through the link, before anything here can see it on the disk."""
    relative = call.name == "ln" and options.has("-s --symbolic") and not options.has("-r --relative")
    for path in call.paths(os.path.join(folder, source) if relative else source):
        if not (path and call.found.places.is_inside(path)):
            call.harms(findings.LINKS_OUTSIDE)


def _dd(call: Call) -> None:
    call.writes(*(arg[3:] for arg in call.args if arg.startswith("of=")), replaces=True)
    if Options(call.args).uncertain:
        call.harms(findings.UNKNOWN_TARGET)


def _tar(call: Call) -> None:
    args = call.args
    if args and args[0].isalpha():  # in `tar xfC a.tar out`, the letters take their values in turn
        rest = iter(args[1:])
        args = [word for key in args[0] for word in ([f"-{key}", next(rest, "")] if key in "fCIT" else [f"-{key}"])]
        args += rest
    options = Options(args, "-f -C -I -T -X --file --directory --exclude --use-compress-program --to-command")
    for command in options.values("-I --use-compress-program --to-command"):
        call.runs_script(command)
    if options.has("-F --checkpoint-action --rsh-command --info-script --new-volume-script") or options.uncertain:
        call.harms(findings.COMPUTED)
    if options.has("--remove-files --delete --recursive-unlink"):
        call.harms(findings.DELETES)
    if options.has("-x --extract --get"):
        call.writes(*(options.values("-C --directory") or ["."]))
        if options.has("-P --absolute-names"):
            call.harms(findings.UNKNOWN_TARGET)
    elif options.has("-c -r -u -A --create --append --update"):
        call.writes(*options.values("-f --file"))
        for folder in options.values("-C --directory"):
            call.moves_to(folder)


def _zip(call: Call) -> None:
    options = Options(call.args, "-x -i -O --out")
    call.writes(*options.operands[:1], *options.values("-O --out"))
    if options.has("-m --move"):
        call.harms(findings.DELETES)


def _unzip(call: Call) -> None:
    options = Options(call.args, "-d -x -P")
    if not options.has("-l -p -t -v -Z"):
        call.writes(*(options.values("-d") or ["."]))


def _patch(call: Call) -> None:
    options = Options(call.args, "-d -o -i -p -r --directory --output --input --strip")
    for folder in options.values("-d --directory"):
        call.moves_to(folder)
    call.writes(".", *options.operands[:1], *options.values("-o -r --output"))


def _mktemp(call: Call) -> None:
    options = Options(call.args, "-p")
    inside = options.values("-p --tmpdir") or (options.operands if not options.has("-t") else [])
    call.writes(*(folder or "/tmp" for folder in inside or [""]))


def _crontab(call: Call) -> None:
    if call.args != ["-l"]:
        call.harms(findings.OUTSIDE)


RULES: dict[str, Callable[[Call], None]] = {
    **dict.fromkeys(_WRITES_EVERY_OPERAND, _every_operand),
    **dict.fromkeys(("cp", "mv", "ln", "link", "install", "ditto"), _copy),
    "tee": _tee,
    "dd": _dd,
    "tar": _tar,
    "bsdtar": _tar,
    "zip": _zip,
    "unzip": _unzip,
    "patch": _patch,
    "mktemp": _mktemp,
    "crontab": _crontab,
}
