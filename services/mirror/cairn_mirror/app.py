"""Wires the mirror. It answers health checks, and no other call."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cairn_db import notices
from cairn_db.database import open_database
from cairn_mirror.consumer import MirrorConsumer
from cairn_mirror.settings import Settings
from cairn_runtime.background import in_background
from cairn_runtime.rpc import serving

__all__ = ["Settings", "running"]


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    async with (
        open_database(settings, "mirror") as db,
        notices.subscribed(db, settings, settings, "mirror") as subscribe,
        in_background(MirrorConsumer(db, settings, subscribe).run()),
        serving(settings.listen) as address,
    ):
        yield address
