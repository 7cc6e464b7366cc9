"""Slack's Socket Mode: who is given an envelope, and what becomes of one that is not acknowledged."""

import asyncio
import itertools
import json
import time
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import WSMsgType, web

DEADLINE_SECONDS = 3
RETRY_SECONDS = (0, 60, 300)


@dataclass
class Envelope:
    kind: str
    payload: dict
    id: str
    """What the phone was given for it."""
    attempt: int = 0
    sent_at: float = 0
    seconds: float | None = None
    """How long its acknowledgement took."""
    answer: dict | None = None
    timer: asyncio.TimerHandle | None = None


class Sockets:
    def __init__(self, slack):
        self.slack, self.open, self.envelopes = slack, [], {}
        self.tickets = set()
        self.greeted = 0
        self.others = 0
        """Connections of other programs, which a greeting counts."""
        self._sent, self._silent, self._ids = {}, set(), itertools.count(1)

    @property
    def live(self):
        return [socket for socket in self.open if socket not in self._silent]

    async def serve(self, http, app):
        socket = web.WebSocketResponse(autoping=False, compress=False)
        socket.headers.update(self.slack.dated())
        await socket.prepare(http)
        self.open.append(socket)
        try:
            count = len(self.open) + self.others
            await socket.send_json({"type": "hello", "num_connections": count, "connection_info": {"app_id": app}})
            self.greeted += 1
            self.slack.notify()
            async for frame in socket:
                if socket in self._silent:
                    continue
                if frame.type == WSMsgType.PING:
                    await socket.pong(frame.data)
                elif frame.type == WSMsgType.TEXT:
                    self._acknowledged(json.loads(frame.data), socket)
        except ConnectionError:
            pass
        finally:
            self.open.remove(socket)
            self.slack.notify()
        return socket

    def _acknowledged(self, frame, socket):
        envelope, its_socket = self._sent.pop(frame.get("envelope_id"), (None, None))
        if its_socket is not socket:
            return self.slack.violations.append("acknowledged an envelope twice, or by another socket")
        envelope.seconds, envelope.answer = time.perf_counter() - envelope.sent_at, frame.get("payload")
        if envelope.timer:
            envelope.timer.cancel()
        self.slack.acknowledged.add(envelope.id)
        self.slack.notify()

    async def push(self, kind, payload, id=None, attempt=0):
        """An event is tried three more times. A tap or a command that finds no socket is lost."""
        id = id or f"push-{next(self._ids)}"
        envelope = self.envelopes[id] = Envelope(kind, payload, id, attempt)
        await self._send(envelope)
        return id

    async def _send(self, envelope):
        frame = {"envelope_id": f"envelope-{next(self._ids)}", "type": envelope.kind, "payload": envelope.payload}
        frame["accepts_response_payload"] = envelope.kind == "slash_commands"
        if envelope.kind == "events_api":
            frame |= {"retry_attempt": envelope.attempt, "retry_reason": "timeout" if envelope.attempt else ""}
            if envelope.attempt < len(RETRY_SECONDS):
                wait = DEADLINE_SECONDS + RETRY_SECONDS[envelope.attempt] if self.open else RETRY_SECONDS[1]
                envelope.timer = asyncio.get_running_loop().call_later(wait, self._retry, envelope)
        if self.open:
            socket = self.open[next(self._ids) % len(self.open)]
            self._sent[frame["envelope_id"]], envelope.sent_at = (envelope, socket), time.perf_counter()
            await self.tell(frame, socket)

    def _retry(self, envelope):
        envelope.attempt += 1
        envelope.timer = asyncio.create_task(self._send(envelope))

    async def tell(self, frame, *sockets):
        for socket in sockets or list(self.open):
            if socket not in self._silent:
                with suppress(ConnectionError):
                    await socket.send_json(frame)

    def fall_silent(self):
        """The open sockets stay open, and nothing passes through them any more."""
        self._silent.update(self.open)

    def stop(self):
        for envelope in self.envelopes.values():
            if envelope.timer:
                envelope.timer.cancel()
