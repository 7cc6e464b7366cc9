"""What the bridge and the runner tell each other."""

from typing import Literal

from msgspec import Struct

from farhand_schemas.ids import Account

Mode = Literal["plan", "ask", "act"]


class LongText(Struct, frozen=True, omit_defaults=True):
    """Text of any size. When it is too long for an event, `head` is its beginning and `ref` names a file of it all."""

    head: str = ""
    ref: str = ""


class StartTurn(Struct, frozen=True, kw_only=True):
    turn: str
    session: str
    account: Account
    harness: str
    """Empty: the first one found. A session stays on the harness that it began with."""
    folder: str
    """A project's folder, or a Chat session's empty one."""
    mode: Mode
    prompt: LongText
    files: list[str] = []
    """The paths of the files that came with the prompt."""


class StopTurn(Struct, frozen=True):
    turn: str


class HaltTurn(StopTurn, frozen=True):
    """A stop that needs no disk."""


class Action(Struct, frozen=True, kw_only=True, tag=True, omit_defaults=True):
    """Something that an agent asks leave to do."""

    kind: Literal["command", "edit", "delete", "read", "fetch", "tool"]
    title: str
    """The agent's own words for it: a tool's name, or an address to fetch."""
    detail: LongText
    """Exactly what will run: the shell command, a unified diff, or the tool's input as JSON."""
    paths: list[str] = []
    """Every file that it names, as an absolute path. Empty for a command."""
    cwd: str = ""
    """Where a command runs, if not in the session's folder."""
    added: int = 0
    removed: int = 0


class Plan(Struct, frozen=True, tag=True):
    text: LongText


class Question(Struct, frozen=True, omit_defaults=True):
    text: str
    choices: list[str] = []
    multiple: bool = False
    free_text: bool = False


class Questions(Struct, frozen=True, tag=True):
    questions: list[Question]


class Asked(Struct, frozen=True, kw_only=True):
    """An agent waits for a person."""

    turn: str
    incarnation: str
    request: str
    """Never used twice, by any incarnation."""
    digest: str
    """The hash of `subject`."""
    subject: Action | Plan | Questions
    changed: list[str] = []
    """The files that the turn has changed so far, relative to its folder."""


class Answer(Struct, frozen=True, omit_defaults=True):
    chosen: list[int] = []
    """Positions in the question's choices."""
    text: str = ""


class Decision(Struct, frozen=True, kw_only=True):
    incarnation: str
    request: str
    digest: str
    account: Account
    allow: bool
    answers: list[Answer] = []


class Unapplied(Struct, frozen=True):
    """A request ended, or a decision arrived, and the agent was not given the decision."""

    request: str
    reason: Literal["gone", "blocked"]
    """`gone`: nothing waits for it any more. `blocked`: the gate refused an Allow, and the agent still waits."""


class Figures(Struct, frozen=True, omit_defaults=True):
    harness: str = ""
    """The one that the session runs on, even if its turn named none."""
    model: str = ""
    context_used: int = 0
    context_size: int = 0
    tools: int = 0


class Progress(Struct, frozen=True):
    turn: str
    steps: list[str]
    """The last few steps, newest last, in Farhand's own words ("Running commands"): never arguments or output."""
    figures: Figures


Cause = Literal[
    "not_installed",
    "not_signed_in",
    "model_unreachable",
    "model_unusable",
    "usage_limit",
    "mode_refused",
    "not_local",
    "folder_missing",
    "not_fetched",
    "agent_died",
    "interrupted",
    "stalled",
    "refused",
    "agent_error",
]


class Failure(Struct, frozen=True, omit_defaults=True):
    cause: Cause
    detail: str = ""
    """One sentence, fit for chat: no stack trace and no local path."""
    resets: str = ""
    """When a usage limit resets, as the harness put it."""


class Ended(Struct, frozen=True, kw_only=True):
    turn: str
    outcome: Literal["answered", "cancelled", "failed"]
    text: LongText = LongText()
    """The answer, or as much as was written."""
    failure: Failure | None = None
    remarks: list[str] = []
    """Sentences for the reader, such as that the earlier conversation could not be resumed."""
    changed: list[str] = []
    figures: Figures = Figures()


class Held(Struct, frozen=True):
    """The gate keeps a turn from starting. No agent saw it, and it may be offered again."""

    turn: str
    reason: Literal["lockdown", "airgap"]
    epoch: int
