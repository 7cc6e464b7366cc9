"""Telegram's updates as neutral events.

Only the fields that matter are read, so a new kind of content cannot make an update unreadable and block the rest.
"""

from typing import Any, Literal

from farhand.connectors.telegram.sending import LIMITS
from farhand_schemas.apps import utf16_length
from farhand_schemas.ids import Account, Chat
from farhand_schemas.inbound import Message, Tap

APP = "telegram"
KINDS = ["message", "callback_query"]
NEAR_LIMIT = LIMITS.text_units - 600
"""An app splits a long paste at a line or a word, so a first part can be well short of the limit."""
_QUOTING = ("blockquote", "expandable_blockquote", "code", "pre")
_ATTACHMENTS = {
    "animation": "animation",  # it comes with a `document` too
    "photo": "photo",
    "document": "file",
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
    attachment = next((word for field, word in _ATTACHMENTS.items() if field in message), "")
    if not text and not attachment:
        return None
    return Message(
        chat=chat,
        account=account,
        name=_name(sender),
        direct=direct,
        text=text,
        origin=_origin(message),
        attachment=attachment,
        seen_at=seen_at,
        age=max(0.0, platform_time - message["date"]),
        position=message["message_id"],
        more="text" in message and utf16_length(text) >= NEAR_LIMIT,
    )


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
