"""Wires the search service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc
from pydantic import Field, PositiveFloat

from cairn_api.v1.embedder_pb2_grpc import EmbedderServiceStub
from cairn_api.v1.learning_pb2_grpc import add_VectorServiceServicer_to_server
from cairn_api.v1.search_pb2_grpc import add_SearchServiceServicer_to_server
from cairn_core.search_sizes import BREADTH
from cairn_db.database import open_database
from cairn_runtime.channels import channel
from cairn_runtime.rpc import serving
from cairn_runtime.settings import DatabaseSettings, Limits, Peers
from cairn_search.embedder_client import Embedder
from cairn_search.lending import VectorService
from cairn_search.rpc import SearchService


class Settings(DatabaseSettings, Limits, Peers):
    listen: str = "127.0.0.1:7712"
    query_embedding_timeout_s: PositiveFloat = 2.0  # after which a search goes on in text mode
    search_breadth: int = Field(default=BREADTH, ge=0, le=100_000)  # more is slower and misses less; 0 scans everything


def _add(search: SearchService, server: grpc.aio.Server) -> None:
    add_SearchServiceServicer_to_server(search, server)
    add_VectorServiceServicer_to_server(VectorService(search.db, search.embedder.stub), server)


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    async with open_database(settings, "search") as db, channel(settings.embedder_address) as to_embedder:
        embedder = Embedder(EmbedderServiceStub(to_embedder), settings.query_embedding_timeout_s)
        service = SearchService(db, embedder, settings, settings.search_breadth)
        async with serving(settings.listen, _add, service) as address:
            yield address
