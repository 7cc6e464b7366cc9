"""An HTTP and SOCKS5 proxy that knows one host, `chat.test`, and maps it to a loopback port."""

import asyncio
import datetime
import ssl
from contextlib import suppress
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "chat.test"


def certify(path):
    """A server context for the proxy's one host. Its certificate is in `path`."""
    key, now, day = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    name = x509.Name.from_rfc4514_string(f"CN={HOST}")
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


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
