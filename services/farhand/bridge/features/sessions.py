"""Starting sessions, and choosing their project."""

from farhand.bridge.core import sessions
from farhand.bridge.core.commands import Conversation, button, command
from farhand.bridge.core.words import header
from farhand_schemas.ids import derived_id
from farhand_schemas.outbound import Block, Button, View

MOST_LISTED = 30
NO_PROJECTS = "There are no projects yet. On the computer, run: farhand project add FOLDER"


def _opens(project: str, label: str) -> Button:
    return Button(label, f"code:{derived_id(project)}")  # a name may be too long for a button's data


def _start(conversation: Conversation, project: str) -> View:
    session = conversation.start_session(project)
    return View([header(session), Block("New session. Write what you want done.")])


@command("new", "Start a session", usage="[chat | code [PROJECT]]")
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
    return View([Block("What kind of session?")], [*rows, [Button("Chat only", "chat:")]])


@button("projects")
@command("projects", "List the projects", aliases=("repos",))
def projects(conversation: Conversation, _: str) -> View | str:
    names = conversation.projects()
    if not names:
        return NO_PROJECTS
    more = [Block("For the others, send /project and a name.", "note")] if len(names) > MOST_LISTED else []
    rows = [[_opens(name, f"{n}. {name}")] for n, name in enumerate(names[:MOST_LISTED], 1)]
    return View([Block("Projects", "title"), Block("Tap one to start a session in it.", tight=True), *more], rows)


@command("project", "Start a session in a project", usage="NAME | NUMBER")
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
