"""First words, and help."""

from farhand.bridge.core.commands import Conversation, command, menu
from farhand.bridge.core.words import header
from farhand_schemas.outbound import Block, Button, View


@command("lockdown", "Block this bot until it is lifted on the computer")
def lockdown(conversation: Conversation, _: str) -> str:
    """Policy acts on it for the chat apps, so only the terminal chat gets this far."""
    return "At the desk, run: farhand lockdown on"


@command("help", "List the commands")
def help_(conversation: Conversation, _: str) -> View:
    lines = [" ".join(filter(None, [conversation.spelled(f"/{c.name}"), c.usage, "–", c.summary])) for c in menu()]
    return View([Block("Write what you want done, and the agent gets to work."), Block("\n".join(lines))])


@command("start", "Say hello", in_menu=False)
def start(conversation: Conversation, _: str) -> View:
    text = (
        "Farhand is ready. Write what you want done; the agent asks before it changes anything. /help lists the rest."
    )
    return View(
        [header(conversation.session()), Block(conversation.spelled(text))], [[Button("Choose a project", "projects:")]]
    )
