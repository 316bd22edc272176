"""The OAuth endpoints that programs call. The gateway limits and forwards each request, and identity decides it."""

import math
from collections.abc import Awaitable, Callable
from typing import Any

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from cairn_api.v1 import oauth_pb2 as pb
from cairn_core.errors import CairnError, Internal
from cairn_gateway.admission.rate_limit import RateLimit
from cairn_gateway.settings import Settings
from cairn_runtime.backends import Services
from cairn_runtime.rpc import call

_MAX_BODY_BYTES = 16 * 1024
_NO_STORE = {"Cache-Control": "no-store"}


def _error(status: int, error: str, description: str, wait_s: float = 0) -> Response:
    retry = {"Retry-After": str(math.ceil(wait_s))} if wait_s else {}
    return JSONResponse({"error": error, "error_description": description}, status, _NO_STORE | retry)


async def _carried(method: Any, request: object) -> Response:
    try:
        reply: pb.ClientReply = (await call(method, request)).reply
    except Internal as error:
        return _error(500, "server_error", f"{error.message} {error.details.get('trace_id', '')}")
    except CairnError as error:
        return _error(503, "temporarily_unavailable", error.message, wait_s=1)
    challenge = {"WWW-Authenticate": 'Basic realm="cairn"'} if reply.status == 401 else {}
    return Response(reply.json, reply.status, _NO_STORE | challenge, "application/json")


def _endpoint(method: Any, request_type: Any, limit: RateLimit) -> Callable[[Request], Awaitable[Response]]:
    async def answer(request: Request) -> Response:
        if wait_s := limit.wait_s(request.client and request.client.host):
            return _error(429, "temporarily_unavailable", "Too many requests. Wait, then try again.", wait_s)
        body = b""
        try:
            async for chunk in request.stream():
                if len(body := body + chunk) > _MAX_BODY_BYTES:
                    return _error(413, "invalid_request", f"A request may hold {_MAX_BODY_BYTES} bytes.")
        except ClientDisconnect:
            return _error(400, "invalid_request", "The request was cut short.")
        sent = pb.ClientRequest(body=body, authorization=request.headers.get("authorization", ""))
        return await _carried(method, request_type(sent=sent))

    return answer


def _open_to_any_site(path: str, answer: Callable[[Request], Awaitable[Response]], method: str) -> Route:
    """Allows calls from any web page, for clients that run in a browser.

    These endpoints read no cookie, so a site cannot act as its visitor.
    """
    cors = Middleware(
        CORSMiddleware,
        allow_origins=["*"],
        allow_methods=[method],
        allow_headers=["*"],
        expose_headers=["Retry-After", "WWW-Authenticate"],
    )
    return Route(path, answer, methods=[method, "OPTIONS"], middleware=[cors])


def oauth_routes(services: Services, settings: Settings) -> list[Route]:
    async def resource_metadata(_: Request) -> Response:
        return JSONResponse(
            {
                "resource": f"{settings.public_url}/mcp",
                "resource_name": "Cairn",
                "authorization_servers": [settings.public_url],
                "bearer_methods_supported": ["header"],
            }
        )

    async def server_metadata(_: Request) -> Response:
        return await _carried(services.oauth.GetServerMetadata, pb.GetServerMetadataRequest())

    per_minute = settings.oauth_registrations_per_minute if settings.rate_limit else 0
    registrations, exchanges = (
        RateLimit(per_minute / 60, per_minute, "registrations"),
        RateLimit(settings.rate_limit, settings.rate_burst, "exchanges"),
    )
    posted = {
        "register": _endpoint(services.oauth.RegisterClient, pb.RegisterClientRequest, registrations),
        "token": _endpoint(services.oauth.IssueTokens, pb.IssueTokensRequest, exchanges),
        "revoke": _endpoint(services.oauth.RevokeTokens, pb.RevokeTokensRequest, exchanges),
    }
    return [
        *(
            _open_to_any_site(f"/.well-known/oauth-protected-resource{path}", resource_metadata, "GET")
            for path in ("", "/mcp", "/mcp/")
        ),
        _open_to_any_site("/.well-known/oauth-authorization-server", server_metadata, "GET"),
        *(_open_to_any_site(f"/oauth/{name}", answer, "POST") for name, answer in posted.items()),
    ]
