"""The Telegram Bot API on loopback, with its limits, and the phones of the people who use it.

    telegram = await Telegram.start()
    phone = telegram.phone(user_id=111)
    await phone.say("make the file")
    card = await phone.wait_for("Needs you")
    await card.tap("Allow")
    await card.becomes("Allowed")
    await telegram.stop()
    assert not telegram.violations

A violation is a request that a correct client would never make. `fail` injects faults.
"""

import asyncio
import itertools
import json
import math
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.utils import formatdate

from aiohttp import web

TOKEN = "7000000001:AAStandInTokenForTests_0123456789ab"
BOT = "farhand_test_bot"
JSON_FIELDS = {"entities", "reply_markup", "link_preview_options", "allowed_updates", "commands", "scope"}
WRITES = {"sendMessage", "editMessageText", "sendDocument"}
QUOTES = {"blockquote", "expandable_blockquote"}


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.status, self.description, self.parameters = status, description, parameters


class Violation(Refusal):
    def __init__(self, description):
        super().__init__(400, f"Bad Request: {description}")


@dataclass
class Request:
    method: str
    params: dict
    at: float = field(default_factory=time.perf_counter)
    status: int | None = None
    """None until it is answered."""


@dataclass
class Fault:
    method: str
    how: int | str
    description: str
    times: float
    skip: int
    when: Callable
    parameters: dict
    hits: int = 0


class Message:
    """A message from the bot, as the phone shows it."""

    def __init__(self, phone, params):
        self.phone, self.id = phone, next(phone.telegram.message_ids)
        self.received_at = time.perf_counter()
        self.silent = params.get("disable_notification", False)
        self.file_name, self.file_bytes = params.get("document", (None, None))
        self.history = []
        """Every text it has had, oldest first."""
        self.deleted = False
        self.show(params)

    def show(self, params):
        self.text, self.entities, self.keyboard = content(params)
        self.history.append(self.text)

    @property
    def buttons(self):
        return [button["text"] for row in self.keyboard for button in row]

    def styled(self, kind):
        """The stretches of text under entities of this type."""
        data = self.text.encode("utf-16-le")
        found = [entity for entity in self.entities if entity["type"] == kind]
        return [data[2 * each["offset"] : 2 * (each["offset"] + each["length"])].decode("utf-16-le") for each in found]

    def action(self, label):
        """The data of the button with this label, or else of the first whose label holds it."""
        found = [button for row in self.keyboard for button in row if label in button["text"]]
        assert found, f"no {label!r} button on {self!r}"
        return min(found, key=lambda button: button["text"] != label)["callback_data"]

    async def tap(self, label, user_id=None):
        """Press a button. The id that comes back joins `telegram.answered` once the bot has acknowledged the press."""
        return await self.press(self.action(label), user_id)

    async def press(self, action, user_id=None):
        """Send a button's data, as a phone does that still shows an older version of the message."""
        telegram = self.phone.telegram
        query = {
            "id": str(next(telegram.query_ids)),
            "from": user(user_id or self.phone.user_id),
            "chat_instance": "1",
            "message": self.wire(),
            "data": action,
        }
        telegram.push(callback_query=query)
        return query["id"]

    async def becomes(self, wanted, timeout=15):
        await self.phone.telegram.until(lambda: self.matches(wanted), timeout, lambda: f"{wanted!r} in {self!r}")
        return self

    def matches(self, wanted):
        return wanted(self) if callable(wanted) else wanted in self.text or wanted == self.file_name

    def wire(self):
        telegram = self.phone.telegram
        said = {"text": self.text} if self.file_name is None else {}
        return {"message_id": self.id, "date": int(telegram.now()), "chat": self.phone.chat, "from": telegram.me} | said

    def __repr__(self):
        return f"<{self.file_name or self.text[:400]!r}{' ' + str(self.buttons) if self.buttons else ''}>"


class Phone:
    """One person in one chat: their direct chat with the bot, unless `chat_id` is a group's, which is negative."""

    def __init__(self, telegram, user_id, chat_id):
        self.telegram, self.user_id = telegram, user_id
        self.chat = {"id": chat_id, "type": "private" if chat_id > 0 else "supergroup"}
        self.messages = []
        self.blocked = False
        self._returned = set()

    async def say(self, text, age=0, forwarded=False, **fields):
        """Send a message and return its update id. `fields` are the Bot API's; `text` may be None beside them."""
        sent = int(self.telegram.now() - age)
        message = {"message_id": next(self.telegram.message_ids), "date": sent, "chat": self.chat}
        message["from"] = user(self.user_id)
        if text is not None:
            assert len(text) <= 4096, "a phone splits a longer text"
            message["text"] = text
        if forwarded:
            message["forward_origin"] = {"type": "hidden_user", "date": sent - 60, "sender_user_name": "Someone"}
        return self.telegram.push(message=message | fields)

    async def wait_for(self, wanted="", timeout=15):
        """The first message not yet returned that holds this text, has this file name or passes this predicate."""

        def first():
            return next((m for m in self.messages if m.id not in self._returned and m.matches(wanted)), None)

        message = await self.telegram.until(first, timeout, lambda: f"{wanted!r} among {self.messages}")
        self._returned.add(message.id)
        return message

    @property
    def texts(self):
        return [message.text for message in self.messages]


class Telegram:
    def __init__(self, token, validate, burst, per_second):
        self.token, self.bot = token, BOT
        self.burst, self.per_second = burst, per_second
        self.requests, self.violations, self.answered, self.commands = [], [], [], []
        self.updates = []
        """Those not yet acknowledged."""
        self.next_update_id = 100
        self.allowed_updates = []
        self.webhook = ""
        self.clock_offset = 0
        """Seconds by which the platform's clock is ahead of this computer's."""
        self.message_ids, self.query_ids = itertools.count(1), itertools.count(9000)
        self.port = 0
        self._validate = validate
        self._phones, self._faults, self._allowance, self._banned = {}, [], {}, {}
        self._changed = asyncio.Event()
        self._poll = self._runner = None

    @classmethod
    async def start(cls, *, token=TOKEN, validate=True, burst=20, per_second=1.0):
        """`validate=False` skips aiogram's models, which take seconds to import and time on each request."""
        if validate:
            import aiogram.methods  # noqa: F401
        telegram = cls(token, validate, burst, per_second)
        await telegram.listen()
        return telegram

    async def listen(self):
        """Accept connections; after `stop`, on the same port and with the same state."""
        server = web.Server(self._serve, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]

    async def listen_securely(self, tls):
        """Also accept TLS, until `stop`. Returns the port."""
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=tls).start()
        return self._runner.addresses[-1][1]

    async def stop(self):
        """Drop every connection and refuse new ones."""
        if runner := self._runner:
            self._runner = None
            await runner.cleanup()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def me(self):
        return {"id": int(self.token.split(":")[0]), "is_bot": True, "first_name": "Farhand", "username": self.bot}

    @property
    def polling(self):
        """Whether a long poll is open now."""
        return self._poll is not None

    def now(self):
        return time.time() + self.clock_offset

    def phone(self, user_id=111, chat_id=None):
        chat_id = chat_id or user_id
        return self._phones.setdefault(chat_id, Phone(self, user_id, chat_id))

    def push(self, **update):
        """Queue a raw update, unless the bot's remembered filter leaves its kind out."""
        id, self.next_update_id = self.next_update_id, self.next_update_id + 1
        if not self.allowed_updates or update.keys() & set(self.allowed_updates):
            self.updates.append({"update_id": id, **update})
            self._notify()
        return id

    def calls(self, method):
        return [request for request in self.requests if request.method == method]

    def fail(self, method, how, description="", *, times=1, skip=0, when=lambda params: True, **parameters):
        """Spoil requests to `method` that pass `when`, after the first `skip` of them. `times` may be `math.inf`.

        `how` is an HTTP status (give 429 a `retry_after`), or
        "page": a gateway's HTML error, which repeats the address;
        "hang": do nothing and never answer;  "cut": do nothing and close the connection;
        "mute": do it but never answer;       "lose": do it and close the connection.
        """
        self._faults.append(Fault(method, how, description, times, skip, when, parameters))
        return self._faults[-1]

    def heal(self):
        self._faults.clear()

    async def until(self, condition, timeout=15, describe=lambda: "a condition"):
        """Wait until `condition()` is true, and return it. It is tried after every request and update."""
        try:
            async with asyncio.timeout(timeout):
                while not (found := condition()):
                    await self._changed.wait()
        except TimeoutError:
            raise AssertionError(f"waited {timeout} s for {describe()}; violations: {self.violations}") from None
        return found

    def _notify(self):
        self._changed.set()
        self._changed = asyncio.Event()

    async def _serve(self, http):
        token, _, method = http.path.removeprefix("/bot").partition("/")
        request = Request(method, await read_params(http.clone(client_max_size=51 << 20)))
        self.requests.append(request)
        self._notify()
        try:
            if token != self.token:
                raise Refusal(401, "Unauthorized") if re.fullmatch(r"\d+:\S+", token) else Refusal(404, "Not Found")
            how = self._spoil(request)
            if how == "page":
                request.status = 502
                return web.Response(status=502, text=f"<h1>Cannot reach {http.path}</h1>", content_type="text/html")
            result = None if how in ("hang", "cut") else await self._perform(request)
            if how:
                self._notify()
                if how in ("cut", "lose"):
                    http.transport.abort()
                await asyncio.Future()
            request.status, body = 200, {"ok": True, "result": result}
        except Refusal as refusal:
            if isinstance(refusal, Violation):
                self.violations.append(f"{method}: {refusal.description}")
            request.status = refusal.status
            body = {"ok": False, "error_code": refusal.status, "description": refusal.description}
            body |= {"parameters": refusal.parameters} if refusal.parameters else {}
        finally:
            self._notify()
        return web.json_response(body, status=request.status, headers={"Date": formatdate(self.now(), usegmt=True)})

    def _spoil(self, request):
        for fault in self._faults:
            if fault.method != request.method or fault.hits >= fault.times or not fault.when(request.params):
                continue
            if fault.skip:
                fault.skip -= 1
                continue
            fault.hits += 1
            if isinstance(fault.how, str):
                return fault.how
            if fault.how == 429:
                raise self._ban(request.params.get("chat_id"), fault.parameters["retry_after"])
            raise Refusal(fault.how, fault.description or "Something went wrong", **fault.parameters)
        return None

    async def _perform(self, request):
        method, params = request.method, request.params
        if not hasattr(self, f"_api_{method}"):
            self.violations.append(f"{method}: unknown method")
            raise Refusal(404, "Not Found")
        if self._validate:
            check_against_models(method, params)
        if method in WRITES:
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
        self.updates = self.updates[offset:] if offset < 0 else [u for u in self.updates if u["update_id"] >= offset]
        self._poll = mine = object()
        self._notify()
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

    async def _api_answerCallbackQuery(self, params):
        if params["callback_query_id"] in self.answered:
            raise Refusal(400, "Bad Request: query is too old and response timeout expired or query ID is invalid")
        self.answered.append(params["callback_query_id"])
        return True

    async def _api_setMyCommands(self, params):
        commands = [(each["command"], each["description"]) for each in params["commands"]]
        if len(commands) > 100 or not all(
            re.fullmatch("[a-z0-9_]{1,32}", c) and 0 < len(d) <= 256 for c, d in commands
        ):
            raise Violation("BOT_COMMAND_INVALID")
        self.commands = commands
        return True


def user(user_id):
    return {"id": user_id, "is_bot": False, "first_name": f"User {user_id}"}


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
