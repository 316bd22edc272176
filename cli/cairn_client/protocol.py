"""A tool call as bytes, and what its answer means."""

import json
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from cairn_core.errors import CairnError, InvalidArgument, SetupError, Unauthenticated, Unavailable

Json = dict[str, Any]

NEW_TOKEN = (
    "Set CAIRN_TOKEN to a token from the portal or from `cairn admin token create ORG NAME`, "
    "or run `cairn connect --sign-in`."
)

_UNKNOWN_TOOL = -32602


class Unreachable(SetupError):
    """Nothing answers at the URL, or something that is not Cairn."""


class NotSent(Unreachable):
    """The server got no request, so any call may be sent again."""


class Reply(NamedTuple):
    status: int
    headers: Any  # by name, in any case
    body: bytes


def printable(text: str) -> str:
    """Drops control characters, for an error that quotes an unknown server."""
    return "".join(filter(str.isprintable, text))


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def request_headers(token: str) -> dict[str, str]:
    headers = {
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "MCP-Protocol-Version": "2025-06-18",
    }
    return headers | ({"Authorization": f"Bearer {token}"} if token else {})


def request_body(tool: str, arguments: Json) -> bytes:
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    try:
        return json.dumps(request, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InvalidArgument("It holds a broken Unicode character. Remove it and try again.") from None


def result_of(url: str, has_token: bool, answer: Reply) -> Json:
    """Raises the tool's CairnError, or Unreachable."""
    status, headers, body = answer
    if status == 401 and "oauth-protected-resource" in headers.get("WWW-Authenticate", ""):
        fault = "The token is wrong, expired or revoked." if has_token else "No token is set."
        raise Unauthenticated(f"{fault} {NEW_TOKEN}")
    if status == 413:
        raise InvalidArgument("It is larger than the server takes in one request. Split it.")
    if status in (429, 502, 503, 504):
        raise Unavailable(f"{url} is busy or partly down (HTTP {status}). Try again later.")
    if status == 421:
        raise Unreachable(f"{url} is not this Cairn's public address. Use the one given as its --public-url.")
    try:
        reply = json.loads(body)
        if status == 200 and reply.get("error", {}).get("code") == _UNKNOWN_TOOL:
            raise Unreachable(f"{url} does not have this tool. It is an older Cairn, or another MCP server.")
        result = reply["result"]
        if not result.get("isError"):
            return dict(result["structuredContent"])
        error = CairnError.from_json(json.loads(result["content"][0]["text"]))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Unreachable(
            f"{url} does not answer as Cairn does (HTTP {status}). Use the MCP URL, which ends in /mcp."
        ) from None
    if scopes := error.details.get("scopes"):
        raise type(error)(f"{error.message} You can use: {', '.join(scopes[:20])}.", **error.details)
    raise error
