"""Shells and other interpreters. A script in a file is the project's code; a script in the command must be read."""

import re
from collections.abc import Callable
from typing import NamedTuple

from farhand.bridge.risk import findings
from farhand.bridge.risk.call import Call, Options, names
from farhand.bridge.risk.places import UNKNOWN


class _Language(NamedTuple):
    inline: str
    """The options that take a program."""
    valued: str = ""


_LANGUAGES = {
    **dict.fromkeys(("python", "pypy", "py", "ipython"), _Language("-c", "-m -W -X")),
    **dict.fromkeys(
        ("node", "nodejs", "tsx", "ts-node"), _Language("-e -p --eval --print", "-r --require --import --loader")
    ),
    "perl": _Language("-e -E -M", "-I"),
    "ruby": _Language("-e", "-I -r"),
    "php": _Language("-r -R -B -E", "-d -c"),
    **dict.fromkeys(("lua", "luajit", "rscript", "r", "julia", "elixir", "groovy", "scala"), _Language("-e -E --eval")),
    **dict.fromkeys(("fish", "csh", "tcsh", "nu", "tclsh"), _Language("-c -C --command")),
}
_ONLY_ASKS = "-V -v -h --version --help"
_FROM_INPUT = re.compile(rf"-\Z|/dev/|/proc/|{UNKNOWN}")
_DESTROYING_SQL = re.compile(
    r"\b(?:drop|delete|truncate|flushall|flushdb|del|dropDatabase|deleteMany)\b", re.IGNORECASE
)
_SQL_ESCAPE = re.compile(r"\\!|\.(?:shell|system|output|once|save|backup)\b|\bwritefile\b|\bprogram\b", re.IGNORECASE)


def _shell(call: Call) -> None:
    args = ["-" + arg[1:] if arg.startswith("+") else arg for arg in call.args]
    options = Options(args, "-o -O --rcfile --init-file", in_front=True)
    script = options.operands[:1]
    if options.has("-O"):
        call.harms(findings.REWIRES)
    if options.has("-c"):
        call.only_reads = not options.has("-i --rcfile --init-file")
        call.runs_script("".join(script))
    elif (options.has("-s") or not script or _FROM_INPUT.match(script[0])) and not options.has("--version"):
        _from_input(call)


def _source(call: Call) -> None:
    if any(map(_FROM_INPUT.match, call.args[:1])):
        _from_input(call)


def _from_input(call: Call) -> None:
    if call.stdin is None:
        call.harms(findings.PIPED_CODE)
    else:
        call.runs_script(call.stdin)


def _interpreter(call: Call) -> None:
    language = _LANGUAGES[call.name]
    args = call.args
    if "-m" in language.valued:  # whatever follows the module's name is the module's
        for position, arg in enumerate(args):
            if module := re.fullmatch(r"-[bBdEIOPqsSuv]*m(.*)", arg):
                _module(call, [*filter(None, [module[1]]), *args[position + 1 :]], plain=arg == args[0] == "-m")
                return
            if arg.startswith("-c") or not (arg.startswith("-") or args[position - 1] in ("-W", "-X")):
                break
    options = Options(args, f"{language.inline} {language.valued}", in_front=True)
    if options.has(language.inline) or any("data:" in value for _, value in options.given):
        call.harms(findings.INLINE_CODE)
    elif len(args) == 1 and args[0] in _ONLY_ASKS.split() and (args[0], call.name) != ("-v", "python"):
        call.prefix = 2
    elif options.has("--test") and not options.operands:
        call.prefix = 2 if args[0] == "--test" else 0
    elif not options.operands or _FROM_INPUT.match(options.operands[0]):
        call.harms(findings.PIPED_CODE if call.stdin is None else findings.INLINE_CODE)
    elif options.operands[0].endswith("setup.py") and {"install", "develop"} & set(args):
        call.harms(findings.INSTALLS)
    elif not options.given:
        call.prefix = 2


def _module(call: Call, words: list[str], *, plain: bool) -> None:
    if not words or words[0] in ("timeit", "code", "pdb", "runpy", "asyncio"):
        call.harms(findings.INLINE_CODE)
        return
    found = call.found
    call.shell.command([words[0].removesuffix(".__main__"), *words[1:]], call.cwds, call.stdin)
    inner = found.commands.pop()[1]
    found.network |= words[0].startswith(("http.", "urllib", "smtp", "ftp"))
    call.prefix = 2 + len(inner.split()) if inner and plain else 0


def _database(call: Call) -> None:
    statements = " ".join([*call.args, call.stdin or ""])
    call.found.network |= call.name not in ("sqlite3", "duckdb")
    if _DESTROYING_SQL.search(statements):
        call.harms(findings.REMOVES)
    if _SQL_ESCAPE.search(statements) or UNKNOWN in statements:
        call.harms(findings.INLINE_CODE)
    if not call.found.network and re.search(r"(?i)\b(?:insert|update|create|alter|replace)\b", statements):
        call.writes(*Options(call.args).operands[:1])


RULES: dict[str, Callable[[Call], None]] = {
    **dict.fromkeys(names("sh bash zsh dash ksh ash mksh rbash"), _shell),
    **dict.fromkeys(_LANGUAGES, _interpreter),
    **dict.fromkeys(names("sqlite3 duckdb psql mysql mariadb redis-cli mongosh mongo"), _database),
    "source": _source,
    ".": _source,
}
