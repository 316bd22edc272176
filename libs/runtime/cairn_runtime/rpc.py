"""gRPC between the services: serving, calling, and carrying proofs, deadlines, traces and errors across."""

import asyncio
import json
import logging
import math
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from cairn_core.errors import CairnError, Internal, SetupError, Unavailable, no_live_credential
from cairn_core.proofs import Proof
from cairn_runtime.channels import KEEPALIVE, MESSAGE_LIMIT, channel
from cairn_runtime.replica import this
from cairn_runtime.retries import method_of, retry_pauses_s
from cairn_runtime.telemetry import metrics, tracing

__all__ = ["Context", "Request", "Response", "call", "channel", "is_serving", "proof_of", "report_bug", "serving"]

Request = TypeVar("Request")
Response = TypeVar("Response")
Context = grpc.aio.ServicerContext[Any, Any]

DEFAULT_TIMEOUT_S = 10.0

_PROOF_KEY = "cairn-proof"
_DISK = "disk"
_TRACE_KEY = "traceparent"
_ERROR_KEY = "cairn-error-bin"
_ONWARD_SHARE = 0.8  # of a call's time, for the calls that it makes; the rest is for a degraded answer
_OPTIONS = [MESSAGE_LIMIT]
_BETWEEN_PROCESSES = [
    *KEEPALIVE,
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.keepalive_permit_without_calls", 1),
    # A client that reconnects looks up the name again, so it finds new replicas, and shows its certificate again.
    ("grpc.max_connection_age_ms", 60_000),
    ("grpc.max_connection_age_grace_ms", 60_000),
]
_CONNECTION_FAILED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_STATUS = {
    "invalid_argument": grpc.StatusCode.INVALID_ARGUMENT,
    "secret_detected": grpc.StatusCode.INVALID_ARGUMENT,
    "invalid_destination": grpc.StatusCode.NOT_FOUND,
    "not_found": grpc.StatusCode.NOT_FOUND,
    "forbidden": grpc.StatusCode.PERMISSION_DENIED,
    "invalid_state": grpc.StatusCode.FAILED_PRECONDITION,
    "conflict": grpc.StatusCode.ABORTED,
    "unauthenticated": grpc.StatusCode.UNAUTHENTICATED,
    "unavailable": grpc.StatusCode.UNAVAILABLE,
    "internal": grpc.StatusCode.INTERNAL,
}

_onward_deadline: ContextVar[float] = ContextVar("onward_deadline", default=math.inf)
_calls_sent: Counter[str] = Counter()  # in flight, by proto file, so that one stuck service blocks no other

log = logging.getLogger(__name__)


def report_bug(where: str) -> Internal:
    """Logs the exception being handled, and returns the error that the caller may see."""
    trace_id = tracing.trace_id() or secrets.token_hex(16)
    log.exception("%s failed", where, extra={"trace_id": trace_id})
    return Internal("Cairn hit a bug. Give the operator this trace_id.", trace_id=trace_id)


def _busy() -> Unavailable:
    return Unavailable("Cairn has more calls than it can take. It is safe to try again.")


class _Reception(grpc.aio.ServerInterceptor):
    """All that surrounds a servicer's method."""

    def __init__(self) -> None:
        self._handlers: dict[str, Any] = {}
        self._calls = 0

    async def intercept_service(self, continuation: Any, handler_call_details: grpc.HandlerCallDetails) -> Any:
        path = handler_call_details.method
        if path not in self._handlers:
            handler = await continuation(handler_call_details)
            if handler is None or path.startswith("/grpc.health."):
                return handler
            self._handlers[path] = self._surrounded(handler, path.rpartition("/")[2])
        return self._handlers[path]

    def _surrounded(self, handler: Any, method: str) -> Any:
        for code in ("ok", "wrong_certificate"):  # a rate cannot see a series' first step
            metrics.SERVED_CALLS.add(0, method, code)

        async def answer(request: Any, context: Context) -> Any:
            if this.certificates and not this.certificates.admits(names := list(context.peer_identities() or ())):
                log.warning("Refused %s to a caller whose certificate names %s", method, names)
                metrics.SERVED_CALLS.add(1, method, "wrong_certificate")
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, "This service does not take calls from yours.")
            parent = _metadata(context, _TRACE_KEY) if tracing.is_on else ""
            started, code = time.monotonic(), "cancelled"
            try:
                with tracing.span(method, "server", parent):
                    response = await self._run(handler.unary_unary, method, request, context)
                code = "ok"
                if method == "Search" and response.degraded and "CAIRN_EMBEDDER=none" not in response.degraded:
                    metrics.DEGRADED_SEARCHES.add(1)
                return response
            except CairnError as error:
                code, details = error.code, json.dumps(error.as_json()).encode()
            finally:
                metrics.SERVED_CALLS.add(1, method, code)
                metrics.SERVED_SECONDS.observe(time.monotonic() - started, method)
            return await context.abort(_STATUS[code], code, ((_ERROR_KEY, details),))

        return grpc.unary_unary_rpc_method_handler(answer, handler.request_deserializer, handler.response_serializer)

    async def _run(self, work: Callable[..., Awaitable[Any]], method: str, request: Any, context: Context) -> Any:
        """Turns a bug into Internal. gRPC cancels it when the caller's deadline passes."""
        if self._calls >= this.max_calls:
            raise _busy()
        if (remaining_s := context.time_remaining()) is not None:
            _onward_deadline.set(time.monotonic() + remaining_s * _ONWARD_SHARE)
        self._calls += 1
        try:
            return await work(request, context)
        except (CairnError, grpc.aio.AbortError):
            raise
        except Exception:
            raise report_bug(method) from None
        finally:
            self._calls -= 1


class _Health(health.aio.HealthServicer):  # type: ignore[misc]
    """The disk is checked under a name of its own, since a service whose disk is full still serves reads."""

    async def Check(self, request: Any, context: Context) -> Any:
        if request.service != _DISK:
            return await super().Check(request, context)
        is_full = this.is_disk_full or (this.has_room is not None and not await this.has_room())
        return health_pb2.HealthCheckResponse(status="NOT_SERVING" if is_full else "SERVING")


@asynccontextmanager
async def serving(
    listen: str, add: Callable[[Any, grpc.aio.Server], None] | None = None, servicer: object = None
) -> AsyncIterator[str]:
    """Serves until the block ends, then drains. Yields the bound address. With no servicer it serves health alone."""
    options = [*_OPTIONS, ("grpc.so_reuseport", int(this.processes > 1)), *(_BETWEEN_PROCESSES if this.service else [])]
    server = grpc.aio.server(interceptors=[_Reception()], options=options)
    if add:
        add(servicer, server)
    checks = _Health()
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    try:
        if this.certificates:
            port = server.add_secure_port(listen, this.certificates.server_credentials())
        else:
            port = server.add_insecure_port(listen)
    except RuntimeError:
        raise SetupError(f"Cannot listen on {listen}: choose another address with CAIRN_LISTEN.") from None
    await server.start()
    try:
        yield f"{listen.rpartition(':')[0]}:{port}"
    finally:
        await checks.enter_graceful_shutdown()
        await asyncio.sleep(this.drain_s)
        await server.stop(this.grace_s)


@cache
def _described(request_type: Any) -> tuple[str, str, tuple[float, ...]]:
    proto_file, name = request_type.DESCRIPTOR.file.name, method_of(request_type).name
    metrics.RETRIES.add(0, name)
    return proto_file, name, retry_pauses_s(request_type)


async def call(
    method: "grpc.aio.UnaryUnaryMultiCallable[Request, Response]",
    request: Request,
    proof: Proof | None = None,
    timeout_s: float = DEFAULT_TIMEOUT_S,
) -> Response:
    """Raises the CairnError that the service raised, or Unavailable where it did not answer in time."""
    request_type: Any = type(request)
    proto_file, name, pauses_s = _described(request_type)
    deadline, code = min(time.monotonic() + timeout_s, _onward_deadline.get()), "cancelled"
    _calls_sent[proto_file] += 1
    try:
        if _calls_sent[proto_file] > this.max_calls:
            raise _busy()
        with tracing.span(name, "client"):
            metadata = tuple(
                pair for pair in ((_PROOF_KEY, proof or ""), (_TRACE_KEY, tracing.traceparent())) if pair[1]
            )
            response = await _attempts(method, request, metadata, deadline, name, pauses_s)
        code = "ok"
        return response
    except CairnError as error:
        code = error.code
        raise
    finally:
        _calls_sent[proto_file] -= 1
        metrics.SENT_CALLS.add(1, name, code)


async def _attempts(
    method: "grpc.aio.UnaryUnaryMultiCallable[Request, Response]",
    request: Request,
    metadata: tuple[tuple[str, str], ...],
    deadline: float,
    name: str,
    pauses_s: tuple[float, ...],
) -> Response:
    for pause_s in (*pauses_s, math.inf):
        try:
            # A call that has one attempt keeps it until some replica is ready.
            timeout_s = max(deadline - time.monotonic(), 0)
            return await method(request, timeout=timeout_s, metadata=metadata, wait_for_ready=not pauses_s)
        except grpc.aio.AioRpcError as failure:
            if details := failure.trailing_metadata().get(_ERROR_KEY):
                raise CairnError.from_json(json.loads(details)) from None
            if failure.code() not in _CONNECTION_FAILED or time.monotonic() + pause_s >= deadline:
                # UNKNOWN is the one status whose text is an exception's, and not gRPC's own.
                reason = "" if failure.code() is grpc.StatusCode.UNKNOWN else failure.details()
                log.warning("The call %s failed: %s %s", name, failure.code().name, reason)
                break
        metrics.RETRIES.add(1, name)
        await asyncio.sleep(pause_s)
    advice = "It is safe to try again." if pauses_s else "Check whether the change was made before you try again."
    raise Unavailable(f"A part of Cairn did not answer. {advice}")


async def _health_of(peer: grpc.aio.Channel, subject: str) -> int | None:
    check: Callable[..., Awaitable[Any]] = health_pb2_grpc.HealthStub(peer).Check
    try:
        return int((await check(health_pb2.HealthCheckRequest(service=subject), timeout=1)).status)
    except grpc.aio.AioRpcError:
        return None


async def is_serving(peer: grpc.aio.Channel) -> bool:
    return bool(await _health_of(peer, "") == health_pb2.HealthCheckResponse.SERVING)


async def has_full_disk(peer: grpc.aio.Channel) -> bool:
    return bool(await _health_of(peer, _DISK) == health_pb2.HealthCheckResponse.NOT_SERVING)


def _metadata(context: Context, wanted: str) -> str:
    for key, value in context.invocation_metadata() or ():
        if key == wanted:
            return str(value)
    return ""


def proof_of(context: Context) -> Proof:
    if proof := _metadata(context, _PROOF_KEY):
        return Proof(proof)
    raise no_live_credential()
