"""The services as the gateway and the portal reach them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property

import grpc

from cairn_api.v1 import (
    hints_pb2_grpc,
    identity_pb2_grpc,
    imports_pb2_grpc,
    memory_pb2_grpc,
    notifications_pb2_grpc,
    oauth_pb2_grpc,
    search_pb2_grpc,
    status_pb2_grpc,
    upkeep_pb2_grpc,
)
from cairn_runtime.rpc import channel
from cairn_runtime.settings import Peers


@dataclass(frozen=True)
class Services:
    identity: "identity_pb2_grpc.IdentityServiceAsyncStub"
    oauth: "oauth_pb2_grpc.OAuthServiceAsyncStub"
    memory: "memory_pb2_grpc.MemoryServiceAsyncStub"
    search: "search_pb2_grpc.SearchServiceAsyncStub"
    channels: tuple[grpc.aio.Channel, ...]

    @cached_property
    def imports(self) -> "imports_pb2_grpc.ImportServiceAsyncStub":
        return imports_pb2_grpc.ImportServiceStub(self.channels[1])  # the memory service's

    @cached_property
    def upkeep(self) -> "upkeep_pb2_grpc.UpkeepServiceAsyncStub":
        return upkeep_pb2_grpc.UpkeepServiceStub(self.channels[1])

    @cached_property
    def status(self) -> "status_pb2_grpc.StatusServiceAsyncStub":
        return status_pb2_grpc.StatusServiceStub(self.channels[1])

    @cached_property
    def hints(self) -> "hints_pb2_grpc.HintServiceAsyncStub":
        return hints_pb2_grpc.HintServiceStub(self.channels[1])

    @cached_property
    def notifications(self) -> "notifications_pb2_grpc.NotificationServiceAsyncStub":
        return notifications_pb2_grpc.NotificationServiceStub(self.channels[1])


@asynccontextmanager
async def connected(peers: Peers) -> AsyncIterator[Services]:
    async with (
        channel(peers.identity_address) as identity,
        channel(peers.memory_address) as memory,
        channel(peers.search_address) as search,
    ):
        yield Services(
            identity_pb2_grpc.IdentityServiceStub(identity),
            oauth_pb2_grpc.OAuthServiceStub(identity),
            memory_pb2_grpc.MemoryServiceStub(memory),
            search_pb2_grpc.SearchServiceStub(search),
            (identity, memory, search),
        )
