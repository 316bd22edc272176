"""Wires the gateway."""

import re
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from cairn_gateway.admission.checks import Admission
from cairn_gateway.mcp.instructions import ROUTING
from cairn_gateway.mcp.server import build_server
from cairn_gateway.mcp.shortcut import Shortcut
from cairn_gateway.oauth import oauth_routes
from cairn_gateway.rest.routes import rest_routes
from cairn_gateway.settings import Settings
from cairn_gateway.usage import UseCounter
from cairn_runtime.backends import connected
from cairn_runtime.background import in_background
from cairn_runtime.web import bind, health_routes, serving_http

__all__ = ["Settings", "running"]


def _security(settings: Settings) -> TransportSecuritySettings:
    """Against DNS rebinding. A name that ends in `:*` takes any port."""
    public = urlsplit(settings.public_url)
    host = public.netloc.removesuffix(f":{public.port}")
    loopback = [name + port for name in ("127.0.0.1", "localhost", "[::1]") for port in ("", ":*")]
    named = [origin.strip().rstrip("/").lower() for origin in settings.mcp_origins.split(",") if origin.strip()]
    return TransportSecuritySettings(
        allowed_hosts=[host, f"{host}:*", *loopback],
        allowed_origins=[f"{public.scheme}://{public.netloc}", *(f"http://{name}" for name in loopback), *named],
    )


def _open_to_pages(app: ASGIApp, settings: Settings) -> ASGIApp:
    """A preflight carries no token, so it is answered ahead of admission, for the origins that MCP itself accepts."""
    origins = "|".join(re.escape(origin).replace(r":\*", r":\d+") for origin in _security(settings).allowed_origins)
    return CORSMiddleware(
        app,
        allow_origin_regex=origins,
        allow_methods=["GET", "POST", "DELETE"],  # a client must see the 405 for the two that need a session
        allow_headers=["*"],
        expose_headers=["Retry-After", "WWW-Authenticate"],
    )


def _mcp(principal_kind: str, settings: Settings) -> StreamableHTTPSessionManager:
    return StreamableHTTPSessionManager(
        build_server(principal_kind),
        stateless=True,
        json_response=True,
        security_settings=_security(settings),
        max_request_body_size=settings.max_request_bytes,
    )


@asynccontextmanager
async def running(settings: Settings, listener: socket.socket | None = None) -> AsyncIterator[str]:
    async with AsyncExitStack() as stack:
        services = await stack.enter_async_context(connected(settings))
        uses = UseCounter(services, settings.count_use)
        await stack.enter_async_context(in_background(uses.run()))
        managers = {kind: _mcp(kind, settings) for kind in ROUTING}
        for manager in managers.values():
            await stack.enter_async_context(manager.run())
        mcp_by_kind = {
            kind: Shortcut(
                manager.handle_request,
                TransportSecurityMiddleware(manager.security_settings),
                settings.max_request_bytes,
            )
            for kind, manager in managers.items()
        }
        admission = Admission(mcp_by_kind, services, settings, uses)
        routes = [
            *(Route(path, _open_to_pages(admission, settings)) for path in ("/mcp", "/mcp/")),
            *rest_routes(admission, settings),
            *oauth_routes(services, settings),
            *health_routes(services.channels),
        ]
        yield await stack.enter_async_context(serving_http(Router(routes), listener or bind(settings.listen)))
