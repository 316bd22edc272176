"""Keeps a large organization quick to search: packs common terms' postings, and sorts vectors into cells.

Search is right without either, and every step is short and safe to repeat.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from pgvector import HalfVector

from cairn_core.search_sizes import VAST_PASSAGES
from cairn_db.database import Database, ParentDeleted, Row, Session
from cairn_db.literals import array_literal, vector_literals
from cairn_db.queries import load_queries
from cairn_db.work_locks import lease
from cairn_embedder.large_organizations import kmeans
from cairn_embedder.models.encoder import Vectors
from cairn_runtime.background import in_daemon_thread
from cairn_runtime.events import log_failure

_SQL = load_queries(__file__)
_POLL_S = 20
_PACKED_FROM = 1000  # memories in a scope
_REFIT_GROWTH = 2
_MOST_SAMPLED = 100_000
_BATCH = 1000


def _vectors(rows: Sequence[Row]) -> Vectors:
    """They stay in 16 bits, since a sample is large."""
    return np.stack([HalfVector.from_binary(row["embedding"]).to_numpy() for row in rows])


async def pack_postings(session: Session, least_documents: int = _PACKED_FROM) -> None:
    while await session.value(_SQL["pack_postings"], least_documents=least_documents):
        pass


async def _fit(session: Session, org: Row, count: int) -> None:
    cells = kmeans.cell_count(count)
    share = min(cells * kmeans.SAMPLED_PER_CELL, _MOST_SAMPLED) / count
    keys, parts = await session.value(_SQL["sample_keys"], **org, share=share), []
    for at in range(0, len(keys), _BATCH):
        if rows := await session.rows(_SQL["sample_vectors"], **org, keys=array_literal(keys[at : at + _BATCH])):
            parts.append(_vectors(rows))

    centres = await in_daemon_thread(lambda: vector_literals(kmeans.fit(np.concatenate(parts), cells)))
    with suppress(ParentDeleted):
        await session.rows(_SQL["replace_cells"], **org, count=count, centres=centres)


async def _place(session: Session, org: Row) -> None:
    if not await session.rows(_SQL["misplaced"], **org, limit=1):
        return
    if not (cells := await session.rows(_SQL["centres"], **org)):
        return
    ids, centres = np.array([cell["id"] for cell in cells]), _vectors(cells).astype(np.float32)
    while rows := await session.rows(_SQL["misplaced"], **org, limit=_BATCH):
        chosen = ids[await asyncio.to_thread(kmeans.nearest, _vectors(rows), centres)]
        keys, chunks = (array_literal(row[column] for row in rows) for column in ("memory_key", "chunk"))
        if not await session.value(_SQL["place"], **org, keys=keys, chunks=chunks, cells=array_literal(chosen)):
            return


async def sort_vectors(session: Session, least_passages: int = VAST_PASSAGES) -> None:
    """Cells are fitted anew each time that the organization has doubled."""
    for org in await session.rows(_SQL["large_organizations"], least_passages=least_passages):
        due_at = _REFIT_GROWTH * org["fitted_to"] if org["fitted_to"] else least_passages
        if org["passages"] >= due_at and (count := await session.value(_SQL["count_vectors"], **org)) >= due_at:
            await _fit(session, org, count)
        elif not org["fitted_to"]:
            continue
        await _place(session, org)
    await session.rows(_SQL["drop_empty_cells"])


async def keep_indexing(db: Database) -> None:
    while True:
        await asyncio.sleep(_POLL_S)
        try:
            async with lease(db, "embedder:indexing") as is_ours:
                if is_ours:
                    await pack_postings(db.session(None))
                    await sort_vectors(db.session(None))
        except Exception as failure:
            log_failure("Indexing", failure)
