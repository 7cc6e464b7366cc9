"""What Slack sends, to the feed; what it did not, from the history; and the Home tab."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from farhand.connectors.kit.backfill import Missed
from farhand.connectors.kit.channels import remember
from farhand.connectors.kit.connector import Connector
from farhand.connectors.kit.directory import Bookmark
from farhand.connectors.kit.feed import Feed
from farhand.connectors.kit.pacing import Allowance, Backoff
from farhand.connectors.kit.platform import ChatClosed, Fault, Gone, Refused, SlowDown, Unconfirmed, Unreached
from farhand.connectors.slack import formatting, reading
from farhand.connectors.slack.client import Client, pages
from farhand.connectors.slack.reading import APP, Json, position, timestamp
from farhand.connectors.slack.sending import Sender
from farhand_schemas.ids import Account, derived_id
from farhand_schemas.inbound import Message, Tap

RECEIVED = "Received."
LOOKUP_SECONDS = 1.0
IN_ORDER_SECONDS = 1.0
DEBOUNCE_SECONDS = 1.0
LATELY_SECONDS = 1800
STRANGERS_NEED = 15
"""Their Home tabs are published only while this much of the allowance is to spare."""
UNREADABLE = (AttributeError, LookupError, TypeError, ValueError)
log = logging.getLogger("slack")
Acknowledge = Callable[[asyncio.Task[None] | None, Json | None], asyncio.Task[None]]
"""Given the task that must end first, and what to show in answer."""


class Ear:
    def __init__(self, connector: Connector, client: Client, sender: Sender) -> None:
        self._connector, self._client, self._sender, self._directory = connector, client, sender, connector.directory
        self.feed = Feed(connector, self._history)
        self.home = HomeTab(connector, client, sender, self.feed)
        self.team = self.bot = ""
        self._newest = 0
        self._names: dict[str, str] = {}
        self._lookups = Allowance(10, 0.5)
        self._held: dict[str, list[Callable[[], None]]] = {}

    def hear(self, envelope: Json, acknowledge: Acknowledge) -> None:
        payload, kind = envelope.get("payload") or {}, envelope.get("type")
        try:
            heard = self._event(payload["event"]) if kind == "events_api" else self._interaction(kind, payload)
        except UNREADABLE as error:
            log.warning("Passed over an event of an unknown shape (%s)", type(error).__name__)
            heard = None
        if heard is None:
            acknowledge(None, None)
            return
        id, said = heard
        user = said.account.user_id if said.account else ""

        def take() -> None:
            storing = self.feed.take(id, self._completed(said, user, payload))
            acknowledging = acknowledge(storing, {"text": RECEIVED} if kind == "slash_commands" else None)
            if storing and said.private:
                remember(self._sender.places, id, (str(payload.get("response_url")), acknowledging))

        if user not in self._held and self._needs_lookup(said, user) and not self._lookups.wait():
            self._lookups.spend()
            self._held[user] = []
            self._connector.spawn(self._look_up(user))
        if user in self._held:
            self._held[user].append(take)
        else:
            take()

    def _event(self, event: Json) -> tuple[str, Message] | None:
        kind = event["type"]
        if kind in ("tokens_revoked", "app_uninstalled"):
            self._connector.spawn(self._check_token())
        elif kind == "app_home_opened" and event.get("tab") == "home":
            self.home.opened(str(event["user"]))
        elif event.get("subtype") == "message_deleted" or event.get("message", {}).get("subtype") == "tombstone":
            if (gone := event.get("previous_message") or {}).get("bot_id"):
                self._sender.doubted_heads.add(str(position(gone["ts"])))
        elif kind in ("message", "app_mention") and (heard := self._message(event, event["channel"])):
            if event.get("channel_type") == "im":
                self._sender.channels.learn(heard[1].chat.id, event["channel"])
            return heard
        return None

    def _message(self, event: Json, channel: str) -> tuple[str, Message] | None:
        times = {"seen_at": time.time(), "platform_time": self._client.web.now()}
        said = reading.message(event, channel, bot=self.bot, session_of=self._directory.session_of, **times)
        self._newest = max(self._newest, position(event["ts"]))
        return (derived_id(self.team, channel, said.position), said) if said else None

    def _interaction(self, kind: object, payload: Json) -> tuple[str, Message | Tap] | None:
        if kind == "slash_commands":
            # It has no timestamp, and Slack's clock is known only to the second.
            posted = self._directory.posted_to(payload["user_id"])
            self._newest = max(self._newest + 1, posted + 1, int(self._client.web.now() * 1e6))
            id = derived_id(self.team, payload.get("trigger_id") or self._newest)
            return id, reading.slash_command(payload, place=id, position=self._newest, seen_at=time.time())
        if kind == "interactive" and payload["type"] == "block_actions":
            id = derived_id(self.team, payload.get("trigger_id"), payload["actions"][0].get("action_ts") or time.time())
            tap = reading.tap(payload, place=id, session_of=self._directory.session_of, seen_at=time.time())
            if payload.get("view") and tap.account:
                self.home.opened(tap.account.user_id, tapped=True)
            return id, tap
        return None

    async def _check_token(self) -> None:
        """The event may be about someone else's token, or a late retry from before this one was made."""
        if self._connector.may_connect():
            with suppress(Unreached, Unconfirmed, SlowDown, Refused):
                await self._sender.probe()

    # What an event does not say

    def _needs_lookup(self, said: Message | Tap, user: str) -> bool:
        if isinstance(said, Tap) or user in self._names or not (said.direct or said.private):
            return False
        return not self._connector.is_paired(user) or bool(said.private and not self._sender.channels.known(user))

    async def _look_up(self, user: str) -> None:
        """The desk shows the name of whoever asks to pair. Their events wait for it, briefly and in order."""
        with suppress(Fault, TimeoutError, *UNREADABLE):
            async with asyncio.timeout(LOOKUP_SECONDS):
                if self._connector.may_connect():
                    await self._sender.channel(user)
                    found = (await self._client.api.users_info(user=user))["user"]
                    remember(self._names, user, f"{found.get('real_name', '')} (@{found['name']})".strip())
        for take in self._held.pop(user):
            take()

    def _completed(self, said: Message | Tap, user: str, payload: Json) -> Message | Tap:
        if isinstance(said, Tap):
            return said
        direct = payload.get("channel_id") == self._sender.channels.known(user) if said.private else said.direct
        return replace(said, name=self._names.get(user, ""), direct=direct)

    # What was missed

    async def _history(self, bookmark: Bookmark) -> AsyncIterator[Missed]:
        """A reply is in no history, but its root's entry tells of it. So the top level is read back to the start.

        That can take many pages, newest first. If they are slow, what is found does not wait for the older ones.
        """
        chat, api = bookmark.chat, self._client.api
        if (channel := await self._sender.channel(chat)) != chat:
            self._sender.channels.learn(chat, channel)
        paired = int((self._client.web.now() - bookmark.seconds) * 1e6)
        after = bookmark.position or paired
        oldest = min(after, paired, *map(int, self._directory.threads(chat)[:1])) - 1
        said: dict[str, Message] = {}
        newest, earliest, requests, began = 0, float("inf"), 0, time.monotonic()

        def read(entries: list[Json]) -> None:
            for entry in entries:
                with suppress(*UNREADABLE):
                    if position(entry["ts"]) > after and (heard := self._message(entry, channel)):
                        said[heard[0]] = heard[1]

        async def ask(call: Callable[..., Awaitable[Any]], **arguments: Any) -> Any:
            nonlocal requests
            while self._connector.may_connect():
                try:
                    requests += 1
                    return await call(channel=channel, **arguments)
                except SlowDown as fault:
                    if requests < 10:
                        raise
                    await asyncio.sleep(fault.seconds)  # a long read that began again might never end
            raise Unreached("the gate has closed")

        async for page in pages(lambda **more: ask(api.conversations_history, oldest=timestamp(oldest), **more)):
            read(page)
            roots = []
            for entry in page:
                with suppress(*UNREADABLE):
                    at, replied = position(entry["ts"]), position(entry.get("latest_reply") or "0")
                    newest, earliest = max(newest, replied, at), min(earliest, at)
                    roots += [entry["ts"]] * (replied > after)
            for root in roots:
                with suppress(Gone):
                    where = {"ts": root, "oldest": timestamp(after)}
                    async for replies in pages(lambda **more: ask(api.conversations_replies, **more), **where):
                        read(replies)
            if earliest <= after and time.monotonic() - began > IN_ORDER_SECONDS:
                yield Missed(said, newest)
                said = {}
        yield Missed(said, newest)


class HomeTab:
    """Slack goes on showing whatever was published last, so a dashboard has to be replaced, not just withheld."""

    def __init__(self, connector: Connector, client: Client, sender: Sender, feed: Feed) -> None:
        self._connector, self._client, self._sender, self._feed = connector, client, sender, feed
        self._opened_at: dict[str, float] = {}
        self._shown: dict[str, str] = {}
        self._stale: dict[str, bool] = {}
        """For each user whose tab is being seen to: whether it needs another pass."""
        self._allowance, self._not_before = Allowance(30, 70 / 60), 0.0  # together, Slack's 100 a minute
        connector.on_news = self.news

    def opened(self, user: str, *, tapped: bool = False) -> None:
        remember(self._opened_at, user, time.time())
        if not tapped:
            self._shown.pop(user, None)
        self._renew(user, DEBOUNCE_SECONDS * tapped)

    def news(self, chat: str) -> None:
        if not chat:
            for user in {*self._viewers(), *filter(self._connector.is_paired, self._opened_at)}:
                self._renew(user, 0)
        elif time.time() - self._opened_at.get(chat, 0) < LATELY_SECONDS and self._connector.is_paired(chat):
            self._renew(chat, DEBOUNCE_SECONDS)

    def _viewers(self) -> list[str]:
        """Everyone whose tab may hold a dashboard."""
        return self._connector.directory.note("dashboards").split()

    def _renew(self, user: str, delay: float) -> None:
        if user not in self._stale:
            self._connector.spawn(self._follow(user, delay))
        self._stale[user] = True

    async def _follow(self, user: str, delay: float) -> None:
        backoff = Backoff(0.5, 30)
        while self._stale[user]:
            await asyncio.sleep(delay)
            matters = self._connector.is_paired(user) or user in self._viewers()
            self._stale[user] = False
            done = await self._publish(user, needed=1 if matters else STRANGERS_NEED)
            self._stale[user] |= matters and not done
            if done:
                backoff.reset()
            delay = DEBOUNCE_SECONDS if done else backoff.take()
        del self._stale[user]

    async def _publish(self, user: str, needed: int) -> bool:
        """False if it is worth another try."""
        if (answer := await self._feed.peek(Account(APP, user))) is None:
            return False
        if answer.panels and user not in self._viewers():
            await self._connector.keep("dashboards", " ".join([*self._viewers(), user]))
        if not answer.panels:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._sender.has_menu.wait(), LOOKUP_SECONDS)
        commands = [formatting.command_list(self._sender.menu)]
        # A dashboard that Slack refuses must not leave the last one standing.
        for panels in filter(None, (answer.panels, commands)):
            if not self._connector.may_connect() or answer.epoch != self._connector.service.gate().epoch:
                return False
            if self._allowance.wait(needed) or time.monotonic() < self._not_before:
                return False
            try:
                await self._show(user, formatting.home(panels))
            except SlowDown as fault:
                self._not_before = time.monotonic() + fault.seconds
                return False
            except (Unreached, Unconfirmed):
                return False
            except (Refused, ChatClosed) as fault:
                log.warning("The Home tab was not published: %s", fault)
                continue
            if not (answer.panels or self._connector.is_paired(user)) and user in self._viewers():
                await self._connector.keep("dashboards", " ".join(set(self._viewers()) - {user}))
            break
        return True

    async def _show(self, user: str, view: Json) -> None:
        if self._shown.pop(user, None) != (digest := derived_id(view)):
            self._allowance.spend()
            await self._client.api.views_publish(user_id=user, view=view)
        remember(self._shown, user, digest)
