"""What an agent has written and done in one turn."""

from collections import deque
from typing import Any

from farhand.runner.actions import Call
from farhand.runner.text import mend, shorten

MAX_ANSWER_CHARACTERS = 20_000_000
_CHANGED_LISTED = 50
_STEPS = {
    "read": "Reading files",
    "search": "Searching",
    "edit": "Editing files",
    "move": "Editing files",
    "delete": "Deleting files",
    "execute": "Running commands",
    "fetch": "Using the web",
    "think": "Thinking",
    "switch_mode": "Planning",
}


class Transcript:
    def __init__(self, folder: str) -> None:
        self.steps: deque[str] = deque(maxlen=4)
        self.remarks: list[str] = []
        self.changed: list[str] = []
        self.tools = 0
        self._folder = folder
        self._calls: dict[str, Call] = {}
        self._pieces: list[str] = []
        self._length = self._saved = 0
        self._new_paragraph = False
        self._message: object = None

    @property
    def text(self) -> str:
        return mend("".join(self._pieces))

    @property
    def unsaved(self) -> str:
        return "".join(self._pieces[self._saved :])

    def mark_saved(self) -> None:
        self._saved = len(self._pieces)

    def remark(self, sentence: str) -> None:
        if sentence not in self.remarks:
            self.remarks.append(sentence)

    def step(self, words: str) -> None:
        if not self.steps or self.steps[-1] != words:
            self.steps.append(words)

    def write(self, text: str, message: object = None) -> None:
        if self._length > MAX_ANSWER_CHARACTERS:
            return self.remark("The answer was too long to keep whole, and its end is missing.")
        if text:
            if self._pieces and (self._new_paragraph or message != self._message):
                self._pieces.append("\n\n")
            self._pieces.append(text)
            self._length += len(text)
            self._new_paragraph, self._message = False, message
            self.step("Writing")

    def call(self, update: dict[str, Any]) -> Call:
        """Join news of a tool call with what was known of it."""
        id, status = str(update["toolCallId"]), update.get("status")
        known = id in self._calls
        call = self._calls.setdefault(id, Call(id))
        call.merge(update)
        if not known:
            self.tools += 1
            self._new_paragraph = True
            self.step(_STEPS.get(call.kind, "Using a tool"))
        if status == "completed" and call.kind in ("edit", "delete", "move"):
            for path in call.paths(self._folder):
                name = shorten(path.removeprefix(f"{self._folder}/"), 500)
                if not name.startswith("/") and name not in self.changed and len(self.changed) < _CHANGED_LISTED:
                    self.changed.append(name)
        if status in ("completed", "failed"):
            self._calls[id] = Call(id)  # a long turn must not keep every file that it touched
        return call
