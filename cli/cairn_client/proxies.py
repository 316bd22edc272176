"""Which proxy a request goes through, by HTTPS_PROXY and its like, or by the system's settings."""

import os
import sys
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from cairn_client.protocol import is_loopback, printable
from cairn_core.errors import SetupError


class Proxy:
    """Made from `[USER:PASSWORD@]HOST[:PORT]`."""

    def __init__(self, setting: str) -> None:
        from base64 import b64encode

        credentials, _, host = setting.rpartition("@")  # before urlsplit, since a password may hold a slash
        parts = urlsplit(f"//{host}")
        self.address = parts.hostname or "", parts.port or 80
        self.headers: dict[str, str] = {}
        if credentials:
            pair = unquote_to_bytes(credentials if ":" in credentials else f"{credentials}:")
            self.headers["Proxy-Authorization"] = f"Basic {b64encode(pair).decode()}"


def _may_be_set() -> bool:
    """On Linux only a variable can name a proxy, so most hooks there need not load `urllib`."""
    return sys.platform != "linux" or any(name.lower().endswith("_proxy") for name in os.environ)


def find_proxy(url: SplitResult) -> Proxy | None:
    if is_loopback(url.geturl()) or not _may_be_set():
        return None
    from urllib.request import getproxies, proxy_bypass

    settings = getproxies()
    if not (setting := settings.get(url.scheme) or settings.get("all")) or proxy_bypass(url.netloc):
        return None
    kind, is_named, rest = setting.partition("://")
    # Speaking plain HTTP to an https:// proxy would send its password unencrypted.
    if is_named and kind.lower() != "http":
        raise SetupError(f"The proxy is {printable(kind.lower())}://. Set an http:// one, or add the host to NO_PROXY.")
    return Proxy(rest if is_named else setting)
