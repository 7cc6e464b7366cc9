"""HTTP to the model server, and its refusals in plain words."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx
import msgspec

from farhand.agent import address
from farhand.agent.errors import Failed, GarbledCall, Overflow
from farhand.agent.messages import Json

T = TypeVar("T")

SILENCE_SECONDS = 900
"""A large model on a slow disk loads for minutes, and a CPU then reads a long prompt for minutes more."""
LOOKUP_SECONDS = 10

_OVERFLOW = re.compile(r"context[ _](length|size|window)|prompt (is )?too long|too many tokens", re.IGNORECASE)
_PATH = re.compile(r"""(?<![\w:/.])(?:~?/|[A-Za-z]:\\)[^\s"']+""")


class Options(msgspec.Struct, frozen=True, kw_only=True):
    base_url: str
    ollama_host: str
    model: str
    key_variable: str
    key: str
    context_tokens: int
    local_only: bool


class Endpoint:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.url = address.resolve(options.base_url, options.ollama_host)
        self.loopback = address.is_loopback(self.url)
        self._client: httpx.AsyncClient | None = None

    def route(self, path: str, *, at_root: bool = False) -> httpx.URL:
        base = self.url.path.removesuffix("/v1") if at_root else self.url.path
        return self.url.copy_with(path=base + path)

    async def look_up(self, url: httpx.URL, shape: type[T], body: Json | None = None) -> T | None:
        """Ask a question that this server may not know: None unless it answers in that shape."""
        response = await self.ask(url, body)
        try:
            return msgspec.json.decode(response.content, type=shape) if response.is_success else None
        except msgspec.DecodeError:
            return None

    async def ask(self, url: httpx.URL, body: Json | None = None) -> httpx.Response:
        with self._explained(f"{LOOKUP_SECONDS} seconds"):
            return await self._http().request("POST" if body else "GET", url, json=body, timeout=LOOKUP_SECONDS)

    async def lines(self, url: httpx.URL, body: Json) -> AsyncGenerator[bytes, None]:
        """Post, and stream the answer's lines that are not empty."""
        with self._explained(f"{SILENCE_SECONDS // 60} minutes"):
            response = await self._post(url, body)
            try:
                # Not `aiter_lines`, which also splits at the Unicode line breaks that JSON text may hold.
                rest = b""
                async for data in response.aiter_bytes():
                    *whole, rest = (rest + data).split(b"\n")
                    for line in filter(bytes.strip, whole):
                        yield line
                if rest.strip():
                    yield rest
            finally:
                await response.aclose()

    def refusal(self, response: httpx.Response) -> Exception:
        status = response.status_code
        if status in (401, 403):
            fix = "check its key" if self.options.key else "sign in to it, or name its key in builtin.api_key_env"
            return Failed("not_signed_in", f"The model server refused access: {fix}.")
        if status in (402, 429):
            wait = response.headers.get("retry-after", "")[:40]
            resets = (
                (f"in {wait} s" if int(wait) < 120 else f"in {int(wait) // 60} minutes") if wait.isdecimal() else wait
            )
            return Failed("usage_limit", "The model server's usage limit is reached.", resets=resets)
        try:
            said = msgspec.json.decode(response.content)
        except msgspec.DecodeError:
            said = f"HTTP {status}"
        return self.complaint(said, status)

    def complaint(self, said: Any, status: int = 500) -> Exception:
        """The meaning of an error body, which may also arrive in the middle of a stream."""
        while isinstance(said, dict):
            said = said.get("error") or said.get("message") or said.get("detail") or f"HTTP {status}"
        words = " ".join(str(said).split())
        if status == 413 or _OVERFLOW.search(words):
            return Overflow()
        if re.search(r"pars\w+ tool call|failed to call a function", words, re.IGNORECASE):
            return GarbledCall()
        for secret in filter(None, (self.options.key, self.url.password)):
            words = words.replace(secret, "[key]")
        words = _PATH.sub("[path]", words)[:200].rstrip(". ")
        if status in (502, 503, 504) or status < 400:
            return Failed("model_unreachable", f"The model server is not available ({words}).")
        return Failed("model_unusable", f"The model server could not run the model ({words}).")

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _post(self, url: httpx.URL, body: Json) -> httpx.Response:
        client, deadline = self._http(), time.monotonic() + SILENCE_SECONDS
        content, headers = msgspec.json.encode(body), {"content-type": "application/json"}
        request = client.build_request("POST", url, content=content, headers=headers)
        while True:
            try:
                response = await client.send(request, stream=True)
            except (httpx.ReadError, httpx.WriteError, httpx.RemoteProtocolError):
                response = await client.send(request, stream=True)  # the server had dropped an idle connection
            if response.is_success:
                return response
            await response.aread()
            loading = response.status_code == 503 and "loading" in response.text.lower()
            if not loading or time.monotonic() > deadline:
                raise self.refusal(response)
            await asyncio.sleep(0.5)

    def _http(self) -> httpx.AsyncClient:
        if self._client:
            return self._client
        options = self.options
        if options.local_only and not self.loopback:
            raise Failed(
                "not_local", "The model server is not on this computer: point builtin.base_url at one that is."
            )
        if options.key_variable and not re.fullmatch(r"[ -~]+", options.key):
            raise Failed(
                "not_signed_in", "The variable that builtin.api_key_env names holds no key: set it and restart."
            )
        verify = self.url.scheme == "https"  # loading certificates is slow, and no redirect is followed
        try:
            self._client = httpx.AsyncClient(
                headers={"authorization": f"Bearer {options.key}"} if options.key else {},
                timeout=httpx.Timeout(SILENCE_SECONDS, connect=LOOKUP_SECONDS),
                verify=verify,
                # A client that is handed its transport ignores the proxy variables.
                transport=httpx.AsyncHTTPTransport(verify=verify) if self.loopback else None,
            )
        except (ValueError, httpx.InvalidURL):
            raise Failed("model_unreachable", "A proxy variable is unusable: give an http or socks5 address.") from None
        return self._client

    @contextmanager
    def _explained(self, patience: str) -> Iterator[None]:
        server = f"The model server at {self.url.netloc.decode()}"
        try:
            yield
        except httpx.ReadTimeout:
            raise Failed("model_unreachable", f"{server} was silent for {patience}: restart it.") from None
        except httpx.ProxyError:
            raise Failed("model_unreachable", f"{server} cannot be reached: the proxy refused.") from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            fix = "start it (`ollama serve`)" if self.loopback else "check the network and builtin.base_url"
            if "CERTIFICATE" in str(error):
                fix = "its certificate is not trusted"
            raise Failed("model_unreachable", f"{server} cannot be reached: {fix}.") from None
        except httpx.HTTPError:
            raise Failed("model_unreachable", f"{server} broke off: check that it is running.") from None
