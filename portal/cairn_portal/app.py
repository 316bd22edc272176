"""Wires the portal."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from pkgutil import walk_packages

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles

from cairn_portal import pages, passkey_step
from cairn_portal.guard import Guard
from cairn_portal.pages import errors
from cairn_portal.settings import Settings
from cairn_runtime.backends import Services, connected
from cairn_runtime.web import bind, health_routes, serving_http

__all__ = ["Settings", "build_app", "running"]


def build_app(services: Services, settings: Settings) -> FastAPI:
    step = Depends(passkey_step.around_every_route, scope="function")
    app = FastAPI(openapi_url=None, dependencies=[step], routes=[*health_routes(services.channels)])
    app.state.services = services
    app.state.settings = settings
    for module in walk_packages(pages.__path__, f"{pages.__name__}."):
        if router := getattr(import_module(module.name), "router", None):
            app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("cairn_portal", "static")]))
    for failure in errors.HANDLED:
        app.add_exception_handler(failure, errors.error_page)
    app.add_exception_handler(passkey_step.Unsigned, passkey_step.page)
    return app


@asynccontextmanager
async def running(settings: Settings, listener: socket.socket | None = None) -> AsyncIterator[str]:
    async with (
        connected(settings) as services,
        serving_http(Guard(build_app(services, settings), settings), listener or bind(settings.listen)) as address,
    ):
        yield address
