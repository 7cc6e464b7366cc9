"""Downloading the files of admitted messages. A request is stored first, so a restart loses none."""

import asyncio

import msgspec

from farhand.connectors.kit.outbox import Spawn
from farhand.connectors.kit.pacing import Backoff
from farhand.connectors.kit.platform import ChatClosed, Platform, Refused, SlowDown, Unconfirmed, Unreached
from farhand_bus import files, fingerprints
from farhand_bus.service import Service
from farhand_bus.store import Origin, Transaction
from farhand_schemas.inbound import Attachment, ClearedFetch, Fetched

ATTEMPTS = 5
LONGEST_WAIT_SECONDS = 60


class Fetcher:
    """Until `open`, it only stores."""

    def __init__(self, service: Service, spawn: Spawn) -> None:
        self._service, self._spawn = service, spawn
        self._platform: Platform | None = None
        self._begun: set[str] = set()
        self._turns = asyncio.Semaphore(2)  # each holds a whole file in memory
        service.on(ClearedFetch, self._take)

    def open(self, platform: Platform) -> None:
        self._platform = platform
        self._begin()

    def _take(self, tx: Transaction, fetch: ClearedFetch) -> None:
        row = fetch.turn, tx.origin.trace, tx.origin.cause, msgspec.json.encode(fetch)
        tx.db.execute("INSERT OR IGNORE INTO fetches VALUES (?, ?, ?, ?)", row)
        tx.after(self._begin)

    def _begin(self) -> None:
        for turn, trace, cause, request in self._service.store.db.execute("SELECT * FROM fetches").fetchall():
            if self._platform and turn not in self._begun:
                self._begun.add(turn)
                self._spawn(self._serve(self._platform, msgspec.json.decode(request, type=ClearedFetch), trace, cause))

    async def _serve(self, platform: Platform, fetch: ClearedFetch, trace: str, cause: str) -> None:
        home, refs, failed = self._service.home, [], ""
        for file in fetch.files:
            try:
                async with self._turns:
                    refs.append(await asyncio.to_thread(self._save, await self._download(platform, fetch, file)))
            except (Refused, OSError) as fault:
                failed = f"{file.name}: {fault.strerror if isinstance(fault, OSError) else fault}"
                files.remove(home, refs)
                refs.clear()
                break

        def report(tx: Transaction) -> None:
            tx.db.execute("DELETE FROM fetches WHERE turn = ?", (fetch.turn,))
            tx.emit(Fetched(fetch.turn, refs, failed), note="failed" if failed else "")

        await self._service.commit(report, Origin(trace, cause))
        self._begun.discard(fetch.turn)

    def _save(self, data: bytes) -> str:
        """A pasted log can hold a bot's token, as a message can. Latin-1 leaves every other byte as it is."""
        home = self._service.home
        return files.put(home, fingerprints.masked(data.decode("latin-1"), fingerprints.read(home)).encode("latin-1"))

    async def _download(self, platform: Platform, fetch: ClearedFetch, file: Attachment) -> bytes:
        backoff, why = Backoff(0.5, LONGEST_WAIT_SECONDS), ""
        for _ in range(ATTEMPTS):
            gate = self._service.gate()
            if not gate.connects or fetch.account.key in gate.revoked:
                raise Refused("Farhand may not fetch it now")
            try:
                return await platform.fetch(file, fetch.most_bytes)
            except ChatClosed as fault:
                raise Refused(str(fault)) from None
            except (Unreached, Unconfirmed, SlowDown) as fault:
                wait, why = fault.seconds if isinstance(fault, SlowDown) else backoff.take(), str(fault)
            if wait > LONGEST_WAIT_SECONDS:
                break
            await asyncio.sleep(wait)
        raise Refused(why)
