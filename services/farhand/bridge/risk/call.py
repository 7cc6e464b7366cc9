"""One program being run, with the means for a rule to say what it does."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from farhand.bridge.risk.findings import Findings, Harm
from farhand.bridge.risk.places import UNKNOWN

Folders = frozenset[str]
"""Every folder that the shell could be in at some point of a script."""


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Shell(Protocol):
    found: Findings

    def script(self, text: str, cwds: Folders) -> Folders: ...
    def command(self, words: list[str], cwds: Folders, stdin: str | None) -> None: ...


class Options:
    """Arguments as getopt reads them. `valued` lists the options that take a value, as in "-o --output"."""

    def __init__(self, args: Sequence[str], valued: str = "", *, in_front: bool = False) -> None:
        """`in_front`: options end at the first operand, as they do for a program that runs another."""
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.after_dashes: list[str] = []
        takes_value, rest = valued.split(), iter(args)
        for arg in rest:
            if arg == "--":
                self.after_dashes = list(rest)
                self.operands += self.after_dashes
            elif arg.startswith("--") or (arg in takes_value and len(arg) > 2):
                name, equals, value = arg.partition("=")
                if not equals and any(option.startswith(name) for option in takes_value):
                    value = next(rest, "")
                self.given.append((name, value))
            elif arg.startswith("-") and arg != "-":
                for position, letter in enumerate(arg[1:64], 2):
                    if f"-{letter}" in takes_value:
                        self.given.append((f"-{letter}", arg[position:] or next(rest, "")))
                        break
                    self.given.append((f"-{letter}", ""))
            else:
                self.operands += [arg, *rest] if in_front else [arg]

    def values(self, wanted: str) -> list[str]:
        """A long option counts when it is shortened, too, since `--har` is `--hard` to git and to GNU tools."""
        options = wanted.split()
        return [
            value
            for name, value in self.given
            if name in options or (name.startswith("--") and any(option.startswith(name) for option in options))
        ]

    def has(self, wanted: str) -> bool:
        return bool(self.values(wanted))

    @property
    def uncertain(self) -> bool:
        """Whether a computed word stands where it could be any option."""
        operands = self.operands[: len(self.operands) - len(self.after_dashes)]
        return any(word.startswith(UNKNOWN) for word in operands) or any(UNKNOWN in name for name, _ in self.given)


@dataclass
class Call:
    name: str
    args: list[str]
    cwds: Folders
    stdin: str | None
    """What a here-document feeds it."""
    shell: Shell
    only_reads: bool = False
    prefix: int = 0
    """How many of its words a grant would name. 0: it cannot be granted."""

    @property
    def found(self) -> Findings:
        return self.shell.found

    def harms(self, harm: Harm) -> None:
        self.found.add(harm)

    def paths(self, word: str) -> Iterator[str | None]:
        for cwd in self.cwds:
            yield from self.found.places.resolve(word, cwd)

    def writes(self, *words: str, replaces: bool = False) -> None:
        for word in words:
            for path in self.paths(word):
                self.found.write(path, replaces=replaces)

    def descends(self, *words: str) -> None:
        """It reaches everything below these folders."""
        for word in words:
            if any(path and self.found.places.is_own(path, with_contents=True) for path in self.paths(word)):
                self.found.desk_only = True

    def moves_to(self, word: str) -> None:
        self.cwds = frozenset(path or UNKNOWN for path in self.paths(word))

    def runs(self, words: list[str]) -> None:
        self.found.grantable = False
        if words:
            self.shell.command(words, self.cwds, self.stdin)

    def runs_script(self, text: str) -> None:
        self.found.grantable = False
        self.shell.script(text, self.cwds)


def program_name(word: str) -> str:
    """`/usr/bin/python3.12` is `python`. Case is dropped, since the usual macOS disk ignores it."""
    name = os.path.basename(word).lower().removesuffix(".exe")
    versioned = re.fullmatch(
        r"(python|pypy|pip|perl|ruby|php|lua|node)[\d.]+|(mkfs)\.\w+|g(rm|sed|find|cp|mv|tar)", name
    )
    return versioned[versioned.lastindex or 0] if versioned else name
