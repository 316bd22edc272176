"""Serving HTTP, for the gateway and the portal."""

import asyncio
import errno
import socket
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager

import grpc
import uvicorn
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from cairn_core.errors import SetupError
from cairn_runtime.replica import this
from cairn_runtime.rpc import has_full_disk, is_serving
from cairn_runtime.telemetry import metrics, tracing

_PROBES = ("/healthz", "/readyz")


def bind(listen: str) -> socket.socket:
    host, _, port = listen.rpartition(":")
    host = host.strip("[]")
    try:
        listener = socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except (OSError, ValueError, OverflowError) as failure:
        if getattr(failure, "errno", None) == errno.EADDRINUSE:
            raise SetupError(f"Port {port} is in use: stop the program that has it, or choose another.") from None
        raise SetupError(f"Cannot listen on {listen}: {failure}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the command owns the signals, since it may run several servers


class _Impatient(HttpToolsProtocol):
    """Closes a connection that never finishes a request. uvicorn itself times only the silence after a reply."""

    request_wait_s = 60.0
    _timer: asyncio.TimerHandle | None = None

    def _await_request(self) -> None:
        self._timer = self._timer or self.loop.call_later(self.request_wait_s, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def data_received(self, data: bytes) -> None:
        self._await_request()
        super().data_received(data)

    def on_message_complete(self) -> None:
        self._stop_waiting()
        super().on_message_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)


def _observed(app: ASGIApp) -> ASGIApp:
    """Names a request by its route's pattern, since the path itself can hold a sign-in link or a scope."""

    async def observed(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in _PROBES:
            return await app(scope, receive, send)
        started, status = time.monotonic(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        with tracing.new_trace("HTTP") as span:
            try:
                return await app(scope, receive, send_noting_status)
            finally:
                route = getattr(scope.get("route"), "path", "other")
                metrics.HTTP_REQUESTS.add(1, route, str(status))
                metrics.HTTP_SECONDS.observe(time.monotonic() - started, route)
                if span:
                    span.name = f"{scope['method'] if scope['method'] in ('GET', 'POST') else 'HTTP'} {route}"
                    span.attributes = {"http.route": route, "http.response.status_code": status}
                    span.error = str(status) if status >= 500 else ""

    return observed


@asynccontextmanager
async def _serving(app: ASGIApp, listener: socket.socket, drain_s: int, grace_s: int) -> AsyncIterator[str]:
    config = uvicorn.Config(
        app,
        http=_Impatient,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,  # a URL can hold a sign-in link or a query
        server_header=False,
        timeout_keep_alive=75,
        timeout_lame_duck=drain_s,  # each reply then closes its connection, so none is closed under a request
        timeout_graceful_shutdown=grace_s,
    )
    server = _Server(config)
    host, port = listener.getsockname()[:2]
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield f"{host}:{port}"
    finally:
        server.should_exit = True
        await task


@asynccontextmanager
async def serving_http(app: ASGIApp, listener: socket.socket) -> AsyncIterator[str]:
    """Serves until the block ends, then drains. Yields the bound address."""
    is_observed = tracing.is_on or metrics.HTTP_REQUESTS.collector
    async with _serving(_observed(app) if is_observed else app, listener, this.drain_s, this.grace_s) as address:
        this.is_ready = True
        try:
            yield address
        finally:
            this.is_ready = False


def serving_privately(app: ASGIApp, listener: socket.socket) -> AbstractAsyncContextManager[str]:
    """Serves scrapes and probes, which are neither counted nor drained."""
    return _serving(app, listener, drain_s=0, grace_s=1)


def health_routes(peers: Sequence[grpc.aio.Channel]) -> list[Route]:
    async def alive(_: Request) -> PlainTextResponse:
        return PlainTextResponse("ok")

    async def ready(_: Request) -> PlainTextResponse:
        if not this.is_ready:
            return PlainTextResponse("stopping", 503)
        if any(await asyncio.gather(*map(has_full_disk, peers))):
            return PlainTextResponse("the database's disk is full: writes are refused until there is room", 503)
        if all(await asyncio.gather(*map(is_serving, peers))):
            return PlainTextResponse("ok")
        return PlainTextResponse("a service is not answering", 503)

    return [Route("/healthz", alive), Route("/readyz", ready)]
