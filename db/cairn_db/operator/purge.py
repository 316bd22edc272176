"""Removes a memory, or one row of a table, for good. The database must be open as its owner."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from cairn_core.errors import InvalidArgument, NotFound
from cairn_core.kinds.tables import cell_json, field_types, key_fields
from cairn_db.database import Database, Row
from cairn_db.queries import load_queries

_SQL = load_queries(__file__, "purge.sql")


@dataclass(frozen=True)
class Purged:
    """The purged memory's full id, and the places that may still hold its text."""

    id: UUID
    copies: list[Row]  # memories that promotion links to it
    remotes: list[Row]


async def _whole_id(db: Database, typed_id: str) -> UUID:
    """Returns the full id. It also accepts the start of one, as pages show it."""
    digits, ids = typed_id.strip().lower().removeprefix("urn:uuid:").strip("{}").replace("-", ""), list[UUID]()
    if re.fullmatch(r"[0-9a-f]{8,32}", digits):
        low, high = UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f"))
        ids = await db.session(None).value(_SQL["ids_between"], low=low, high=high)
    if len(ids) > 1:
        raise InvalidArgument(f"Several ids start with {typed_id}. Name one: {', '.join(map(str, ids))}.")
    if not ids:
        raise _no_such_memory(typed_id)
    return ids[0]


def _no_such_memory(typed_id: str) -> NotFound:
    return NotFound(f"There is no memory with the id {typed_id}.")


async def purge(db: Database, typed_id: str) -> Purged:
    memory_id = await _whole_id(db, typed_id)
    while await db.session(None).value(_SQL["erase_rows"], id=memory_id):
        pass  # a table's rows go in batches, before the scope is locked
    async with db.transaction(None) as tx:
        copies = await tx.rows(_SQL["promotion_copies"], id=memory_id)
        remotes = await tx.rows(_SQL["remotes_holding"], id=memory_id)
        if not await tx.value(_SQL["purge"], id=memory_id):
            raise _no_such_memory(typed_id)
    return Purged(memory_id, copies, remotes)


def _stored_key(spec: Row, values: Sequence[str]) -> str:
    fields, types = key_fields(spec), field_types(spec)
    if len(values) != len(fields):
        raise InvalidArgument(f"Give --key once for each field of the table's key, in this order: {', '.join(fields)}.")
    try:
        return ",".join(cell_json(types[name], value) for name, value in zip(fields, values, strict=True))
    except ValueError as expected:
        raise InvalidArgument(f"A value of this table's key must be {expected}.") from None


async def purge_row(db: Database, typed_id: str, key: Sequence[str]) -> UUID:
    """Erases a row and its history, and returns the table's full id.

    The table's unfinished imports end too, since they may hold the row.
    """
    memory_id = await _whole_id(db, typed_id)
    async with db.transaction(None) as tx:
        await tx.rows(_SQL["end_uploads"], id=memory_id)
        if (spec := await tx.value(_SQL["lock_table"], id=memory_id)) is None:
            raise InvalidArgument(f"{memory_id} is not a table, so it has no rows. Nothing was purged.")
        if not await tx.value(_SQL["purge_row"], id=memory_id, key=_stored_key(spec, key)):
            raise NotFound("The table has no row with that key, now or in its past. Nothing was purged.")
    return memory_id
