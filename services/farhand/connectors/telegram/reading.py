"""Telegram's updates as neutral events.

Only the fields that matter are read, so a new kind of content cannot make an update unreadable and block the rest.
"""

from typing import Any, Literal

from farhand_schemas.apps import APPS
from farhand_schemas.ids import Account, Chat
from farhand_schemas.inbound import Attachment, Message, Tap

APP = "telegram"
KINDS = ["message", "callback_query"]
_QUOTING = ("blockquote", "expandable_blockquote", "code", "pre")
_UNREADABLE = {
    "animation": "animation",  # it comes with a `document` too
    "voice": "voice message",
    "audio": "audio file",
    "video": "video",
    "video_note": "video message",
    "sticker": "sticker",
    "location": "location",
    "contact": "contact",
    "poll": "poll",
    "checklist": "checklist",
    "dice": "dice",
    "story": "story",
    "paid_media": "paid media",
    "rich_message": "rich message",
}
Json = dict[str, Any]


def identity(update: Json) -> tuple[object, ...]:
    """What tells this update from all others. Its number is not enough: they start again after an idle week."""
    if query := update.get("callback_query"):
        return update["update_id"], query["id"]
    message = update["message"]
    return update["update_id"], message["chat"]["id"], message["message_id"], message["date"]


def read(update: Json, *, seen_at: float, platform_time: float) -> Message | Tap | None:
    """None for what no person said: edits, other bots, and notices such as a pin."""
    query = update.get("callback_query")
    message = (query or update).get("message")
    sender = (query or message or {}).get("from", {})
    if not message or sender.get("is_bot"):
        return None
    chat, direct = Chat(APP, str(message["chat"]["id"])), message["chat"]["type"] == "private"
    account = Account(APP, str(sender["id"])) if sender else None
    if query:
        return Tap(chat=chat, account=account, direct=direct, action=query.get("data", ""), seen_at=seen_at)
    text = message.get("text") or message.get("caption") or ""
    unreadable = next((word for field, word in _UNREADABLE.items() if field in message), "")
    files = [] if unreadable else _files(message)
    if not (text or files or unreadable):
        return None
    return Message(
        chat=chat,
        account=account,
        name=_name(sender),
        direct=direct,
        text=text,
        origin=_origin(message),
        files=files,
        unreadable=unreadable,
        reply_to=message.get("reply_to_message", {}).get("message_id", 0),
        seen_at=seen_at,
        age=max(0.0, platform_time - message["date"]),
        position=message["message_id"],
        more="media_group_id" in message or ("text" in message and APPS[APP].may_have_cut(text)),
    )


def _files(message: Json) -> list[Attachment]:
    if file := message.get("document"):
        return [Attachment(file.get("file_name", "file"), file["file_id"], file.get("file_size", 0))]
    sizes = message.get("photo", [])  # the largest is last
    return [Attachment("photo.jpg", size["file_id"], size.get("file_size", 0)) for size in sizes[-1:]]


def _name(sender: Json) -> str:
    handle = f"(@{sender['username']})" if "username" in sender else ""
    return " ".join(filter(None, (sender.get("first_name"), sender.get("last_name"), handle)))


def _origin(message: Json) -> Literal["typed", "forwarded", "quoted", "caption"]:
    if "forward_origin" in message or "via_bot" in message:
        return "forwarded"
    if "caption" in message:
        return "caption"
    text = message.get("text", "")
    opening = len(text) - len(text.lstrip())
    quoted = any(each["type"] in _QUOTING and each["offset"] <= opening for each in message.get("entities", ()))
    return "quoted" if quoted else "typed"
