"""Wires the embedder."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cairn_api.v1.embedder_pb2_grpc import add_EmbedderServiceServicer_to_server
from cairn_db import notices
from cairn_db.database import open_database
from cairn_db.upgrade.terms import finish_refreshing
from cairn_embedder.actions import Models
from cairn_embedder.large_organizations.indexing import keep_indexing
from cairn_embedder.passages import keep_cutting
from cairn_embedder.rpc import EmbedderService
from cairn_embedder.settings import Settings as EmbedderSettings
from cairn_runtime.background import in_background
from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.rpc import serving


class Settings(EmbedderSettings, BrokerSettings):
    pass


@asynccontextmanager
async def running(settings: Settings, first_load_ended: asyncio.Event | None = None) -> AsyncIterator[str]:
    """Answers at once. The event is set when the model has loaded, or has first failed to."""
    async with (
        open_database(settings, "embedder") as db,
        notices.subscribed(db, settings, settings, "embedder") as subscribe,
    ):
        models = Models(db, settings, subscribe)
        models.first_load_ended = first_load_ended or models.first_load_ended
        async with (
            in_background(models.run()),
            in_background(keep_cutting(db, models.loaded)),
            in_background(keep_indexing(db)),
            in_background(finish_refreshing(db)),
            serving(settings.listen, add_EmbedderServiceServicer_to_server, EmbedderService(models)) as address,
        ):
            yield address
