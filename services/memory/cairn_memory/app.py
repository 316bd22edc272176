"""Wires the memory service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from pydantic import ByteSize, Field

from cairn_api.v1.hints_pb2_grpc import add_HintServiceServicer_to_server
from cairn_api.v1.imports_pb2_grpc import add_ImportServiceServicer_to_server
from cairn_api.v1.memory_pb2_grpc import add_MemoryServiceServicer_to_server
from cairn_api.v1.notifications_pb2_grpc import add_NotificationServiceServicer_to_server
from cairn_api.v1.status_pb2_grpc import add_StatusServiceServicer_to_server
from cairn_api.v1.upkeep_pb2_grpc import add_UpkeepServiceServicer_to_server
from cairn_core.secret_scan import SecretScanner
from cairn_db import notices
from cairn_db.database import open_database
from cairn_memory.conflicts.rpc import UpkeepService
from cairn_memory.hints import HintService
from cairn_memory.imports.rpc import ImportService
from cairn_memory.notes.intake import Intake
from cairn_memory.notes.storage_cap import announce_cap
from cairn_memory.notifications.rpc import NotificationService
from cairn_memory.oversight.status import StatusService
from cairn_memory.relay import relay
from cairn_memory.rpc import MemoryService
from cairn_memory.usage.actions import expire_questions
from cairn_runtime.background import in_background
from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.rpc import serving
from cairn_runtime.settings import CacheSettings, DatabaseSettings, Limits


class Settings(DatabaseSettings, CacheSettings, Limits, BrokerSettings):
    listen: str = "127.0.0.1:7711"
    org_storage_limit: ByteSize = Field(ByteSize(0), lt=2**63)  # of an organization's revisions, such as 5GiB; 0 is off


def _add_servicers(service: MemoryService, server: grpc.aio.Server) -> None:
    add_MemoryServiceServicer_to_server(service, server)
    add_ImportServiceServicer_to_server(ImportService(service.db, service.intake, service.written), server)
    add_UpkeepServiceServicer_to_server(UpkeepService(service.db, service.intake, service.written), server)
    add_HintServiceServicer_to_server(HintService(service.db), server)
    add_NotificationServiceServicer_to_server(NotificationService(service.db, service.written), server)
    add_StatusServiceServicer_to_server(StatusService(service.db), server)


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    async with open_database(settings, "memory") as db:
        await announce_cap(db, int(settings.org_storage_limit))
        intake = Intake(settings, await asyncio.to_thread(SecretScanner, settings.cache_dir))
        service = MemoryService(db, intake, written=asyncio.Event())
        async with (
            notices.publishing(db, settings) as publish,
            in_background(relay(db, publish, service.written)),
            in_background(expire_questions(db)),
            serving(settings.listen, _add_servicers, service) as address,
        ):
            yield address
