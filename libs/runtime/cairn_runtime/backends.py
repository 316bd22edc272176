"""The gRPC stubs through which the gateway and the portal call the services."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc

from cairn_api.v1 import (
    files_pb2_grpc,
    hints_pb2_grpc,
    identity_pb2_grpc,
    imports_pb2_grpc,
    learning_pb2_grpc,
    memory_pb2_grpc,
    notifications_pb2_grpc,
    oauth_pb2_grpc,
    rules_pb2_grpc,
    search_pb2_grpc,
    secrets_pb2_grpc,
    short_ids_pb2_grpc,
    skills_pb2_grpc,
    status_pb2_grpc,
    tables_pb2_grpc,
    tasks_pb2_grpc,
    tiles_pb2_grpc,
    upkeep_pb2_grpc,
)
from cairn_runtime.channels import channel
from cairn_runtime.settings import Peers


class Services:
    def __init__(self, identity: grpc.aio.Channel, memory: grpc.aio.Channel, search: grpc.aio.Channel) -> None:
        self.channels = (identity, memory, search)
        self.identity = identity_pb2_grpc.IdentityServiceStub(identity)
        self.oauth = oauth_pb2_grpc.OAuthServiceStub(identity)
        self.memory = memory_pb2_grpc.MemoryServiceStub(memory)
        self.files = files_pb2_grpc.FileServiceStub(memory)
        self.hints = hints_pb2_grpc.HintServiceStub(memory)
        self.imports = imports_pb2_grpc.ImportServiceStub(memory)
        self.learning = learning_pb2_grpc.LearningServiceStub(memory)
        self.notifications = notifications_pb2_grpc.NotificationServiceStub(memory)
        self.rules = rules_pb2_grpc.RuleServiceStub(memory)
        self.secrets = secrets_pb2_grpc.SecretServiceStub(memory)
        self.short_ids = short_ids_pb2_grpc.ShortIdServiceStub(memory)
        self.skills = skills_pb2_grpc.SkillServiceStub(memory)
        self.status = status_pb2_grpc.StatusServiceStub(memory)
        self.tables = tables_pb2_grpc.TableServiceStub(memory)
        self.tasks = tasks_pb2_grpc.TaskServiceStub(memory)
        self.tiles = tiles_pb2_grpc.TileServiceStub(memory)
        self.upkeep = upkeep_pb2_grpc.UpkeepServiceStub(memory)
        self.search = search_pb2_grpc.SearchServiceStub(search)
        self.vectors = learning_pb2_grpc.VectorServiceStub(search)


@asynccontextmanager
async def connected(peers: Peers) -> AsyncIterator[Services]:
    async with (
        channel(peers.identity_address) as identity,
        channel(peers.memory_address) as memory,
        channel(peers.search_address) as search,
    ):
        yield Services(identity, memory, search)
