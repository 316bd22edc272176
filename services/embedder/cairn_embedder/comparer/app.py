"""Wires the comparer. It answers health checks, and no other call."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from cairn_db import notices
from cairn_db.database import open_database
from cairn_embedder.comparer import store
from cairn_embedder.comparer.consumer import ComparingConsumer
from cairn_embedder.comparer.settings import Settings
from cairn_runtime.background import in_background
from cairn_runtime.rpc import serving

__all__ = ["Settings", "running"]


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    async with open_database(settings, "comparer") as db, AsyncExitStack() as stack:
        is_on = settings.comparer != "none"
        await store.set_comparing(db.session(None), settings.comparer_model, is_on=is_on)
        if is_on:
            subscribe = await stack.enter_async_context(notices.subscribed(db, settings, settings, "comparer"))
            await stack.enter_async_context(in_background(ComparingConsumer(db, settings).run(subscribe)))
        yield await stack.enter_async_context(serving(settings.listen))
