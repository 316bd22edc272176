"""Deciding many of a batch's reviews at once."""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from uuid import UUID

from cairn_core.errors import InvalidState
from cairn_core.proofs import Proof
from cairn_db.database import Database, Row
from cairn_memory.imports.batches import store
from cairn_memory.notes.policy import lifecycle


async def decide_batch(
    db: Database, proof: Proof, batch_id: UUID, shown: Mapping[UUID, int], approve: bool, reason: str
) -> list[Row]:
    """Decides the reviews in `shown`, which gives each one's revision. One that can no longer be decided is skipped."""
    state = "approved" if approve else "rejected"
    with suppress(InvalidState):  # such as a name that is taken, which is too rare to pay for savepoints each time
        return await _decide(db, proof, batch_id, shown, state, reason, one_by_one=False)
    return await _decide(db, proof, batch_id, shown, state, reason, one_by_one=True)


async def _decide(
    db: Database, proof: Proof, batch_id: UUID, shown: Mapping[UUID, int], state: str, reason: str, one_by_one: bool
) -> list[Row]:
    async with db.transaction(proof) as tx:
        batch = await store.lock_batch(tx, batch_id)
        if not batch["can_decide"]:
            raise lifecycle.needs_decider(batch["scope"])

        async def is_decided(review_id: UUID) -> bool:
            with suppress(InvalidState):
                async with tx.savepoint() if one_by_one else nullcontext():
                    return await store.decide_batch_item(tx, batch_id, review_id, shown[review_id], state, reason)
            return False

        for review_id in [review_id for review_id in shown if not await is_decided(review_id)]:
            await is_decided(review_id)  # a supersession, whose successor may be approved by now
        reviews = await store.get_batch_reviews(tx, batch_id, list(shown))
    return [review for review in reviews if review["revision"] == shown[UUID(review["id"])]]
