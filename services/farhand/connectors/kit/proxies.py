"""Which proxy a connector's traffic goes through."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from farhand_bus.errors import FarhandError

SCHEMES = ("http", "https", "socks5", "socks5h")
_THIS_COMPUTER = ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str, setting: str, *, app: str) -> str | None:
    """The setting, or else the usual variables. One that cannot be used is an error, never a direct connection."""
    proxy, source = setting.strip(), f"the {app}.proxy setting"
    if not proxy:
        target, found = urlsplit(url), getproxies()
        kind = next((kind for kind in (target.scheme, "all") if found.get(kind)), None)
        if kind is None or target.hostname in _THIS_COMPUTER or proxy_bypass(target.netloc):
            return None
        proxy, source = found[kind].strip(), f"the {kind.upper()}_PROXY variable"
    if "://" not in proxy:
        proxy = f"http://{proxy}"
    # The address may hold a password, so no message repeats it.
    try:
        address = urlsplit(proxy)
        well_formed = address.hostname and address.port != 0 and " " not in address.hostname
    except ValueError:
        well_formed = False
    if not well_formed:
        raise FarhandError(f"The proxy in {source} is not an address. Write it like http://host:8080.")
    if address.scheme not in SCHEMES:
        raise FarhandError(f"The proxy in {source} uses {address.scheme}. Use one of: {', '.join(SCHEMES)}.")
    return proxy
