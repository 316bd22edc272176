"""Reading many memories at once, and marking those that an import made."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from cairn_db.database import Row, Session, Transaction
from cairn_db.queries import load_queries
from cairn_memory.imports.policy import INVENTORY_ROWS, REPLY_BYTES, Claim, Place
from cairn_memory.notes.policy.lifecycle import Destination

_SQL = load_queries(__file__)


def fitting(rows: list[Row], column: str, asked: int) -> tuple[list[Row], int]:
    """Returns the values that fit a reply, and how many of the requested names they cover."""
    first_without_room = next((row["place"] for row in rows if row[column] is None), asked + 1)
    return [row[column] for row in rows if row[column] is not None], first_without_room - 1


async def list_inventory(session: Session, path: str, after: UUID) -> Row:
    (page,) = await session.rows(
        _SQL["list_inventory"], path=path, after=after, limit=INVENTORY_ROWS, max_bytes=REPLY_BYTES
    )
    return page


async def list_libraries(session: Session) -> list[str]:
    return [row["scope"] for row in await session.rows(_SQL["list_libraries"])]


async def list_library_parts(session: Session, path: str, after: UUID, with_labels: bool) -> Row:
    bounds = {"after": after, "limit": INVENTORY_ROWS, "max_bytes": REPLY_BYTES}
    (page,) = await session.rows(_SQL["list_library_parts"], path=path, with_labels=with_labels, **bounds)
    return page


async def get_revisions(session: Session, names: Sequence[tuple[UUID, int]]) -> tuple[list[Row], int]:
    ids, numbers = [name[0] for name in names], [name[1] for name in names]
    rows = await session.rows(_SQL["get_revisions"], ids=ids, numbers=numbers, max_bytes=REPLY_BYTES)
    return fitting(rows, "memory", len(names))


async def mark_imported(tx: Transaction, destination: Destination, memory_ids: Sequence[UUID]) -> None:
    await tx.rows(_SQL["mark_imported"], scope_id=destination.scope_id, ids=list(memory_ids))


async def memory_of_file(tx: Transaction, destination: Destination, file_key: str) -> UUID | None:
    row = await tx.row(_SQL["memory_of_file"], scope_id=destination.scope_id, file_key=file_key)
    return row["memory_id"] if row else None


async def mark_file(tx: Transaction, destination: Destination, memory_id: UUID, file_key: str) -> None:
    await tx.rows(_SQL["mark_file"], scope_id=destination.scope_id, memory_id=memory_id, file_key=file_key)


async def record_sync(
    tx: Transaction, destination: Destination, claim: Claim, committed_at_s: int, follows: str
) -> None:
    params = vars(claim) | {"committed_at_s": committed_at_s, "follows": follows}
    await tx.rows(_SQL["record_sync"], scope_id=destination.scope_id, **params)


async def place(tx: Transaction, destination: Destination, places: Mapping[UUID, Place]) -> None:
    positions, addresses = [one.position for one in places.values()], [one.address for one in places.values()]
    await tx.rows(
        _SQL["place"], scope_id=destination.scope_id, ids=list(places), positions=positions, addresses=addresses
    )
