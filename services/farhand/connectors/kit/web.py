"""An aiohttp session for an SDK to use: proxied, bounded in time, and with errors that say what became of a request."""

import asyncio
import ssl
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from email.utils import parsedate_to_datetime

import aiohttp
from aiohttp import ClientHandlerType, ClientRequest, ClientResponse

from farhand.connectors.kit import deadlines
from farhand.connectors.kit.platform import Fault, Unconfirmed, Unreached, failed_download, too_large
from farhand.connectors.kit.proxies import proxy_for
from farhand_schemas.settings import AppSettings

_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
"""It runs through sleep, and nobody can set it."""
_on_leaving: ContextVar[Callable[[], None]] = ContextVar("on_leaving")
_streams: ContextVar[bool] = ContextVar("streams", default=False)


class _Request(ClientRequest):
    async def send(self, conn: aiohttp.connector.Connection) -> ClientResponse:
        _on_leaving.get()()
        return await super().send(conn)


class Web:
    def __init__(
        self, app: str, settings: AppSettings, inspect: Callable[[ClientResponse], Awaitable[None]] | None = None
    ) -> None:
        """`inspect` sees each whole response before the SDK does. Raising a `Fault` there keeps the SDK from retrying.

        Everything that goes through `session`, a WebSocket's handshake too, fails as `Unreached` or `Unconfirmed`.
        """
        self._proxy = proxy_for(settings.api_url, settings.proxy, app=app)
        self._inspect = inspect
        self._ahead = time.time() - time.clock_gettime(_CLOCK)
        socks = self._proxy is not None and self._proxy.startswith("socks")
        self.session = aiohttp.ClientSession(
            connector=self._socks() if socks else aiohttp.TCPConnector(limit=0, keepalive_timeout=50),
            proxy=None if socks else self._proxy,
            request_class=_Request,
            middlewares=[self._watch],
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    def _socks(self) -> aiohttp.TCPConnector:
        from aiohttp_socks import ProxyConnector

        assert self._proxy
        return ProxyConnector.from_url(self._proxy.replace("socks5h:", "socks5:", 1), rdns=True, limit=0)

    def now(self) -> float:
        """The time by the platform's clock, to the second, so that a wrong clock here makes no message old."""
        return time.clock_gettime(_CLOCK) + self._ahead

    async def download(self, url: str, most_bytes: int, headers: Mapping[str, str] | None = None) -> tuple[str, bytes]:
        """The content type and the bytes. No redirect is followed, so the caller's check of the host holds."""
        streaming, data = _streams.set(True), bytearray()
        try:
            async with (
                asyncio.timeout(deadlines.ANSWER_SECONDS + deadlines.for_transfer(most_bytes)),
                self.session.get(url, headers=headers, allow_redirects=False) as response,
            ):
                if response.status != 200:
                    raise failed_download(response.status)
                while chunk := await asyncio.wait_for(response.content.readany(), deadlines.ANSWER_SECONDS):
                    data += chunk
                    if len(data) > most_bytes:
                        raise too_large(most_bytes)
                return response.content_type, bytes(data)
        except (aiohttp.ClientError, TimeoutError) as failure:
            raise Unreached(f"the download broke off ({type(failure).__name__})") from None
        finally:
            _streams.reset(streaming)

    async def _watch(self, request: ClientRequest, handler: ClientHandlerType) -> ClientResponse:
        allowed = deadlines.ANSWER_SECONDS + deadlines.for_transfer(int(request.headers.get("Content-Length", 0)))
        left = False

        def leaving() -> None:
            nonlocal left
            left = True
            deadline.reschedule(asyncio.get_running_loop().time() + allowed)

        _on_leaving.set(leaving)
        try:
            async with asyncio.timeout(deadlines.CONNECT_SECONDS) as deadline:
                response = await handler(request)
                if _streams.get():
                    return response
                self._set_clock(response)  # a resumed socket brings events before any other request is made
                if response.status == 101:
                    return response
                await response.read()
        except Exception as failure:
            raise self._fault(failure, left) from None
        if self._inspect:
            await self._inspect(response)
        return response

    def _set_clock(self, response: ClientResponse) -> None:
        with suppress(ValueError):
            dated = parsedate_to_datetime(response.headers.get("Date", "")).timestamp()
            self._ahead = dated - time.clock_gettime(_CLOCK)

    def _fault(self, failure: Exception, left: bool) -> Fault:
        # Only the kind of failure is named: its text can repeat an address that holds a secret.
        kind = "its certificate is not trusted" if isinstance(failure, ssl.CertificateError) else type(failure).__name__
        if left:
            return Unconfirmed(f"no answer ({kind})")
        return Unreached(f"no connection{' through the proxy' if self._proxy else ''} ({kind})")
