"""Answers a plain tool call without the MCP library's session.

It is written by hand because users would feel the difference: through the library, whose session starts tasks and
streams for each request, a search or a write takes about a quarter more processor time.
Anything else, or anything in doubt, goes to the library as it came, so every refusal is still the library's.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mcp.server.transport_security import TransportSecurityMiddleware
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cairn_gateway.admission.checks import VISIT
from cairn_gateway.mcp.server import tool_result
from cairn_gateway.tools.registry import TOOLS

_MOST_BYTES = 64 * 1024


def _is_ordinary(request: Request, max_bytes: int) -> bool:
    """Later revisions of the protocol have headers and results of another shape, and no session to spare."""
    headers, length = request.headers, request.headers.get("content-length", "")
    return (
        headers.get("mcp-protocol-version") in HANDSHAKE_PROTOCOL_VERSIONS
        and headers.get("content-type") == "application/json"
        and "application/json" in headers.get("accept", "")
        and length.isdecimal()
        and len(length) < 10
        and int(length) <= min(max_bytes, _MOST_BYTES)
    )


def _tool_call(body: bytes) -> tuple[int | str, str, dict[str, Any]] | None:
    with suppress(ValueError):
        match from_json(body, allow_inf_nan=False):
            case {"jsonrpc": "2.0", "method": "tools/call", "id": call_id, "params": {"name": str(name), **params}}:
                arguments, meta = params.pop("arguments", None), params.pop("_meta", {})
                is_plain = type(call_id) in (int, str) and isinstance(meta, dict) and not params
                if is_plain and name in TOOLS and isinstance(arguments, dict):
                    return call_id, name, arguments
    return None


@dataclass(frozen=True)
class Shortcut:
    library: ASGIApp
    security: TransportSecurityMiddleware
    max_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        if not _is_ordinary(request, self.max_bytes) or await self.security.validate_request(request, is_post=True):
            return await self.library(scope, receive, send)
        try:
            body = await request.body()
        except ClientDisconnect:
            return None
        if call := _tool_call(body):
            call_id, name, arguments = call
            result = await tool_result(scope[VISIT], TOOLS[name], arguments)
            reply = json.dumps(
                {"jsonrpc": "2.0", "id": call_id, "result": result}, ensure_ascii=False, separators=(",", ":")
            )
            return await Response(reply, media_type="application/json")(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return await self.library(scope, again, send)
