"""Sends one HTTP request on a connection of its own. It follows no redirect, which would take the token elsewhere.

Every hook that asks the server loads this. `urllib` or `httpx2` would take two to five times as long to load as Python
takes to start, so this writes the request itself, and httptools parses the answer.
"""

from __future__ import annotations

import socket
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, quote, urlsplit
from wsgiref.headers import Headers

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

from cairn_client.protocol import NotSent, Reply, Unreachable, printable
from cairn_client.proxies import find_proxy

if TYPE_CHECKING:
    from ssl import SSLContext

_CONNECT_TIMEOUT_S = 5
_ANSWER_TIMEOUT_S = 60
_PORTS = {"http": 80, "https": 443}


@cache
def _system_certificates() -> SSLContext:
    import ssl

    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class _Answer:
    """The parser calls the `on_` methods as it reads."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._parser = connection, HttpResponseParser(self)
        self._status, self._is_complete = 0, False
        self._headers: list[tuple[str, str]] = []
        self._body = bytearray()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers.append((name.decode("latin-1"), value.decode("latin-1").strip()))

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) < 200:  # such as "100 Continue". The real answer follows
            self._headers = []
        else:
            self._status = status

    def on_body(self, part: bytes) -> None:
        self._body += part

    def on_message_complete(self) -> None:
        self._is_complete = bool(self._status)

    def _read_more(self) -> bool:
        """False once the other side has closed the connection."""
        data = self._connection.recv(1 << 16)
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            if not self._is_complete:  # stray bytes after a whole answer do no harm
                raise ConnectionError("the answer is not valid HTTP") from None
        return bool(data)

    def status(self) -> int:
        """Reads up to the end of the headers."""
        while not self._status:
            if not self._read_more():
                raise ConnectionError("the connection was closed without an answer")
        return self._status

    def whole(self) -> Reply:
        status, headers = self.status(), Headers(self._headers)
        while not self._is_complete and self._read_more():
            pass
        # An answer that states no length ends when the connection does.
        if not self._is_complete and ("Content-Length" in headers or "Transfer-Encoding" in headers):
            raise ConnectionError("the answer was cut off")
        return Reply(status, headers, bytes(self._body))


def _in_ascii(url: str) -> SplitResult:
    parts = urlsplit(url)
    if parts.scheme not in _PORTS or not parts.hostname or "@" in parts.netloc:
        raise ValueError("the URL must start with http:// or https://, and then a host")
    host = parts.netloc if parts.netloc.isascii() else parts.netloc.encode("idna").decode()
    return parts._replace(netloc=host, path=quote(parts.path, "/%") or "/", fragment="")


def _head(method: str, target: str, headers: dict[str, str]) -> bytes:
    lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    if " " in target or not all(map(str.isprintable, lines)):  # a line break would start another header
        raise ValueError("the URL or a header holds a character that HTTP does not allow")
    return "\r\n".join([*lines, "", ""]).encode("latin-1")


def _open_tunnel(connection: socket.socket, url: SplitResult, proxy_headers: dict[str, str]) -> None:
    target = url.netloc if url.port else f"{url.netloc}:{_PORTS[url.scheme]}"
    connection.sendall(_head("CONNECT", target, {"Host": target, **proxy_headers}))
    if (status := _Answer(connection).status()) != 200:
        raise ConnectionError(f"the proxy refused the connection (HTTP {status})")


def _send_request(
    opened: ExitStack, url: SplitResult, body: bytes | None, headers: dict[str, str], certificates: SSLContext | None
) -> socket.socket:
    """Returns the connection on which the answer will come."""
    proxy, target = find_proxy(url), url._replace(scheme="", netloc="").geturl()
    host, port = proxy.address if proxy else (url.hostname or "", url.port or _PORTS[url.scheme])
    name: Any = host.encode() if host.isascii() else host  # for a str, Python would load its IDNA codec
    connection = opened.enter_context(socket.create_connection((name, port), _CONNECT_TIMEOUT_S))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if url.scheme == "https":
        if proxy:
            _open_tunnel(connection, url, proxy.headers)
        tls = certificates or _system_certificates()
        connection = opened.enter_context(tls.wrap_socket(connection, server_hostname=url.hostname))
    elif proxy:
        target, headers = url.geturl(), headers | proxy.headers
    usual = {"Host": url.netloc, "User-Agent": "cairn", "Accept-Encoding": "identity", "Connection": "close"}
    if body is not None:
        usual["Content-Length"] = str(len(body))
    request = _head("GET" if body is None else "POST", target, usual | headers) + (body or b"")
    connection.settimeout(_ANSWER_TIMEOUT_S)
    try:
        connection.sendall(request)
    except TimeoutError:
        raise
    except OSError:  # a server may answer 413 and close the connection before it has read the whole request
        pass
    return connection


def send(url: str, body: bytes | None, headers: dict[str, str], certificates: SSLContext | None = None) -> Reply:
    """A POST, or a GET if there is no body. Raises NotSent if the server got no request, and otherwise Unreachable."""
    connection = None
    try:
        with ExitStack() as opened:
            connection = _send_request(opened, _in_ascii(url), body, headers, certificates)
            return _Answer(connection).whole()
    except (OSError, ValueError) as failure:
        kind, said = Unreachable if connection else NotSent, printable(str(failure)) or type(failure).__name__
        raise kind(f"Cannot reach {url}: {said}. Start Cairn, or correct the URL.") from None
