"""Removes a memory for good. The database must be open as its owner."""

import re
from dataclasses import dataclass
from uuid import UUID

from cairn_core.errors import InvalidArgument, NotFound
from cairn_db.database import Database, Row
from cairn_db.queries import load_queries

_SQL = load_queries(__file__, "purge.sql")


@dataclass(frozen=True)
class Purged:
    """The memory's whole id, and where its text may live on."""

    id: UUID
    copies: list[Row]  # memories that promotion links to it
    remotes: list[Row]


async def purge(db: Database, typed_id: str) -> Purged:
    """Takes the start of an id too, as pages show it."""
    digits = typed_id.strip().lower().removeprefix("urn:uuid:").strip("{}").replace("-", "")
    if re.fullmatch(r"[0-9a-f]{8,32}", digits):
        low, high = UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))
        if len(ids := await db.session(None).value(_SQL["ids_between"], low=low, high=high)) > 1:
            raise InvalidArgument(f"Several ids start with {typed_id}. Name one: {', '.join(map(str, ids))}.")
        for memory_id in ids:
            while await db.session(None).value(_SQL["erase_rows"], id=memory_id):
                pass  # a table's rows go in batches, before the scope is locked
            async with db.transaction(None) as tx:
                copies = await tx.rows(_SQL["promotion_copies"], id=memory_id)
                remotes = await tx.rows(_SQL["remotes_holding"], id=memory_id)
                if await tx.value(_SQL["purge"], id=memory_id):
                    return Purged(memory_id, copies, remotes)
    raise NotFound(f"There is no memory with the id {typed_id}.")
