"""Runs the statements about reviews."""

from typing import cast
from uuid import UUID

from cairn_db.database import Row, Session, Transaction
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import State, needs_decider, not_found
from cairn_memory.notes.policy.replies import first_that_fit
from cairn_runtime.rows import MemoryRow, ReviewRow

_SQL = load_queries(__file__)


async def get_review(session: Session, review_id: UUID) -> ReviewRow:
    row = await session.row(_SQL["get_review"], id=review_id)
    if row is None:
        raise not_found("review")
    return cast(ReviewRow, row)


async def reviews_of(session: Session, memory_id: UUID) -> list[ReviewRow]:
    return cast(list[ReviewRow], await session.rows(_SQL["reviews_of"], memory_id=memory_id))


async def list_reviews(session: Session, scope: str, limit: int, offset: int) -> Row:
    """Returns the fields of the gRPC message ListReviewsResponse."""
    (row,) = await session.rows(_SQL["list_reviews"], scope=scope, limit=limit, offset=offset)
    return row | {"results": first_that_fit(row["results"])}


async def open_review_of(session: Session, memory_id: UUID) -> ReviewRow | None:
    rows = await reviews_of(session, memory_id)
    return next((row for row in rows if row["state"] == "open" and row["memory_id"] == str(memory_id)), None)


async def open_review(
    tx: Transaction,
    memory: State,
    action: str,
    revision: int,
    note: str = "",
    successor: State | None = None,
    by_import: bool = False,
) -> ReviewRow:
    review_id = await tx.value(
        _SQL["open_review"],
        scope_id=memory.scope_id,
        memory_id=memory.id,
        revision=revision,
        action=action,
        note=note,
        successor_id=successor and successor.id,
        successor_revision=successor and successor.served_revision,
        by_import=by_import,
    )
    return await get_review(tx, review_id)


async def carry_requests(tx: Transaction, memory: State) -> None:
    """Reopens the requests that a change has voided.

    The commit would do that too, but only after the reply is built.
    """
    await tx.rows(_SQL["carry_requests"], id=memory.id)


async def join_request(tx: Transaction, review: ReviewRow, note: str) -> ReviewRow:
    """Adds the caller to a request that is already open.

    They then hear how it ends, and the maintainer reads their note.
    """
    if review["state"] != "open":
        return review
    await tx.rows(_SQL["join_request"], id=UUID(review["id"]), note=note)
    return await get_review(tx, UUID(review["id"]))


async def is_an_imports(session: Session, review: ReviewRow) -> bool:
    return bool(await session.value(_SQL["is_an_imports"], id=UUID(review["id"])))


async def withdraw_request(tx: Transaction, review: ReviewRow) -> bool:
    """Withdraws a request. Returns False unless the caller is the only one who made it."""
    return bool(await tx.value(_SQL["withdraw_request"], id=UUID(review["id"])))


async def lock_review(tx: Transaction, review_id: UUID) -> ReviewRow:
    await tx.rows(_SQL["lock_review"], id=review_id)
    return await get_review(tx, review_id)


async def can_decide(session: Session, review_id: UUID) -> bool:
    return bool(await session.value(_SQL["can_decide"], id=review_id))


async def decide_review(
    tx: Transaction, review: ReviewRow, state: str, reason: str = "", retires_heir: bool = False
) -> ReviewRow:
    review_id = UUID(review["id"])
    if not await tx.rows(_SQL["decide_review"], id=review_id, state=state, reason=reason, retires_heir=retires_heir):
        raise needs_decider(review["deciding_scope"])
    return await get_review(tx, review_id)


async def promotion_snapshot(session: Session, review_id: UUID) -> MemoryRow | None:
    return cast(MemoryRow | None, await session.value(_SQL["promotion_snapshot"], id=review_id))


async def reviewed_flags(session: Session, review_id: UUID) -> list[Row]:
    return await session.rows(_SQL["reviewed_flags"], id=review_id)
