"""An HTTP and SOCKS5 proxy that knows one host, `chat.test`, and maps it to a loopback port."""

import asyncio
from contextlib import suppress
from urllib.parse import urlsplit

HOST = "chat.test"


class Proxy:
    def __init__(self, port):
        self.upstream = port
        self.hosts = []
        """The host that each connection asked for."""
        self.stalls = 0
        """How many more tunnels are opened and then left silent."""
        self._tasks = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self, reader, writer):
        self._tasks.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            first, head = await reader.readexactly(1), b""
            if first == b"\x05":
                host = await self._socks(reader, writer)
            else:
                head = first + await reader.readuntil(b"\r\n\r\n")
                method, target, _ = head.decode().split(" ", 2)
                host = target.partition(":")[0] if method == "CONNECT" else urlsplit(target).hostname
                if method == "CONNECT":
                    head = b""
                    writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            self.hosts.append(host)
            if self.stalls:
                self.stalls -= 1
                await reader.read()
            elif host == HOST:
                answers, requests = await asyncio.open_connection("127.0.0.1", self.upstream)
                requests.write(head)
                await asyncio.gather(pipe(reader, requests), pipe(answers, writer))

    async def _socks(self, reader, writer):
        await reader.readexactly((await reader.readexactly(1))[0])
        writer.write(b"\x05\x00")
        *_, kind, length = await reader.readexactly(5)
        assert kind == 3, "the proxy should be given a name to resolve"
        host = (await reader.readexactly(length + 2))[:-2].decode()
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        return host


async def pipe(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
    finally:
        writer.close()
