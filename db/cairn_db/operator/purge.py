"""Removes a memory for good. The database must be open as its owner."""

from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from cairn_core.errors import NotFound
from cairn_db.database import Database, Row
from cairn_db.queries import load_queries

_SQL = load_queries(__file__, "purge.sql")


@dataclass(frozen=True)
class Purged:
    """Where the text may live on."""

    copies: list[Row]  # memories that promotion links to it
    remotes: list[Row]


async def purge(db: Database, typed_id: str) -> Purged:
    with suppress(ValueError):
        memory_id = UUID(typed_id.strip())
        async with db.transaction(None) as tx:
            copies = await tx.rows(_SQL["promotion_copies"], id=memory_id)
            remotes = await tx.rows(_SQL["remotes_holding"], id=memory_id)
            if await tx.value(_SQL["purge"], id=memory_id):
                return Purged(copies, remotes)
    raise NotFound(f"There is no memory with the id {typed_id}.")
