"""Reads a tool's arguments from an HTTP request, and answers with its result."""

import json
from dataclasses import dataclass
from urllib.parse import parse_qs

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from cairn_core.errors import CairnError, InvalidArgument, NotFound
from cairn_gateway.admission.checks import VISIT, Admission
from cairn_gateway.replies import Json
from cairn_gateway.rest.openapi import BASE, STATUSES, description, tools_by_path
from cairn_gateway.settings import Settings
from cairn_gateway.tools.registry import run_tool
from cairn_gateway.tools.tool import Tool

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class _TooLarge(InvalidArgument):
    pass


def _refusal(error: CairnError, status: int = 0, **headers: str) -> Response:
    if error.code == "unavailable":
        headers["Retry-After"] = "1"
    return JSONResponse(error.as_json(), status or STATUSES[error.code], _HEADERS | headers)


def _from_query(request: Request) -> Json:
    """A name that is repeated gives a list."""
    try:
        sent = parse_qs(request.scope["query_string"].decode(), keep_blank_values=True, errors="strict")
    except UnicodeError:
        raise InvalidArgument("The query string is not UTF-8.") from None
    return {name: values[0] if len(values) == 1 else values for name, values in sent.items()}


async def _from_body(request: Request, max_bytes: int) -> Json:
    """Whatever its Content-Type, which `curl -d` sets to a form's."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            raise _TooLarge(f"A request may hold {max_bytes:,} bytes.", limit=max_bytes)
    try:
        sent = json.loads(body or b"{}")
    except (ValueError, RecursionError) as failure:
        place = f" at character {failure.pos}" if isinstance(failure, json.JSONDecodeError) else ""
        raise InvalidArgument(f"The body is not valid JSON{place}.") from None
    if not isinstance(sent, dict):
        raise InvalidArgument("The body must be one JSON object, of the tool's arguments.")
    return sent


def _joined(*parts: Json) -> Json:
    arguments: Json = {}
    for name, value in (item for part in parts for item in part.items()):
        if arguments.setdefault(name, value) != value:
            raise InvalidArgument(f"`{name}` is given twice, with different values.", field=name)
    return arguments


@dataclass(frozen=True)
class _Resource:
    """One path's tools."""

    by_method: dict[str, Tool]
    admission: Admission
    settings: Settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] in self.by_method:
            return await self.admission.admit(self._answer, scope, receive, send)
        allowed = ", ".join(self.by_method)
        return await _refusal(InvalidArgument(f"This path takes {allowed}."), 405, Allow=allowed)(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        response: Response
        try:
            body = {} if request.method == "GET" else await _from_body(request, self.settings.max_request_bytes)
            arguments = _joined(request.path_params, _from_query(request), body)
            reply = await run_tool(scope[VISIT], self.by_method[request.method], arguments)
            response = JSONResponse(reply, 201 if reply.get("created") is True else 200, _HEADERS)
        except ClientDisconnect:
            response = _refusal(InvalidArgument("The request was cut short."))
        except CairnError as error:
            response = _refusal(error, 413 if isinstance(error, _TooLarge) else 0)
        await response(scope, receive, send)


def rest_routes(admission: Admission, settings: Settings) -> list[Route]:
    unknown = NotFound(f"There is no such route. {BASE}/openapi.json lists the routes.")
    return [
        *(Route(BASE + path, _Resource(by_method, admission, settings)) for path, by_method in tools_by_path().items()),
        Route(f"{BASE}/openapi.json", JSONResponse(description(settings.public_url)), methods=["GET"]),
        Route(BASE + "/{rest:path}", _refusal(unknown)),
    ]
