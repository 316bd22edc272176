"""Connections to another service's replicas."""

import asyncio
import itertools
import json
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, cast

import grpc

from cairn_core.errors import SetupError
from cairn_runtime.replica import this

if TYPE_CHECKING:
    from cairn_runtime.tls import Bundle, Certificates

Options = list[tuple[str, Any]]

MESSAGE_LIMIT = ("grpc.max_receive_message_length", 16 * 1024 * 1024)
# A frozen peer is dropped within eight seconds, which leaves a call time to try another replica.
KEEPALIVE: Options = [
    ("grpc.keepalive_time_ms", 4000),
    ("grpc.keepalive_timeout_ms", 4000),
    ("grpc.http2.ping_timeout_ms", 4000),
    ("grpc.http2.max_pings_without_data", 0),
]

_OPTIONS: Options = [
    MESSAGE_LIMIT,
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.service_config_disable_resolution", 1),
]
# Each replica's health is watched, so one that drains gets no more calls.
_BALANCING = {"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}
_BETWEEN_PROCESSES: Options = [
    *KEEPALIVE,
    ("grpc.service_config", json.dumps(_BALANCING)),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
]
_LONGEST_CALL_S = 30
_CONNECTIONS = 4  # to each replica, from each process of a caller that has several


def _target(address: str) -> str:
    """One name may stand for many replicas, and is looked up again as they change. A list is looked up once."""
    address = address.strip().removeprefix("dns:///")
    parts = [part.strip().rpartition(":") for part in address.split(",")]
    if not all(host and port.isdecimal() and 0 < int(port) < 65536 for host, _, port in parts):
        raise SetupError(f"The address {address!r} is not host:port, or several of those with commas between.")
    if len(parts) == 1:
        return f"dns:///{address}"
    try:
        return "ipv4:" + ",".join(f"{socket.gethostbyname(host)}:{port}" for host, _, port in parts)
    except (OSError, UnicodeError):
        raise SetupError(f"Each host in the list {address!r} needs an IPv4 address.") from None


class _StubChannel(ABC):
    """What a stub needs of a channel."""

    @abstractmethod
    def _method(self, shape: str, *description: Any, **codecs: Any) -> Callable[..., Any]: ...

    def unary_unary(self, *description: Any, **codecs: Any) -> Callable[..., Any]:
        return self._method("unary_unary", *description, **codecs)

    def unary_stream(self, *description: Any, **codecs: Any) -> Callable[..., Any]:
        return self._method("unary_stream", *description, **codecs)

    async def __aenter__(self) -> Self:
        return self


class _RotatingChannel(_StubChannel):
    """gRPC fixes a client's certificate for good, so a new one takes a new channel."""

    def __init__(self, certificates: "Certificates", connect: "Callable[[Bundle], grpc.aio.Channel]") -> None:
        self._certificates = certificates
        self._connect = connect
        self._bundle = certificates.current()
        self._channel = connect(self._bundle)
        self._retiring: set[asyncio.Task[None]] = set()

    @staticmethod
    async def _retire(earlier: grpc.aio.Channel) -> None:
        try:
            await asyncio.sleep(_LONGEST_CALL_S)
        finally:
            await earlier.close(None)

    def _current(self) -> grpc.aio.Channel:
        if (bundle := self._certificates.current()) is not self._bundle:
            retiring = asyncio.create_task(self._retire(self._channel))
            self._retiring.add(retiring)
            retiring.add_done_callback(self._retiring.discard)
            self._bundle, self._channel = bundle, self._connect(bundle)
        return self._channel

    def _method(self, shape: str, *description: Any, **codecs: Any) -> Callable[..., Any]:
        bound_to, bound = None, None

        def invoke(request: Any, **options: Any) -> Any:
            nonlocal bound_to, bound
            if (current := self._current()) is not bound_to or bound is None:
                bound_to, bound = current, getattr(current, shape)(*description, **codecs)
            return bound(request, **options)

        return invoke

    async def __aexit__(self, *_: object) -> None:
        for retiring in self._retiring:
            retiring.cancel()
        await self._channel.close(None)


class _SpreadChannel(_StubChannel):
    """Channels that take turns. A connection reaches only one of a replica's processes, which the kernel picks."""

    def __init__(self, channels: list[grpc.aio.Channel]) -> None:
        self._channels = channels

    def _method(self, shape: str, *description: Any, **codecs: Any) -> Callable[..., Any]:
        methods = itertools.cycle([getattr(each, shape)(*description, **codecs) for each in self._channels])
        return lambda request, **options: next(methods)(request, **options)

    async def __aexit__(self, *_: object) -> None:
        for each in self._channels:
            await each.__aexit__(None, None, None)


def channel(address: str) -> grpc.aio.Channel:
    """Connects on first use, so services start in any order. The address is one of the `Peers` settings."""
    if this.processes == 1:
        return _one_channel(address, [])
    apart = [("grpc.use_local_subchannel_pool", 1)]
    return cast(grpc.aio.Channel, _SpreadChannel([_one_channel(address, apart) for _ in range(_CONNECTIONS)]))


def _one_channel(address: str, more: Options) -> grpc.aio.Channel:
    target, options = _target(address), _OPTIONS + (_BETWEEN_PROCESSES if this.service else []) + more
    if this.certificates is None:
        return grpc.aio.insecure_channel(target, options)

    from cairn_runtime.tls import certificate_name

    options.append(("grpc.ssl_target_name_override", certificate_name(this.peer_at[address])))
    rotating = _RotatingChannel(
        this.certificates, lambda bundle: grpc.aio.secure_channel(target, bundle.for_client(), options)
    )
    return cast(grpc.aio.Channel, rotating)
