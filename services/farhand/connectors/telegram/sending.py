"""The kit's calls as Bot API requests."""

import re
from collections.abc import Sequence
from contextlib import suppress

from telegram import LinkPreviewOptions

from farhand.connectors.kit.platform import Content, Limits, Part, Platform, Refused, Send, Upload, too_large
from farhand.connectors.telegram.client import Client, Unchanged
from farhand.connectors.telegram.formatting import entities, keyboard
from farhand_schemas.apps import APPS
from farhand_schemas.inbound import Attachment
from farhand_schemas.outbound import MenuItem

_UNITS = APPS["telegram"].text_limit
LIMITS = Limits(
    text_units=_UNITS, card_units=_UNITS, text_bytes=32768, spans=100, burst=10, per_second=1, glimpse_seconds=2
)
UPLOAD_BYTES = 50_000_000
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


class Sender(Platform):
    limits = LIMITS

    def __init__(self, client: Client) -> None:
        self._client, self._bot = client, client.bot
        self.identity = client.bot.token.partition(":")[0]

    async def probe(self) -> None:
        with self._client.faults():
            await self._bot.get_me()

    async def post(self, send: Send, content: Content) -> str:
        if isinstance(content, Upload):
            return await self._upload(send, content)
        assert isinstance(content, Part)
        with self._client.faults():
            sent = await self._bot.send_message(
                send.chat,
                content.body.text,
                entities=entities(content.body),
                reply_markup=keyboard(content),
                link_preview_options=_NO_PREVIEW,
                disable_notification=send.silent or None,
            )
        return str(sent.message_id)

    async def _upload(self, send: Send, file: Upload) -> str:
        if len(file.data) > UPLOAD_BYTES:
            raise Refused("its file is over Telegram's limit of 50 MB")
        with self._client.faults():
            sent = await self._bot.send_document(
                send.chat,
                file.data,
                filename=file.name,
                caption=file.caption or None,
                disable_notification=send.silent or None,
            )
        return str(sent.message_id)

    async def edit(self, send: Send, message: str, part: Part) -> None:
        with suppress(Unchanged), self._client.faults():
            await self._bot.edit_message_text(
                part.body.text,
                send.chat,
                int(message),
                entities=entities(part.body),
                reply_markup=keyboard(part),
                link_preview_options=_NO_PREVIEW,
            )

    async def fetch(self, file: Attachment, most_bytes: int) -> bytes:
        with self._client.faults():
            found = await self._bot.get_file(file.source)
            if (found.file_size or 0) > most_bytes:
                raise too_large(most_bytes)
            return await self._client.download(found.file_path or "", most_bytes)

    async def set_menu(self, commands: Sequence[MenuItem]) -> None:
        named = [(item.name.replace("-", "_"), (item.summary or item.name)[:256]) for item in commands]
        with self._client.faults():
            await self._bot.set_my_commands([each for each in named if re.fullmatch("[a-z0-9_]{1,32}", each[0])][:100])
