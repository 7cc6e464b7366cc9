"""Commands and buttons, each declared once. Help, the apps' menus and the reference page come from here."""

from collections.abc import Callable
from dataclasses import dataclass, field

from farhand.bridge.core import sessions
from farhand.bridge.core.ledger import Ledger
from farhand.bridge.core.records import Session, Speaker, Turn
from farhand_schemas.outbound import View


@dataclass
class Conversation:
    """A feature's handle. It notes each project that the feature looks at, so that policy can judge the reply."""

    ledger: Ledger
    speaker: Speaker
    said_at: float
    folders: list[str] = field(default_factory=list)

    def _mention(self, session: Session) -> Session:
        self.folders.append(session.folder)
        return session

    def session(self) -> Session:
        return self._mention(sessions.current(self.ledger, self.speaker))

    def start_session(self, project: str = "") -> Session:
        return self._mention(sessions.start(self.ledger, self.speaker, project))

    def projects(self) -> list[str]:
        visible = sessions.projects(self.ledger, self.speaker)
        self.folders += visible.values()
        return list(visible)

    def turn(self, id: str) -> Turn | None:
        """The turn with this id, if it is this person's."""
        turn = self.ledger.turns.get(id)
        return turn if turn and turn.speaker.person == self.speaker.person else None


Handler = Callable[[Conversation, str], View | str | None]


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    usage: str
    in_menu: bool
    run: Handler


COMMANDS: dict[str, Command] = {}
ALIASES: dict[str, str] = {}
BUTTONS: dict[str, Handler] = {}
STALE_BUTTON = "That button no longer works."


def command(
    name: str, summary: str, *, usage: str = "", in_menu: bool = True, aliases: tuple[str, ...] = ()
) -> Callable[[Handler], Handler]:
    def declare(run: Handler) -> Handler:
        COMMANDS[name] = Command(name, summary, usage, in_menu, run)
        ALIASES.update(dict.fromkeys(aliases, name))
        return run

    return declare


def button(verb: str) -> Callable[[Handler], Handler]:
    def declare(run: Handler) -> Handler:
        BUTTONS[verb] = run
        return run

    return declare


def named(verb: str) -> Command | None:
    return COMMANDS.get(ALIASES.get(verb, verb))
