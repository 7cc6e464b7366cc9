"""Slack's payloads as neutral events.

Only the fields that matter are read, so a new kind of content cannot make an event unreadable.
"""

import re
from collections.abc import Callable
from typing import Any, Literal

from farhand_schemas.apps import APPS
from farhand_schemas.ids import Account, Chat
from farhand_schemas.inbound import Attachment, Message, Tap

APP = "slack"
_SAID = (None, "file_share", "thread_broadcast", "me_message")
"""The subtypes of what a person says."""
_CLIPS = {"slack_audio": "audio clip", "slack_video": "video clip"}
_ENCODED = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_TYPED_COMMAND = re.compile(r"\s*/farhand(?:\s+|\Z)")
Json = dict[str, Any]
SessionOf = Callable[[str, str], str]


def position(ts: str) -> int:
    """A message's timestamp, which is its id, in microseconds."""
    seconds, _, fraction = ts.partition(".")
    return int(seconds + fraction.ljust(6, "0"))


def timestamp(position: int | str) -> str:
    return "{}.{:06}".format(*divmod(int(position), 1_000_000))


def message(
    event: Json, channel: str, *, bot: str, session_of: SessionOf, seen_at: float, platform_time: float
) -> Message | None:
    """The same for a `message`, an `app_mention` and an entry in a history. None for what no person said."""
    user = event.get("user")
    if event.get("subtype") not in _SAID or event.get("bot_id") or user in (None, bot, "USLACKBOT"):
        return None
    shares = [each for each in event.get("attachments") or () if each.get("is_share") or each.get("is_msg_unfurl")]
    own = _decoded(re.sub(rf"\A\s*<@{re.escape(bot)}(\|[^<>]*)?>[:,]?\s*", "", event.get("text") or ""))
    text = "\n\n".join(filter(None, [own, *(_decoded(each.get("text") or "") for each in shares)]))
    files = [file for holder in (event, *shares) for file in holder.get("files") or ()]
    if not (text or files):
        return None
    origin = "forwarded" if shares else "caption" if files else _origin(own)
    command = _TYPED_COMMAND.match(text) if origin == "typed" else None
    direct, at = channel.startswith("D"), position(event["ts"])
    root = position(event.get("thread_ts") or event["ts"])
    session = session_of(user, str(root)) if direct and root != at else ""
    return Message(
        chat=Chat(APP, str(user) if direct else channel),
        account=Account(APP, str(user)),
        direct=direct,
        text=_command(text[command.end() :]) if command else text,
        origin=origin,
        files=[_attachment(file) for file in files if file.get("subtype") not in _CLIPS],
        unreadable=next((_CLIPS[file["subtype"]] for file in files if file.get("subtype") in _CLIPS), ""),
        session=session,
        reply_to=0 if session or root == at else root,
        seen_at=seen_at,
        age=max(0.0, platform_time - at / 1e6),
        position=at,
        more=APPS[APP].may_have_cut(own),
    )


def slash_command(payload: Json, *, place: str, position: int, seen_at: float) -> Message:
    """The payload does not say whose direct chat it was given in, so `direct` is left for the caller to set."""
    user, text = str(payload["user_id"]), _command(_decoded(payload.get("text") or ""))
    return Message(
        chat=Chat(APP, user),
        account=Account(APP, user),
        direct=False,
        text=text,
        private=place,
        seen_at=seen_at,
        position=position,
    )


def tap(payload: Json, *, place: str, session_of: SessionOf, seen_at: float) -> Tap:
    user, action = str((payload.get("user") or {}).get("id") or ""), payload["actions"][0]
    container = payload.get("container") or {}
    root = container.get("thread_ts") or (payload.get("message") or {}).get("thread_ts")
    return Tap(
        chat=Chat(APP, user),
        account=Account(APP, user) if user else None,
        action=str((action.get("selected_option") or action)["value"]),
        session=session_of(user, str(position(root))) if root else "",
        private=place if container.get("is_ephemeral") else "",
        seen_at=seen_at,
    )


def _origin(text: str) -> Literal["typed", "quoted"]:
    return "quoted" if text.lstrip().startswith((">", "`")) else "typed"


def _command(words: str) -> str:
    words = words.strip() or "help"
    return words if words.startswith("/") else f"/{words}"


def _attachment(file: Json) -> Attachment:
    """An event may name a file by its id alone."""
    source = file.get("url_private_download") or file.get("url_private") or file["id"]
    return Attachment(str(file.get("name") or "file"), str(source), int(file.get("size") or 0))


def _decoded(text: str) -> str:
    return _ENCODED.sub(_as_typed, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _as_typed(found: re.Match[str]) -> str:
    target, label = found[1], found[2]
    if target[0] in "@#":
        return target[0] + (label or target[1:])
    if target[0] == "!":
        return label or f"@{target[1:]}"
    if not label or label == target or target.startswith(("mailto:", "tel:")):
        return label or target.removeprefix("mailto:")
    # Slack makes a link of anything like a host name, README.md included.
    return label if target == f"http://{label}" else f"{label} ({target})"
