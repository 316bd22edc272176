"""Wires the memory service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import ByteSize, Field

from cairn_core.scanning.secret_scan import SecretScanner
from cairn_db import notices
from cairn_db.database import open_database
from cairn_memory.notes.intake import Intake
from cairn_memory.notes.store.storage_cap import announce_cap
from cairn_memory.relay import relay
from cairn_memory.rpc import MemoryService
from cairn_memory.rules.actions import expire_rule_counts
from cairn_memory.tables.actions.writes import expire_rows
from cairn_memory.tasks.actions import keep_refusing_runs
from cairn_memory.usage.actions import expire_questions
from cairn_runtime.background import in_background
from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.rpc import serving
from cairn_runtime.settings import CacheSettings, DatabaseSettings, Limits


class Settings(DatabaseSettings, CacheSettings, Limits, BrokerSettings):
    listen: str = "127.0.0.1:7711"
    # The most that one organization may store, such as 5GiB. 0 means no limit.
    org_storage_limit: ByteSize = Field(ByteSize(0), lt=2**63)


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
            in_background(expire_rows(db)),
            in_background(expire_rule_counts(db)),
            in_background(keep_refusing_runs(db)),
            serving(settings.listen, MemoryService.add_to, service) as address,
        ):
            yield address
