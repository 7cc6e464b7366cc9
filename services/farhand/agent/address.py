"""Where the model server is."""

import ipaddress
import re

import httpx

from farhand.agent.errors import Failed

_HOST_AND_PORT = re.compile(r"(?:\[(?P<ipv6>[^\]]*)\]|(?P<name>[^:\[\]]*)):(?P<port>[^:]*)")


def resolve(base_url: str, ollama_host: str) -> httpx.URL:
    """The address of the OpenAI-compatible routes, with no slash at its end."""
    try:
        url = httpx.URL(base_url or _from_ollama_host(ollama_host))
        usable = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) <= 65535
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable:
        setting = "builtin.base_url" if base_url else "OLLAMA_HOST"
        raise Failed("model_unreachable", f"{setting} is not a usable address: set it like http://127.0.0.1:11434.")
    # A server that listens on every address is reached on this computer's own.
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(url.host, url.host)
    return url.copy_with(host=host, path=url.path.rstrip("/") or "/v1")


def is_loopback(url: httpx.URL) -> bool:
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        return url.host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _from_ollama_host(value: str) -> str:
    """Ollama's own reading: every part is optional, and a scheme changes the default port."""
    value = value.strip().strip("\"'").strip()
    if value == "ollama.com":
        value = "https://ollama.com"
    scheme, has_scheme, rest = value.partition("://")
    if not has_scheme:
        scheme, rest = "http", value
    port = {"http": "80", "https": "443"}.get(scheme, "") if has_scheme else "11434"
    host, _, path = rest.partition("/")
    if parts := _HOST_AND_PORT.fullmatch(host):
        host = parts["ipv6"] or parts["name"] or ""
        if parts["port"].isdecimal() and int(parts["port"]) <= 65535:
            port = parts["port"]
    host = host.strip("[]") or "127.0.0.1"
    if ":" in host:
        host = f"[{host}]"
    return f"{scheme}://{host}:{port}/{path}".rstrip("/").removesuffix("/v1") + "/v1"
