"""Commands and buttons, each declared once. Help, the apps' menus and the reference page come from here."""

from collections.abc import Callable
from dataclasses import dataclass, field

from farhand.bridge.core import sessions
from farhand.bridge.core.ledger import Ledger
from farhand.bridge.core.records import Session, Speaker, Turn
from farhand_schemas.apps import app_named
from farhand_schemas.inbound import Message, Tap
from farhand_schemas.outbound import Choice, MenuItem, View


@dataclass
class Conversation:
    """A feature's handle. It notes each project that the feature looks at, so that policy can judge the reply."""

    ledger: Ledger
    speaker: Speaker
    said: Message | Tap | None = None
    """None for a peek."""
    folders: list[str] = field(default_factory=list)

    @property
    def said_at(self) -> float:
        return self.said.seen_at if self.said else self.ledger.now

    def mention(self, session: Session) -> Session:
        self.folders.append(session.folder)
        return session

    def session(self) -> Session:
        return self.mention(sessions.current(self.ledger, self.speaker))

    def start_session(self, project: str = "") -> Session:
        return self.mention(sessions.start(self.ledger, self.speaker, project))

    def projects(self) -> list[str]:
        visible = sessions.projects(self.ledger, self.speaker)
        self.folders += visible.values()
        return list(visible)

    def spelled(self, words: str) -> str:
        """For Farhand's own words in a view that name a command. A reply that is a string needs none of this."""
        return app_named(self.speaker.chat.app).spelled(words, in_thread=bool(self.said and self.said.session))

    def turn(self, id: str) -> Turn | None:
        """The turn with this id, if it is this person's."""
        turn = self.ledger.turns.get(id)
        return turn if turn and turn.speaker.person == self.speaker.person else None


Handler = Callable[[Conversation, str], View | str | None]
Suggest = Callable[[Conversation], list[Choice]]
Panels = Callable[[Conversation], list[View]]


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    usage: str
    detail: str
    """What `/help NAME` adds to the summary."""
    in_menu: bool
    run: Handler
    argument: str
    """One word for what it takes."""
    suggest: Suggest
    """Values for that. It changes nothing."""


COMMANDS: dict[str, Command] = {}
ALIASES: dict[str, str] = {}
BUTTONS: dict[str, Handler] = {}
DASHBOARD: list[Panels] = []
"""Each gives some of its panels, and changes nothing."""
NO_SUCH = "There is no such command. See /help."
STALE_BUTTON = "That button no longer works."


def command(
    name: str,
    summary: str,
    *,
    usage: str = "",
    detail: str = "",
    in_menu: bool = True,
    aliases: tuple[str, ...] = (),
    argument: str = "",
    suggest: Suggest = lambda _: [],
) -> Callable[[Handler], Handler]:
    def declare(run: Handler) -> Handler:
        COMMANDS[name] = Command(name, summary, usage, detail, in_menu, run, argument, suggest)
        ALIASES.update(dict.fromkeys(aliases, name))
        return run

    return declare


def button(verb: str) -> Callable[[Handler], Handler]:
    def declare(run: Handler) -> Handler:
        BUTTONS[verb] = run
        return run

    return declare


def panels(give: Panels) -> Panels:
    DASHBOARD.append(give)
    return give


def menu() -> list[MenuItem]:
    return [MenuItem(c.name, c.summary, c.usage, c.argument) for c in COMMANDS.values() if c.in_menu]


def named(verb: str) -> Command | None:
    return COMMANDS.get(ALIASES.get(verb, verb))


def near_miss(verb: str) -> str:
    """What to say if an unknown verb is close to a command, or nothing."""
    from difflib import get_close_matches

    return "".join(
        f"There is no such command. Did you mean /{one}?" for one in get_close_matches(verb, COMMANDS, 1, 0.7)
    )
