"""Starting sessions, choosing their project, and going back to them."""

from farhand.bridge.core import posting, sessions
from farhand.bridge.core.commands import STALE_BUTTON, Conversation, button, command
from farhand.bridge.core.words import dotted, header, session_name
from farhand_schemas.ids import derived_id
from farhand_schemas.outbound import Block, Button, Choice, View

MOST_LISTED = 30
SESSIONS_LISTED, SESSIONS_SEARCHED = 8, 200
NO_PROJECTS = "There are no projects yet. On the computer, run: farhand project add FOLDER"


def _opens(project: str, label: str) -> Button:
    return Button(label, f"code:{derived_id(project)}")  # a name may be too long for a button's data


def _start(conversation: Conversation, project: str) -> View:
    session = conversation.start_session(project)
    return View([header(session), Block("New session. Write what you want done.")])


def _project_names(conversation: Conversation) -> list[Choice]:
    return [Choice(name, name) for name in conversation.projects()]


def _kinds(conversation: Conversation) -> list[Choice]:
    return [
        Choice("Chat only", "chat"),
        *(Choice(f"Code in {name}", f"code {name}") for name in conversation.projects()),
    ]


@button("new")
@command(
    "new",
    "Start a session",
    detail="A Code session works in a project, and a Chat session in an empty folder. A running turn goes on.",
    usage="[chat | code [PROJECT]]",
    argument="kind",
    suggest=_kinds,
)
def new(conversation: Conversation, argument: str) -> View | str | None:
    kind, _, name = argument.partition(" ")
    likely = sessions.likely_project(conversation.ledger, conversation.speaker)
    if kind.casefold() == "chat":
        return _start(conversation, "")
    if kind.casefold() == "code":
        return project(conversation, name.strip() or likely)
    if argument:
        return project(conversation, argument)
    rows = [[_opens(likely, f"Code in {likely}")]] if likely else []
    if len(conversation.projects()) > len(rows):
        rows.append([Button("Choose a project", "projects:")])
    return View([Block("What kind of session?")], [*rows, [Button("Chat only", "chat:")]], kind="picker")


@button("projects")
@command(
    "projects",
    "List the projects",
    detail="Tap one to start a session in it. Projects are added on the computer.",
    aliases=("repos",),
)
def projects(conversation: Conversation, _: str) -> View | str:
    names = conversation.projects()
    if not names:
        return NO_PROJECTS
    more = (
        [Block(conversation.spelled("For the others, send /project and a name."), "note")]
        if len(names) > MOST_LISTED
        else []
    )
    rows = [[_opens(name, f"{n}. {name}")] for n, name in enumerate(names[:MOST_LISTED], 1)]
    return View(
        [Block("Projects", "title"), Block("Tap one to start a session in it.", tight=True), *more], rows, kind="picker"
    )


@command(
    "project",
    "Start a session in a project",
    detail="Give its name, or its number in /projects. A path is never accepted.",
    usage="NAME | NUMBER",
    argument="project",
    suggest=_project_names,
)
def project(conversation: Conversation, wanted: str) -> View | str | None:
    names = conversation.projects()
    if not wanted or not names:
        return projects(conversation, "")
    by_number = {str(n): name for n, name in enumerate(names, 1)}
    known = by_number | {name.casefold(): name for name in names}
    if found := (wanted if wanted in names else known.get(wanted.casefold())):
        return _start(conversation, found)
    return "No project has that name or number. See /projects."


@button("code")
def code(conversation: Conversation, id: str) -> View | str:
    found = [name for name in conversation.projects() if derived_id(name) == id]
    return _start(conversation, found[0]) if found else "That project is not available. See /projects."


@button("chat")
def chat(conversation: Conversation, _: str) -> View:
    return _start(conversation, "")


def _recent(conversation: Conversation) -> list[Choice]:
    ledger, speaker = conversation.ledger, conversation.speaker
    current, found = ledger.chat_of(speaker).session, sessions.recent(ledger, speaker, SESSIONS_SEARCHED)
    states = sessions.states(ledger)
    return [
        Choice(("✓ " if one.id == current else "") + dotted(states.get(one.id, ""), session_name(one)), one.id)
        for one in map(conversation.mention, found)
    ]


@button("sessions")
@command(
    "sessions",
    "Go back to a session, from any of your apps",
    detail="It lists the latest. With words, it lists those whose first message has them.",
    usage="[WORDS]",
    aliases=("resume",),
    argument="session",
    suggest=_recent,
)
def list_sessions(conversation: Conversation, wanted: str) -> View | str | None:
    if sessions.find(conversation.ledger, wanted, conversation.speaker):  # a suggestion was taken
        return join(conversation, wanted)
    found = [one for one in _recent(conversation) if wanted.casefold() in one.label.casefold()][:SESSIONS_LISTED]
    if not found:
        return "No session begins with those words. See /sessions." if wanted else "There are no sessions yet."
    rows = [[Button(one.label, f"join:{one.argument}")] for one in found]
    return View([Block("Sessions", "title"), Block("Tap one to go on with it here.", tight=True)], rows, kind="picker")


@button("join")
def join(conversation: Conversation, id: str) -> View | str:
    ledger, speaker = conversation.ledger, conversation.speaker
    session = sessions.find(ledger, id, speaker)
    if session is None or ledger.hides(session.folder, speaker):
        return STALE_BUTTON
    sessions.join(ledger, speaker, conversation.mention(session))
    for need in ledger.open_needs():
        if ledger.context(need)[0].session == session.id and not posting.card_in(need, speaker):
            posting.post(ledger, need, speaker)
    return View([header(session), Block(f"This chat is now on: {session.title or 'a new session'}", limit=200)])
