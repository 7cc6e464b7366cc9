"""What has been found out about an action, and the risk that it adds up to."""

from typing import Literal, NamedTuple

from msgspec import Struct

from farhand.bridge.risk.places import Places


class Risk(Struct, frozen=True):
    level: Literal["read", "change", "destructive"]
    reason: str
    """A short phrase for the card, such as "deletes files"."""
    verb: str = "run"
    """For the button "Confirm VERB"."""
    desk_only: bool = False
    sudo: bool = False
    grant: str = ""
    """What "Allow for this session" would cover: "edits", "command:PREFIX", or nothing."""


class Harm(NamedTuple):
    verb: str
    reason: str


_GRAVEST_FIRST = ("sudo", "delete", "discard", "push", "install", "write", "run")

SUDO = Harm("sudo", "runs as another user")
DELETES = Harm("delete", "deletes files")
EMPTIES = Harm("delete", "empties a file")
REMOVES = Harm("delete", "deletes data or resources")
DISCARDS = Harm("discard", "discards git work")
PUSHES = Harm("push", "pushes to a remote")
PUBLISHES = Harm("push", "publishes to a server")
INSTALLS = Harm("install", "installs or removes packages")
RUNS_PACKAGE = Harm("install", "may download and run a package")
RUNS_DOWNLOAD = Harm("install", "runs a downloaded script")
OVERWRITES = Harm("write", "overwrites a file")
OUTSIDE = Harm("write", "writes outside the project")
LINKS_OUTSIDE = Harm("write", "links to outside the project")
UNKNOWN_TARGET = Harm("write", "writes to a path that cannot be worked out")
STOPS = Harm("run", "stops or changes running programs")
ELSEWHERE = Harm("run", "runs commands that are out of sight")
UNPARSED = Harm("run", "could not be parsed")
TOO_BIG = Harm("run", "is too long or too deeply nested to check")
COMPUTED = Harm("run", "runs a command that cannot be worked out")
INLINE_CODE = Harm("run", "runs inline code that cannot be checked")
PIPED_CODE = Harm("run", "runs code from its input")
REWIRES = Harm("run", "changes what other commands do")


class Findings:
    def __init__(self, places: Places) -> None:
        self.places = places
        self.harms: list[Harm] = []
        self.changes = False
        self.network = False
        self.desk_only = False
        self.grantable = True
        """False once anything is seen that no grant may cover."""
        self.replaced: set[str] = set()
        """The files that it fills afresh."""
        self.commands: list[tuple[list[str], str]] = []
        """Each simple command's words, and the prefix that could be granted for it."""

    def add(self, harm: Harm) -> None:
        if harm not in self.harms:
            self.harms.append(harm)

    def write(self, path: str | None, *, replaces: bool = False) -> None:
        """`path` is resolved, or None when it cannot be."""
        if path is not None and self.places.is_stream(path):
            return
        self.changes = True
        if path is None:
            self.add(UNKNOWN_TARGET)
        elif not self.places.is_inside(path):
            self.add(OUTSIDE)
        elif replaces:
            self.replaced.add(path)
            if self.places.has_content(path):
                self.add(OVERWRITES)

    def risk(self, reason: str, verb: str = "run", grant: str = "") -> Risk:
        """`reason`, `verb` and `grant` hold if nothing destructive was found."""
        if not self.harms:
            level: Literal["read", "change"] = "change" if self.changes or self.network else "read"
            return Risk(level, reason, verb, self.desk_only, grant=grant if self.may_be_granted else "")
        harms = [RUNS_DOWNLOAD if harm == PIPED_CODE and self.network else harm for harm in self.harms]
        harms.sort(key=lambda harm: _GRAVEST_FIRST.index(harm.verb))
        reason = ", ".join(harm.reason for harm in harms[:3]) + (", and more" if len(harms) > 3 else "")
        return Risk("destructive", reason, harms[0].verb, self.desk_only, SUDO in harms)

    @property
    def may_be_granted(self) -> bool:
        return self.grantable and not (self.harms or self.network or self.desk_only)
