"""HTTP, by the standard library: httpx2 would add 100 ms to every hook that asks the server.

Import this only to send a request. It takes twice as long to load as Python takes to start.
"""

import ssl
from contextlib import suppress
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.error import URLError
from urllib.parse import quote, urlsplit
from urllib.request import (
    AbstractHTTPHandler,
    OpenerDirector,
    ProxyHandler,
    Request,
    UnknownHandler,
    getproxies,
    proxy_bypass,
)

from cairn_client.protocol import NotSent, Reply, Unreachable, is_loopback, printable
from cairn_core.errors import SetupError

_CONNECT_TIMEOUT_S = 5
_ANSWER_TIMEOUT_S = 60


@cache
def _system_certificates() -> ssl.SSLContext:
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class _Connection(HTTPConnection):
    def request(self, *arguments: Any, **options: Any) -> None:
        self.connect()
        self.sock.settimeout(_ANSWER_TIMEOUT_S)
        with suppress(ConnectionError, ssl.SSLEOFError):  # a server may answer 413 and close before it has read all
            super().request(*arguments, **options)


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Handler(AbstractHTTPHandler):
    http_request = https_request = AbstractHTTPHandler.do_request_

    def __init__(self, certificates: ssl.SSLContext | None) -> None:
        super().__init__()
        self._certificates = certificates

    def http_open(self, request: Request) -> HTTPResponse:
        return self.do_open(_Connection, request)

    def https_open(self, request: Request) -> HTTPResponse:
        return self.do_open(_TlsConnection, request, context=self._certificates or _system_certificates())


def _opener(url: str, certificates: ssl.SSLContext | None) -> OpenerDirector:
    """Unlike urllib's own, it opens no file and follows no redirect, which would take the token elsewhere."""
    found = {} if is_loopback(url) else getproxies()
    proxies = {scheme: proxy for scheme in ("http", "https") if (proxy := found.get(scheme) or found.get("all"))}
    # urllib would speak plain HTTP to any proxy, and so send the password of an https:// one unencrypted.
    kind, is_named, _ = proxies.get(urlsplit(url).scheme, "").lower().partition("://")
    if is_named and kind != "http" and not proxy_bypass(urlsplit(url).netloc):
        raise SetupError(f"The proxy is {printable(kind)}://. Set an http:// one, or add the host to NO_PROXY.")
    opener = OpenerDirector()
    for handler in (ProxyHandler(proxies), _Handler(certificates), UnknownHandler()):
        opener.add_handler(handler)
    return opener


def _in_ascii(url: str) -> str:
    parts = urlsplit(url)
    host = parts.netloc if parts.netloc.isascii() else parts.netloc.encode("idna").decode()
    return parts._replace(netloc=host, path=quote(parts.path, "/%")).geturl()


def send(url: str, body: bytes | None, headers: dict[str, str], certificates: ssl.SSLContext | None = None) -> Reply:
    """A POST, or a GET where there is no body. Raises Unreachable, which is NotSent if the server got no request."""
    try:
        request = Request(_in_ascii(url), body, {"User-Agent": "cairn", **headers})
        with _opener(url, certificates).open(request, timeout=_CONNECT_TIMEOUT_S) as response:
            return Reply(response.status, response.headers, response.read())
    except (OSError, HTTPException, ValueError) as failure:
        # urllib wraps what fails before the request is wholly sent, and nothing later.
        kind, cause = (NotSent, failure.reason) if isinstance(failure, URLError) else (Unreachable, failure)
        said = printable(str(cause)) or type(cause).__name__
        raise kind(f"Cannot reach {url}: {said}. Start Cairn, or correct the URL.") from None
