"""The Telegram Bot API."""

import asyncio
import itertools
import json
import math
import re
import time
from email.utils import formatdate

from aiohttp import web

from tests.standins import platform
from tests.standins.platform import Request

TOKEN = "7000000001:AAStandInTokenForTests_0123456789ab"
JSON_FIELDS = {"entities", "reply_markup", "link_preview_options", "allowed_updates", "commands", "scope"}
KINDS = {"sendMessage": "post", "editMessageText": "edit", "sendDocument": "upload", "getMe": "probe"}
QUOTES = {"blockquote", "expandable_blockquote"}
STYLES = {"strikethrough": "strike", "blockquote": "quote", "expandable_blockquote": "folded"}


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status, self.description, self.parameters = status, description, parameters


class Violation(Refusal):
    def __init__(self, description):
        super().__init__(400, f"Bad Request: {description}")


class Message(platform.Message):
    def __init__(self, phone, params):
        silent, file = params.get("disable_notification", False), params.get("document", (None, None))
        super().__init__(phone, next(phone.platform.message_ids), silent=silent, file=file)
        self.show(params)

    def show(self, params):
        text, self.entities, self.keyboard = content(params)
        data = text.encode("utf-16-le")
        styles = [
            (STYLES.get(e["type"], e["type"]), data[2 * e["offset"] :][: 2 * e["length"]].decode("utf-16-le"))
            for e in self.entities
        ]
        self.display(text, styles, [(key["text"], key["callback_data"]) for row in self.keyboard for key in row])

    async def press(self, action, by=None):
        telegram = self.phone.platform
        query = {
            "id": str(next(telegram.query_ids)),
            "from": (by or self.phone).user,
            "chat_instance": "1",
            "message": self.wire(),
            "data": action,
        }
        telegram.push(callback_query=query)
        return query["id"]

    def wire(self):
        telegram = self.phone.platform
        said = {"text": self.text} if self.file_name is None else {}
        return {"message_id": self.id, "date": int(telegram.now()), "chat": self.phone.chat, "from": telegram.me} | said


class Phone(platform.Phone):
    def __init__(self, telegram, number):
        super().__init__(telegram, number)
        self.user = {"id": number, "is_bot": False, "first_name": f"User {number}"}
        self.chat = {"id": number, "type": "private"}

    async def say(self, text, *, age=0, forwarded=False, reply_to=None, **fields):
        """`fields` are the Bot API's; `text` may be None beside them."""
        sent = int(self.platform.now() - age)
        message = {"message_id": next(self.platform.message_ids), "date": sent, "chat": self.chat, "from": self.user}
        if text is not None:
            assert len(text) <= 4096, "a phone splits a longer text"
            message["text"] = text
        if forwarded:
            message["forward_origin"] = {"type": "hidden_user", "date": sent - 60, "sender_user_name": "Someone"}
        if reply_to:
            message["reply_to_message"] = reply_to.wire()
        return self.platform.push(message=message | fields)

    async def command(self, words):
        return await self.say(f"/{words}")

    async def attach(self, files, text=""):
        fields = ({"caption": text} if text else {}) | ({"media_group_id": "7"} if len(files) > 1 else {})
        for name, data in files.items():
            self.platform.files[id := f"file{len(self.platform.files)}"] = data
            await self.say(None, document={"file_id": id, "file_name": name, "file_size": len(data)}, **fields)
            fields.pop("caption", None)

    async def say_in_group(self, text):
        return await self.say(text, chat={"id": -5, "type": "supergroup"})


class Telegram(platform.StandIn):
    name, bot, recalls = "telegram", "farhand_test_bot", False

    def __init__(self, validate=True, burst=20, per_second=1.0):
        super().__init__()
        if validate:
            import aiogram.methods  # noqa: F401  (now, since it takes seconds)
        self.token, self.burst, self.per_second = TOKEN, burst, per_second
        self.updates = []
        """Those not yet acknowledged."""
        self.next_update_id = 100
        self.allowed_updates, self.webhook, self.files, self.menu = [], "", {}, []
        self.message_ids, self.query_ids = itertools.count(1), itertools.count(9000)
        self._validate, self._allowance, self._banned, self._poll = validate, {}, {}, None

    @property
    def tokens(self):
        return {"telegram": self.token}

    @property
    def bot_id(self):
        return self.token.split(":")[0]

    @property
    def settings(self):
        return {"api_url": self.url}

    @property
    def me(self):
        return {"id": int(self.bot_id), "is_bot": True, "first_name": "Farhand", "username": self.bot}

    @property
    def listeners(self):
        return int(self._poll is not None)

    def revoke(self, *, new_bot=False):
        self.token = f"{int(self.bot_id) + new_bot}:{self.token.partition(':')[2][:-1]}{chr(ord(self.token[-1]) + 1)}"

    def _new_phone(self, number):
        return Phone(self, number)

    def push(self, **update):
        """Queue a raw update, unless the bot's remembered filter leaves its kind out."""
        id, self.next_update_id = self.next_update_id, self.next_update_id + 1
        if not self.allowed_updates or update.keys() & set(self.allowed_updates):
            self.updates.append({"update_id": id, **update})
            self.notify()
        return id

    async def _serve(self, http):
        token, _, method = http.path.removeprefix("/file").removeprefix("/bot").partition("/")
        params = await read_params(http.clone(client_max_size=51 << 20))
        kind = "download" if http.path.startswith("/file/") else KINDS.get(method, "")
        request = Request(method, params, kind, self._phones.get(params.get("chat_id")), content(params)[0])
        self.requests.append(request)
        self.notify()
        try:
            if token != self.token:
                raise Refusal(401, "Unauthorized") if re.fullmatch(r"\d+:\S+", token) else Refusal(404, "Not Found")
            if fault := self._fault_for(request):
                return await self._spoil(fault, http, request)
            if kind == "download":
                request.status = 200
                return web.Response(body=self.files[method.removeprefix("documents/")])
            request.status, body = 200, {"ok": True, "result": await self._perform(request)}
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{method}: {refusal.description}")
            request.status = refusal.status
            body = {"ok": False, "error_code": refusal.status, "description": refusal.description}
            body |= {"parameters": refusal.parameters} if refusal.parameters else {}
        finally:
            self.notify()
        return web.json_response(body, status=request.status, headers={"Date": formatdate(self.now(), usegmt=True)})

    async def _spoil(self, fault, http, request):
        if fault.how == "refuse":
            raise Refusal(400, f"Bad Request: {fault.description or 'the content is invalid'}")
        if isinstance(fault.how, str):
            return await self._misbehave(fault.how, http, request, lambda: self._perform(request))
        if fault.how == 429:
            raise self._ban(request.params.get("chat_id"), fault.parameters["retry_after"])
        raise Refusal(fault.how, fault.description or "Something went wrong", **fault.parameters)

    async def _perform(self, request):
        method, params = request.method, request.params
        if not hasattr(self, f"_api_{method}"):
            self.violations.append(f"{method}: unknown method")
            raise Refusal(404, "Not Found")
        if self._validate:
            check_against_models(method, params)
        if request.kind in ("post", "edit", "upload"):
            self._admit_write(params)
        return await getattr(self, f"_api_{method}")(params)

    def _ban(self, chat_id, seconds):
        self._banned[chat_id] = time.monotonic() + seconds
        return Refusal(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)

    def _admit_write(self, params):
        chat_id, now = params["chat_id"], time.monotonic()
        if chat_id not in self._phones:
            raise Refusal(400, "Bad Request: chat not found")
        if self._phones[chat_id].blocked:
            raise Refusal(403, "Forbidden: bot was blocked by the user")
        if (left := self._banned.get(chat_id, 0) - now) > 0:
            self.violations.append(f"wrote to chat {chat_id} with {left:.2f} s of its wait left")
            raise self._ban(chat_id, math.ceil(left))
        allowance, then = self._allowance.get(chat_id, (self.burst, now))
        allowance = min(self.burst, allowance + (now - then) * self.per_second)
        if allowance < 1:
            raise self._ban(chat_id, math.ceil((1 - allowance) / self.per_second))
        self._allowance[chat_id] = allowance - 1, now

    async def _api_getMe(self, params):
        return self.me

    async def _api_getWebhookInfo(self, params):
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": len(self.updates)}

    async def _api_deleteWebhook(self, params):
        self.webhook = ""
        if params.get("drop_pending_updates"):
            self.updates.clear()
        return True

    async def _api_getUpdates(self, params):
        if self.webhook:
            raise Refusal(409, "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook")
        self.allowed_updates = params.get("allowed_updates", self.allowed_updates)
        offset = params.get("offset", 0)
        self.acknowledged |= {update["update_id"] for update in self.updates if update["update_id"] < offset}
        self.updates = [update for update in self.updates if update["update_id"] >= offset]
        self._poll = mine = object()
        self.notify()
        try:
            async with asyncio.timeout(min(params.get("timeout", 0), 50)):
                while not self.updates and self._poll is mine:
                    await self._changed.wait()
        except TimeoutError:
            pass
        finally:
            ousted = self._poll is not mine
            self._poll = self._poll if ousted else None
        if ousted:
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return self.updates[: params.get("limit", 100)]

    async def _api_sendMessage(self, params):
        check_text(params)
        return self._post(params)

    async def _api_sendDocument(self, params):
        if not params["document"][1]:
            raise Refusal(400, "Bad Request: file must be non-empty")
        if len(params["document"][1]) > 50_000_000:
            raise Violation("file is too big")
        if len(params.get("caption", "")) > 1024:
            raise Violation("message caption is too long")
        return self._post(params)

    def _post(self, params):
        phone = self._phones[params["chat_id"]]
        phone.messages.append(Message(phone, params))
        return phone.messages[-1].wire()

    async def _api_editMessageText(self, params):
        check_text(params)
        message = next((m for m in self._phones[params["chat_id"]].messages if m.id == params["message_id"]), None)
        if message is None or message.deleted:
            raise Refusal(400, "Bad Request: message to edit not found")
        if message.file_name is not None:
            raise Violation("there is no text in the message to edit")
        if content(params) == (message.text, message.entities, message.keyboard):
            raise Refusal(400, "Bad Request: message is not modified: specified new message content is the same")
        message.show(params)
        return message.wire()

    async def _api_getFile(self, params):
        id = params["file_id"]
        if id not in self.files or len(self.files[id]) > 20 << 20:
            raise Refusal(400, f"Bad Request: {'file is too big' if id in self.files else 'invalid file_id'}")
        return {"file_id": id, "file_unique_id": id, "file_size": len(self.files[id]), "file_path": f"documents/{id}"}

    async def _api_answerCallbackQuery(self, params):
        if params["callback_query_id"] in self.acknowledged:
            raise Refusal(400, "Bad Request: query is too old and response timeout expired or query ID is invalid")
        self.acknowledged.add(params["callback_query_id"])
        return True

    async def _api_setMyCommands(self, params):
        commands = [(each["command"], each["description"]) for each in params["commands"]]
        if len(commands) > 100 or not all(
            re.fullmatch("[a-z0-9_]{1,32}", c) and 0 < len(d) <= 256 for c, d in commands
        ):
            raise Violation("BOT_COMMAND_INVALID")
        self.menu, self.commands = commands, [name for name, _ in commands]
        return True


def content(params):
    keyboard = params.get("reply_markup", {}).get("inline_keyboard", [])
    return params.get("text", params.get("caption", "")), params.get("entities", []), keyboard


async def read_params(http):
    params = {}
    for name, value in (await http.post()).items():
        if isinstance(value, web.FileField):
            with value.file:
                params[name] = value.filename, value.file.read()
        elif name in JSON_FIELDS or name.startswith(("disable_", "drop_")):
            params[name] = json.loads(value)
        else:
            params[name] = int(value) if name in ("chat_id", "message_id", "offset", "limit", "timeout") else value
    return params


def check_against_models(method, params):
    from aiogram import methods
    from pydantic import BaseModel, ValidationError

    def unknown(value):
        if isinstance(value, BaseModel):
            return [*value.model_extra, *unknown(list(value.__dict__.values()))]
        return [name for each in value for name in unknown(each)] if isinstance(value, list) else []

    model = getattr(methods, method[0].upper() + method[1:])
    try:
        checked = model.model_validate(params | ({"document": "attached"} if "document" in params else {}))
    except ValidationError as error:
        raise Violation(str(error)) from None
    if names := unknown(checked):
        raise Violation(f"unknown fields {names}")


def check_text(params):
    text, entities, keyboard = content(params)
    data = text.encode("utf-16-le")
    if not text.strip():
        raise Violation("message text is empty")
    if len(data) > 2 * 4096 or len(text.encode()) > 32768:
        raise Violation("message is too long")
    if "parse_mode" in params or not params.get("link_preview_options", {}).get("is_disabled"):
        raise Violation("the text could be read as markup, or show a preview")
    if len(entities) > 100:
        raise Violation("more than 100 entities")
    ranges = [(each["offset"], each["offset"] + each["length"], each["type"]) for each in entities]
    for start, end, kind in ranges:
        if not 0 <= start < end <= len(data) // 2:
            raise Violation(f"can't parse entities: {kind} is outside the text")
        if any(0xDC00 <= int.from_bytes(data[2 * at : 2 * at + 2], "little") <= 0xDFFF for at in (start, end)):
            raise Violation(f"can't parse entities: {kind} ends in the middle of a UTF-16 symbol")
    for (start, end, kind), (inner_start, inner_end, inner) in itertools.permutations(ranges, 2):
        if start < inner_start < end < inner_end:
            raise Violation(f"can't parse entities: {kind} crosses {inner}")
        if start <= inner_start and inner_end <= end and {kind, inner} <= QUOTES:
            raise Violation("can't parse entities: nested quotations")
    if any(each["type"] == "text_link" and not re.match(r"\w+://[^/]", each["url"]) for each in entities):
        raise Violation("wrong HTTP URL")
    if any(len(row) > 8 for row in keyboard) or sum(map(len, keyboard)) > 100:
        raise Violation("reply markup is too long")
    if not all(b["text"] and 0 < len(b.get("callback_data", "").encode()) <= 64 for row in keyboard for b in row):
        raise Violation("BUTTON_DATA_INVALID")
