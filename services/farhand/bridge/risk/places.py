"""Where a path leads: into the project, out of it, or to Farhand's own files."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

UNKNOWN = "\0"
"""Stands in a word for whatever is known only once the command runs. No real argument can hold it."""

_MOST_ENTRIES = 50_000
_GLOB = re.compile(r"[*?\[]")
_BRACKET = re.compile(r"\[[!^]?\]?(?:\[:\w+:\]|[^\]])*+\]")
_STREAM = re.compile(r"/dev/(?:null|stdout|stderr|tty|fd/[12])")
_SETTINGS = {
    ".git", ".gitconfig", ".gitattributes", ".gitmodules", ".githooks", ".husky", ".pre-commit-config.yaml",
    "lefthook.yml", ".lefthook.yml", ".claude", ".claude.json", ".codex", ".gemini", ".agents", ".cursor", ".mcp.json",
    ".vscode", ".envrc", ".env", ".npmrc", ".yarnrc", ".yarnrc.yml",
}  # fmt: skip
"""Whoever edits these can have a command run, or asking switched off, without a card."""


class Places:
    def __init__(self, folder: Path, protected: Sequence[Path]) -> None:
        self.folder = os.path.realpath(folder)
        self.user_home = os.path.expanduser("~")
        # Small letters throughout, since the usual macOS disk ignores case.
        self._own = [os.path.realpath(path).lower() for path in protected]
        shared = {os.path.realpath(path) for path in ("/", "/tmp", self.user_home)}
        holders = (os.path.realpath(path.parent) for path in protected)
        self.own_homes = list(dict.fromkeys(holder for holder in holders if holder not in shared))
        self._entries_left = _MOST_ENTRIES

    def resolve(self, word: str, cwd: str) -> list[str | None]:
        """Every file that a word could name, whether or not its wildcards were quoted. None: one that is unknown."""
        path = os.path.join(cwd, word)
        if UNKNOWN in path:
            return [None]
        if _STREAM.fullmatch(path):
            return [path]
        if len(path) > 4096:  # too long for any system call
            return [os.path.normpath(path)]
        if not _GLOB.search(word):
            return [os.path.realpath(path)]
        matches = ["/" if word.startswith("/") else cwd]
        for part in filter(None, word.split("/")):
            matches = [found for folder in matches for found in self._matching(folder, part)]
        resolved: list[str | None] = [os.path.realpath(found) for found in (path, *matches)]
        return resolved if self._entries_left > 0 else [*resolved, None]

    def _matching(self, folder: str, part: str) -> Iterator[str]:
        if not _GLOB.search(part):
            yield os.path.join(folder, part)
            return
        try:
            names = os.listdir(folder) if self._entries_left > 0 else []
        except OSError:
            return
        self._entries_left -= len(names) + 1
        if part.startswith("."):
            names.append("..")  # older shells match it
        # A bracket can hold classes and negations that only a shell knows, so it stands for any character.
        pattern = _BRACKET.sub("?", part[:256])
        for name in names:
            if fnmatchcase(name, pattern) and (part.startswith(".") or not name.startswith(".")):
                yield os.path.join(folder, name)

    def is_inside(self, path: str) -> bool:
        return _within(path, self.folder)

    def is_stream(self, path: str) -> bool:
        return _STREAM.fullmatch(path) is not None

    def has_content(self, path: str) -> bool:
        try:
            return os.path.isfile(path) and os.path.getsize(path) > 0
        except OSError:  # it went in between
            return False

    def is_settings(self, path: str) -> bool:
        return not _SETTINGS.isdisjoint(path.removeprefix(self.folder).lower().split("/"))

    def is_own(self, path: str, *, with_contents: bool = False) -> bool:
        """`with_contents`: the action reaches all that lies below the path, as a search or a copy of a folder does."""
        path = path.lower()
        return any(path == home.lower() for home in self.own_homes) or any(
            _within(path, own) or (with_contents and _within(own, path)) for own in self._own
        )

    def is_mentioned(self, text: str) -> bool:
        """Whether text that cannot be read as paths, such as a program, spells out a way to Farhand's own files."""
        text = text.lower()
        if not self.is_own(self.folder, with_contents=True):  # the project may have the same name as the home
            text = re.sub(rf"{re.escape(self.folder.lower())}(?![\w.-]|/\.\.)", ".", text)
        homes = [home.lower().removeprefix(self.user_home.lower()) for home in self.own_homes]
        tails = ["/".join(own.split("/")[-2:]) for own in self._own]
        return (
            "farhand_home" in text
            or any(re.search(rf"(?<![\w.-]){re.escape(tail)}(?![\w.-])", text) for tail in tails if tail in text)
            or any(re.search(rf"{re.escape(home)}/?(?![\w./-])", text) for home in homes if home in text)
        )


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
