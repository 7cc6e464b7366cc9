"""The kit's messages as Bot API calls. Styles go as entities, so no text is ever parsed as markup."""

import re
from collections.abc import Sequence
from contextlib import suppress

from telegram import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions, MessageEntity

from farhand.connectors.kit.platform import Limits, Part, Refused
from farhand.connectors.telegram.client import Client, Unchanged
from farhand_schemas.apps import APPS
from farhand_schemas.outbound import RichText

LIMITS = Limits(
    text_units=APPS["telegram"].text_limit, text_bytes=32768, spans=100, burst=10, per_second=1, glimpse_seconds=2
)
UPLOAD_BYTES = 50_000_000
BUTTONS_IN_A_ROW = 8
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)
_ENTITY_TYPES = {"strike": "strikethrough", "quote": "blockquote", "folded": "expandable_blockquote"}
_BUTTON_STYLES = {"plain": None, "good": "success", "danger": "danger"}


class Sender:
    limits = LIMITS

    def __init__(self, client: Client) -> None:
        self._client, self._bot = client, client.bot
        self.identity = client.bot.token.partition(":")[0]

    def is_direct(self, chat: str) -> bool:
        return not chat.startswith("-")

    async def probe(self) -> None:
        with self._client.faults():
            await self._bot.get_me()

    async def post(self, chat: str, part: Part, *, silent: bool) -> str:
        with self._client.faults():
            sent = await self._bot.send_message(
                chat,
                part.body.text,
                entities=entities(part.body),
                reply_markup=_keyboard(part),
                link_preview_options=_NO_PREVIEW,
                disable_notification=silent or None,
            )
        return str(sent.message_id)

    async def edit(self, chat: str, message: str, part: Part) -> None:
        with suppress(Unchanged), self._client.faults():
            await self._bot.edit_message_text(
                part.body.text,
                chat,
                int(message),
                entities=entities(part.body),
                reply_markup=_keyboard(part),
                link_preview_options=_NO_PREVIEW,
            )

    async def upload(self, chat: str, name: str, data: bytes, *, caption: str, silent: bool) -> None:
        if len(data) > UPLOAD_BYTES:
            raise Refused("its file is over Telegram's limit of 50 MB")
        with self._client.faults():
            await self._bot.send_document(
                chat, data, filename=name, caption=caption or None, disable_notification=silent or None
            )

    async def set_menu(self, commands: Sequence[tuple[str, str]]) -> None:
        named = [(name.replace("-", "_"), (summary or name)[:256]) for name, summary in commands]
        with self._client.faults():
            await self._bot.set_my_commands([each for each in named if re.fullmatch("[a-z0-9_]{1,32}", each[0])][:100])


def entities(body: RichText) -> list[MessageEntity] | None:
    """Spans come outermost first. Telegram allows nothing inside code, and no quotation inside another."""
    found, code_end, quote_end = [], 0, 0
    for span in body.spans:
        is_quote = span.style in ("quote", "folded")
        if span.start < (quote_end if is_quote else code_end):
            continue
        if is_quote:
            quote_end = span.end
        elif span.style in ("code", "pre"):
            code_end = span.end
        kind = _ENTITY_TYPES.get(span.style, span.style)
        found.append(MessageEntity(kind, span.start, span.end - span.start, language=span.language or None))
    if found and not body.text.isascii():
        return list(MessageEntity.adjust_message_entities_to_utf_16(body.text, found))
    return found or None


def _keyboard(part: Part) -> InlineKeyboardMarkup | None:
    rows = [
        [
            InlineKeyboardButton(button.label, callback_data=button.action, style=_BUTTON_STYLES[button.style])
            for button in row[first : first + BUTTONS_IN_A_ROW]
        ]
        for row in part.buttons
        for first in range(0, len(row), BUTTONS_IN_A_ROW)
    ]
    return InlineKeyboardMarkup(rows) if rows else None
