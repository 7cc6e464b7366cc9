"""What a message or a tap is: part of a paste, a command, an answer to a card, or a prompt."""

from msgspec.structs import replace

from farhand.bridge.core import commands, late, needs, prompts, sessions, turns
from farhand.bridge.core.commands import Conversation, Handler
from farhand.bridge.core.ledger import Ledger
from farhand.bridge.core.prompts import MOST_CHARACTERS, MOST_FILES
from farhand.bridge.core.records import Paste, Session, Speaker, Turn
from farhand_bus import files
from farhand_schemas.apps import app_named, utf16_length
from farhand_schemas.inbound import PASTE_SECONDS, Message, Tap, is_stop
from farhand_schemas.outbound import Block, View

COPY_ABOVE = "The card above is from another session, so that decided nothing. Tap its button, or reply to it."


def route(ledger: Ledger, speaker: Speaker, said: Message | Tap, *, is_late: bool = False) -> None:
    if isinstance(said, Tap):
        handler = commands.BUTTONS.get(said.verb, lambda *_: commands.STALE_BUTTON)
        return _run(ledger, speaker, said, handler, said.action.partition(":")[2])
    chat = ledger.chat_of(speaker)
    paste, chat.paste = chat.paste, None
    if paste:
        ledger.chats.put(chat)
        ledger.tx.clear_timer("paste", chat.id)
        if is_stop(said):
            turn = _turn(ledger, speaker, paste.message)
            turn.session = turn.session or sessions.current(ledger, speaker).id
            turns.cancel(ledger, turn)
        elif _continues(paste.message, said):
            return _take(ledger, speaker, _joined(paste, said))
        else:
            _whole(ledger, speaker, paste)
    _take(ledger, speaker, Paste(said, is_late, len(said.text) > MOST_CHARACTERS, _seam(said)))


def _continues(first: Message, then: Message) -> bool:
    apart = abs(then.sent_at - first.sent_at)
    alike = bool(first.files) == bool(then.files) and first.session == then.session
    # Platforms date a message to the second.
    return apart <= PASTE_SECONDS + 1 and alike and not (then.unreadable or then.private)


def _joined(paste: Paste, part: Message) -> Paste:
    first = paste.message
    seam = "\n" * bool(first.text and part.text) if part.files else paste.seam
    text = "" if paste.too_long else first.text + seam + part.text
    origin = "forwarded" if "forwarded" in (first.origin, part.origin) else "caption" if part.files else first.origin
    joined = replace(part, text=text, origin=origin, files=first.files + part.files, unreadable=first.unreadable)
    return Paste(joined, paste.late, paste.too_long or len(text) > MOST_CHARACTERS, _seam(part))


def _seam(part: Message) -> str:
    """An app cuts a paste at a break where it can, and drops the break. Only a cut in a word fills the part."""
    at_a_break = part.more and utf16_length(part.text) < app_named(part.chat.app).paste_limit - 1
    return "\n" if at_a_break and len(part.text.split(maxsplit=1)) > 1 and not part.text[-1].isspace() else ""


def _take(ledger: Ledger, speaker: Speaker, paste: Paste) -> None:
    if not paste.message.more or is_stop(paste.message):
        return _whole(ledger, speaker, paste)
    chat = ledger.chat_of(speaker)
    chat.paste = paste
    ledger.chats.put(chat)
    ledger.tx.set_timer("paste", chat.id, ledger.now + PASTE_SECONDS)


def paste_ended(ledger: Ledger, chat_id: str) -> None:
    chat = ledger.chats[chat_id]
    paste, chat.paste = chat.paste, None
    ledger.chats.put(chat)
    if paste:
        _whole(ledger, chat.speaker, paste)


def _whole(ledger: Ledger, speaker: Speaker, paste: Paste) -> None:
    message, refusal, command = paste.message, _refusal(ledger, paste), _command(paste.message)
    if paste.late:
        return late.hold(ledger, speaker, None if refusal or command else _turn(ledger, speaker, message))
    thread = sessions.find(ledger, message.session, speaker)
    if thread and thread.id != ledger.chat_of(speaker).session:
        sessions.join(ledger, speaker, thread)
        ledger.show(speaker, "Back in this session.", thread=thread, silent=True)
    if refusal:
        ledger.show(speaker, View([Block(refusal, limit=400)]), thread=thread)
    elif command:
        _run(ledger, speaker, message, *command)
    else:
        _answer_or_prompt(ledger, speaker, message, thread)


def _answer_or_prompt(ledger: Ledger, speaker: Speaker, message: Message, thread: Session | None) -> None:
    shown, may_decide = needs.above(ledger, speaker, message), message.origin == "typed" and not message.files
    if may_decide and needs.may_mean_a_copy(ledger, speaker, message, shown):
        late.ask_first(ledger, _turn(ledger, speaker, message), COPY_ABOVE, thread)
    elif not (may_decide and needs.typed(ledger, speaker, message, shown)):
        # A reply to an open card is for that card's session.
        session = ledger.context(shown[0])[1] if message.reply_to and shown else sessions.current(ledger, speaker)
        turns.submit(ledger, _turn(ledger, speaker, message), session)


def _refusal(ledger: Ledger, paste: Paste) -> str:
    """Why none of it can be passed on, or nothing."""
    message, megabytes = paste.message, ledger.settings.limits.attachment_megabytes
    if paste.too_long:
        return f"That is over {MOST_CHARACTERS:,} characters, and was not run. Send it as a file."
    if message.unreadable or not (message.text.strip() or message.files):
        return f"This {message.unreadable or 'message'} was not passed on. Send text or files in the direct chat."
    if len(message.files) > MOST_FILES:
        return f"That is over {MOST_FILES} files, and was not run."
    if large := next((file for file in message.files if file.size > megabytes * 1_000_000), None):
        return f"Nothing was run, because a file is over {megabytes} MB: {large.name}"
    return ""


def _turn(ledger: Ledger, speaker: Speaker, message: Message) -> Turn:
    # Someone else's paste is not the person's own words.
    attached = [replace(file, pasted=file.pasted and message.origin != "forwarded") for file in message.files]
    turn = turns.new(ledger, speaker, files.pack(ledger.home, prompts.words(message)), message.seen_at, attached)
    turn.age, turn.position = message.age, message.position
    turn.mode = "ask" if message.overtaking else turn.mode  # what was missed may have left Act
    turn.session = message.session if sessions.find(ledger, message.session, speaker) else ""
    return turn


def _command(message: Message) -> tuple[Handler, str] | None:
    if message.command is None:
        return None
    verb, rest = message.command
    if found := commands.named(verb):
        return found.run, rest
    # With any other prefix, an unknown verb is more likely a word such as !important.
    words = commands.near_miss(verb) or (commands.NO_SUCH if message.text.lstrip()[0] == "/" else "")
    return (lambda *_: words, "") if words else None


def _run(ledger: Ledger, speaker: Speaker, said: Message | Tap, handler: Handler, argument: str) -> None:
    conversation, before = Conversation(ledger, speaker, said), ledger.chat_of(speaker).session
    if not (view := handler(conversation, argument)):
        return
    # News of another session must not invite a reply in this thread, which would switch back.
    thread = sessions.find(ledger, said.session, speaker) if ledger.chat_of(speaker).session == before else None
    is_picker = isinstance(view, View) and view.kind == "picker"
    ledger.show(
        speaker,
        view,
        conversation.folders,
        thread=None if thread is None or ledger.hides(thread.folder, speaker) else thread,
        private=said.private if is_picker or isinstance(said, Tap) else "",
        priority="control" if is_stop(said) else "normal",
    )
