"""Which session a chat is on, and which projects it may see."""

from farhand.bridge.core.ledger import Ledger
from farhand.bridge.core.records import Session, Speaker
from farhand_bus import config
from farhand_schemas.ids import new_id


def projects(ledger: Ledger, speaker: Speaker) -> dict[str, str]:
    """Names and folders, in order of name. To a chat app, a vaulted project does not exist."""
    folders = config.project_folders(ledger.settings)
    return {
        name: folders[name] for name in sorted(folders, key=str.casefold) if not ledger.hides(folders[name], speaker)
    }


def start(ledger: Ledger, speaker: Speaker, project: str = "") -> Session:
    """Put the chat on a new session. A turn in its old one goes on."""
    id = new_id()
    if project:
        folder = projects(ledger, speaker)[project]
    else:
        (ledger.home.chats / id).mkdir()
        folder = str(ledger.home.chats / id)
    session = Session(
        id=id,
        person=speaker.person,
        project=project,
        folder=folder,
        harness=ledger.settings.session.harness,
        created_at=ledger.now,
    )
    ledger.sessions.put(session)
    join(ledger, speaker, session)
    return session


def join(ledger: Ledger, speaker: Speaker, session: Session) -> None:
    chat = ledger.chat_of(speaker)
    chat.session, chat.last_project, chat.used_at = session.id, session.project or chat.last_project, ledger.now
    ledger.chats.put(chat)


def find(ledger: Ledger, id: str, speaker: Speaker) -> Session | None:
    """The session with this id, if it is this person's."""
    session = ledger.sessions.get(id) if id else None
    return session if session and session.person == speaker.person else None


def recent(ledger: Ledger, speaker: Speaker, limit: int) -> list[Session]:
    """The person's sessions that have had a turn, from any app, last used first. To a chat app, a vault has none."""
    found = ledger.sessions.where("used_at > 0 ORDER BY used_at DESC LIMIT ?", limit)
    mine = [one for one in found if one.person == speaker.person and not ledger.hides(one.folder, speaker)]
    return sorted(mine, key=lambda one: -one.used_at)


def states(ledger: Ledger) -> dict[str, str]:
    """What each session that is not idle is doing."""
    waiting = {need.asked.turn for need in ledger.open_needs()}
    unfinished = sorted(ledger.unfinished(), key=lambda turn: turn.id in waiting)
    return {turn.session: "Needs you" if turn.id in waiting else "Working" for turn in unfinished}


def likely_project(ledger: Ledger, speaker: Speaker) -> str:
    """The one last used in this chat, or the only one there is."""
    names, last = list(projects(ledger, speaker)), ledger.chat_of(speaker).last_project
    return last if last in names else names[0] if len(names) == 1 else ""


def current(ledger: Ledger, speaker: Speaker) -> Session:
    chat = ledger.chat_of(speaker)
    if not chat.session:
        return start(ledger, speaker, likely_project(ledger, speaker))
    if ledger.now - chat.used_at > 3600:
        chat.used_at = ledger.now
        ledger.chats.put(chat)
    return ledger.sessions[chat.session]


def has_project(ledger: Ledger, session: Session) -> bool:
    """False once the desk has removed its project, or pointed the name at another folder."""
    return not session.project or config.project_folders(ledger.settings).get(session.project) == session.folder
