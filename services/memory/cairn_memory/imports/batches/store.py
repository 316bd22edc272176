"""Batches: the reviews that one import opened."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from cairn_db.database import Row, Session, Transaction
from cairn_db.queries import load_queries
from cairn_memory.imports.policy import MAX_CHANGES, REPLY_BYTES, Claim
from cairn_memory.imports.store import fitting
from cairn_memory.notes.policy.lifecycle import Destination, not_found

_SQL = load_queries(__file__)
_LISTED = 20


def _found(batch: Row | None) -> Row:
    if batch is None:
        raise not_found("batch")
    return batch


async def batches_of_reviews(tx: Transaction, place: Destination, ids: Sequence[UUID]) -> dict[UUID, UUID | None]:
    rows = await tx.rows(_SQL["batches_of_reviews"], scope_id=place.scope_id, ids=list(ids))
    return {row["id"]: row["batch_id"] for row in rows}


async def add_to_batch(tx: Transaction, place: Destination, claim: Claim, remarks: Mapping[UUID, str]) -> UUID:
    """Adds reviews to a batch, and opens it if needed.

    `remarks` is keyed by review. The caller holds the scope's lock.
    """
    params = vars(claim) | {"scope_id": place.scope_id}
    known = await tx.value(_SQL["batch_of_claim"], first=MAX_CHANGES, **params)
    batch_id: UUID = known or await tx.value(_SQL["open_batch"], **params)
    await tx.rows(_SQL["add_to_batch"], id=batch_id, review_ids=list(remarks), remarks=list(remarks.values()), **params)
    return batch_id


async def list_batches(session: Session) -> Row:
    (page,) = await session.rows(_SQL["list_batches"], limit=_LISTED)
    return page


async def get_batch(session: Session, batch_id: UUID, offset: int, limit: int) -> Row:
    return _found(await session.row(_SQL["get_batch"], id=batch_id, offset=offset, limit=limit))


async def get_batch_items(session: Session, batch_id: UUID, review_ids: Sequence[UUID]) -> tuple[list[Row], int]:
    rows = await session.rows(_SQL["get_batch_items"], id=batch_id, review_ids=list(review_ids), max_bytes=REPLY_BYTES)
    return fitting(rows, "item", len(review_ids))


async def lock_batch(tx: Transaction, batch_id: UUID) -> Row:
    """Locks a batch. The transaction's later decisions are recorded as part of it."""
    return _found(await tx.row(_SQL["lock_batch"], id=batch_id))


async def decide_batch_item(
    tx: Transaction, batch_id: UUID, review_id: UUID, revision: int, state: str, reason: str
) -> bool:
    params = {"id": batch_id, "review_id": review_id, "revision": revision, "state": state, "reason": reason}
    return bool(await tx.rows(_SQL["decide_batch_item"], **params))


async def get_batch_reviews(session: Session, batch_id: UUID, review_ids: Sequence[UUID]) -> list[Row]:
    rows = await session.rows(_SQL["get_batch_reviews"], id=batch_id, review_ids=list(review_ids))
    return [row["review"] for row in rows]


async def list_doubts(session: Session, review_ids: Sequence[UUID]) -> list[Row]:
    return await session.rows(_SQL["list_doubts"], review_ids=list(review_ids))


async def leave_out(session: Session, review_ids: Sequence[UUID]) -> None:
    await session.rows(_SQL["leave_out"], review_ids=list(review_ids))
