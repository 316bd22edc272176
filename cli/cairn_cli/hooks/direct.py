"""One tool call on a bare socket. Importing an HTTP library takes longer than the whole call."""

import os
import socket
import sys
from io import BufferedReader
from typing import Any
from urllib.parse import quote, urlsplit

from cairn_client.configuration import find_token, find_url
from cairn_client.output import Json
from cairn_client.protocol import cannot_reach, is_loopback, request_body, request_headers, result_of


def _connected(url: str) -> socket.socket:
    parts = urlsplit(url)
    host = parts.hostname or ""
    port = parts.port or (443 if parts.scheme == "https" else 80)
    connection = socket.create_connection((host.encode(), port))  # type: ignore[arg-type]  # a str loads the IDNA codec
    if parts.scheme != "https":
        return connection
    import ssl

    return ssl.create_default_context().wrap_socket(connection, server_hostname=host)


def _body(reply: BufferedReader, headers: dict[str, str]) -> bytes:
    if "chunked" not in headers.get("transfer-encoding", "").lower():
        return reply.read(int(headers.get("content-length", -1)))
    chunks = []
    while size := int(reply.readline().partition(b";")[0], 16):
        chunks.append(reply.read(size))
        reply.readline()
    return b"".join(chunks)


def _post(url: str, token: str, body: bytes) -> tuple[int, str, bytes]:
    parts = urlsplit(url)
    sent = {"Host": parts.netloc, "User-Agent": "cairn", "Content-Length": len(body), "Connection": "close"}
    lines = [f"POST {quote(parts.path, '/%')} HTTP/1.1"]
    lines += [f"{name}: {value}" for name, value in (sent | request_headers(token)).items()]
    with _connected(url) as connection, connection.makefile("rb") as reply:
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        status, headers = 100, {}
        while status < 200:
            status = int(reply.readline().partition(b" ")[2][:3])
            while line := reply.readline().decode("latin-1").strip():
                name, _, value = line.partition(":")
                headers[name.lower()] = value.strip()
        return status, headers.get("www-authenticate", ""), _body(reply, headers)


def _needs_library(url: str) -> bool:
    has_proxy = any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ)
    needs_keychain = url.startswith("https:") and sys.platform != "linux"
    return not url.isascii() or needs_keychain or (has_proxy and not is_loopback(url))


def call(tool: str, /, **arguments: Any) -> Json:
    """Once, with no time limit of its own. Raises as `Server.call` does."""
    url = find_url()
    token = find_token(url)
    if _needs_library(url):
        from cairn_client.transport import Server

        return Server(url, token, is_patient=False).call(tool, **arguments)
    try:
        answer = _post(url, token, request_body(tool, arguments))
    except OSError as failure:
        raise cannot_reach(url, failure) from None
    except ValueError:
        raise cannot_reach(url, ValueError("its answer is not HTTP")) from None
    return result_of(url, bool(token), *answer)
