"""Discord's gateway: sessions that can be resumed for a while, on sockets that must keep up their heartbeats."""

import asyncio
import json
import time
import zlib
from contextlib import suppress

from aiohttp import WSMsgType, web

DIRECT_MESSAGES, GUILD_MESSAGES = 1 << 12, 1 << 9
PRIVILEGED = 1 << 1 | 1 << 8 | 1 << 15
REPLAYED = 100
"""A session that is further behind than this cannot be resumed."""


class Session:
    def __init__(self, id, intents):
        self.id, self.intents, self.events, self.line = id, intents, [], None

    def dispatch(self, event, data):
        self.events.append({"op": 0, "t": event, "s": len(self.events) + 1, "d": data})
        if self.line:
            self.line.send(self.events[-1])


class Line:
    """One socket. Frames go in the order of the calls."""

    def __init__(self, socket, compressed):
        self.socket, self.session, self.deaf = socket, None, False
        self._zlib, self._frames = compressed and zlib.compressobj(), asyncio.Queue()

    def send(self, payload):
        data = json.dumps(payload)
        self._frames.put_nowait(
            self._zlib.compress(data.encode()) + self._zlib.flush(zlib.Z_SYNC_FLUSH) if self._zlib else data
        )

    def close(self, code):
        self.detach()
        self._frames.put_nowait(code)

    def detach(self):
        if self.session and self.session.line is self:
            self.session.line = None

    async def write(self):
        with suppress(ConnectionError):
            while not isinstance(frame := await self._frames.get(), int):
                await (self.socket.send_bytes if self._zlib else self.socket.send_str)(frame)
            await self.socket.close(code=frame)


class Gateway:
    def __init__(self, discord):
        self._discord, self.sessions, self.lines = discord, {}, set()
        self.heartbeat_ms = 41250
        self.identifies, self.resumes, self.heartbeats = [], [], 0
        """The time of each IDENTIFY, and the sequence number of each RESUME."""
        self.logins_left, self.logins_reset_ms = 1000, 3_600_000
        self.refusals = []
        """What answers the next IDENTIFYs in place of READY: a close code, "invalid" for op 9, or "nothing"."""
        self.flapping = False
        """Each session ends right after its READY."""
        self.resume_url = None

    @property
    def listeners(self):
        return sum(bool(session.line) for session in self.sessions.values())

    def dispatch(self, event, data, intent=0):
        for session in self.sessions.values():
            if session.intents & intent == intent:
                session.dispatch(event, data)

    def send(self, payload):
        for line in self.lines:
            line.send(payload)

    def drop(self, code=4000, *, resumable=True):
        for line in self.lines:
            line.close(code)
        if not resumable:
            self.sessions.clear()

    def go_deaf(self):
        """The open sockets stay open, and acknowledge no more heartbeats."""
        for line in self.lines:
            line.deaf = True

    async def serve(self, http, headers):
        socket = web.WebSocketResponse(timeout=1)
        socket.headers.update(headers)
        await socket.prepare(http)
        if (http.query.get("v"), http.query.get("encoding")) != ("10", "json"):
            self._discord.violations.append(f"gateway: opened with {http.query_string}")
        self.lines.add(line := Line(socket, http.query.get("compress") == "zlib-stream"))
        writing = asyncio.create_task(line.write())
        line.send({"op": 10, "d": {"heartbeat_interval": self.heartbeat_ms}})
        try:
            while (frame := await socket.receive()).type is WSMsgType.TEXT:
                self._hear(line, **json.loads(frame.data))
                self._discord.notify()
            if frame.type is WSMsgType.CLOSE and frame.data in (1000, 1001) and line.session:
                self.sessions.pop(line.session.id, None)
            line.close(1000)
            await writing
        finally:
            writing.cancel()
            line.detach()
            self.lines.discard(line)
            self._discord.notify()
        return socket

    def _hear(self, line, op, d):
        if op == 1:
            self.heartbeats += 1
            if not line.deaf:
                line.send({"op": 11})
        elif op not in (2, 6) or line.session:
            self._violate(line, 4001, f"op {op} is unknown or out of turn")
        elif d["token"] != self._discord.token:
            line.close(4004)
        else:
            (self._identify if op == 2 else self._resume)(line, d)

    def _violate(self, line, code, description):
        self._discord.violations.append(f"gateway: {description}")
        line.close(code)

    def _identify(self, line, d):
        discord = self._discord
        self.identifies.append(time.perf_counter())
        self.logins_left -= 1
        if self.logins_left < 0:
            return self._violate(line, 4004, "logged in with no log-ins left, so the token is reset")
        if d["intents"] & PRIVILEGED:
            return self._violate(line, 4014, "asked for a privileged intent")
        if self.refusals:
            if (how := self.refusals.pop(0)) != "nothing":
                line.send({"op": 9, "d": False}) if how == "invalid" else line.close(how)
            return None
        session = line.session = Session(f"session{len(self.identifies)}", d["intents"])
        self.sessions[session.id], session.line = session, line
        ready = {"v": 10, "user": discord.me, "session_id": session.id, "application": {"id": discord.bot_id}}
        servers = [{"id": server, "unavailable": True} for server in discord.servers]
        url = self.resume_url or f"{discord.settings['gateway_url']}/resume"
        session.dispatch("READY", ready | {"guilds": servers, "resume_gateway_url": url})
        return self.drop(resumable=False) if self.flapping else None

    def _resume(self, line, d):
        self.resumes.append(d["seq"])
        session = self.sessions.get(d["session_id"])
        if session and not 0 < d["seq"] <= len(session.events):
            return self._violate(line, 4007, f"resumed from {d['seq']}, which it was never sent")
        if not session or len(session.events) - d["seq"] > REPLAYED:
            self.sessions.pop(d["session_id"], None)
            return line.send({"op": 9, "d": False})
        if session.line:
            session.line.close(4000)
        line.session, session.line = session, line
        for event in session.events[d["seq"] :]:
            line.send(event)
        return session.dispatch("RESUMED", {})
