"""What `cairn import` and `cairn export` do in bulk. Each change is the action that a single call would run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from cairn_core.content import Content
from cairn_core.errors import Forbidden, InvalidState
from cairn_core.proofs import Proof
from cairn_db.database import Database
from cairn_memory.imports import store
from cairn_memory.imports.batches import store as batch_store
from cairn_memory.imports.policy import Claim, Place
from cairn_memory.notes.actions import restores, writes
from cairn_memory.notes.actions.writes import Outcome
from cairn_memory.notes.policy import lifecycle
from cairn_memory.notes.policy.content import references_in
from cairn_memory.notes.store import link_store, write_store
from cairn_memory.reviews import actions as review_actions
from cairn_memory.reviews.requests import ask_along

ACTIONS = ("create", "update", "end", "restore", "review", "withdraw", "refer", "place", "adopt", "check")


@dataclass(frozen=True)
class Change:
    """The message ImportChange, with its texts checked."""

    action: str
    id: str
    expected_revision: int
    content: Content
    clear: Sequence[str]
    request_review: bool
    reason: str
    superseded: bool
    superseded_by: str
    review_id: str
    refers_to: Sequence[str]
    file_key: str


class Taken(Exception):
    """Another import has created this file's memory since the caller listed the scope."""

    def __init__(self, memory_id: UUID) -> None:
        self.memory_id = memory_id


async def _create(db: Database, proof: Proof, scope: str, change: Change) -> Outcome:
    new = await writes.first_draft(db.session(proof), change.content)
    async with db.transaction(proof) as tx:
        destination = await write_store.lock_destination(tx, scope)
        lifecycle.require_writer(destination)
        if holder := await store.memory_of_file(tx, destination, change.file_key):
            raise Taken(holder)
        memory, is_new = await write_store.create_in(tx, destination, new)
        await store.mark_file(tx, destination, memory_id := UUID(memory["id"]), change.file_key)
        await link_store.record_references(tx, memory_id, 1, references_in(new.content.body) if is_new else [])
        review = None
        if change.request_review:
            review, _ = await ask_along(tx, await write_store.state(tx, memory_id), memory["revision"])
        return Outcome(memory, review, is_new)


async def _withdraw(db: Database, proof: Proof, review_id: UUID) -> None:
    try:
        await review_actions.withdraw_request(db, proof, review_id)
    except Forbidden as refusal:  # which says nothing of the import's other changes
        raise InvalidState(refusal.message) from None


async def apply_change(db: Database, proof: Proof, scope: str, change: Change) -> Outcome:
    if change.action == "check":
        return Outcome()
    if change.action == "create":
        return await _create(db, proof, scope, change)
    memory_id, expected = lifecycle.parse_id(change.id), change.expected_revision
    match change.action:
        case "update":
            return await writes.update_memory(
                db, proof, memory_id, expected, change.content, change.clear, change.request_review
            )
        case "end":
            successor = lifecycle.parse_id(change.superseded_by) if change.superseded_by else None
            return await writes.retire_memory(
                db, proof, memory_id, expected, change.reason, change.superseded, successor, by_import=True
            )
        case "restore":
            return await restores.request_restore(db, proof, memory_id, expected, change.reason)
        case "review":
            return Outcome(review=await review_actions.request_approval(db, proof, memory_id, expected, ""))
        case "refer":
            targets = [lifecycle.parse_id(target) for target in change.refers_to]
            await link_store.record_references(db.session(proof), memory_id, expected, targets)
        case "withdraw":
            await _withdraw(db, proof, lifecycle.parse_id(change.review_id, "review"))
    return Outcome()


async def record_import(
    db: Database, proof: Proof, scope: str, claim: Claim, memory_ids: Sequence[UUID], remarks: Mapping[UUID, str]
) -> dict[UUID, UUID]:
    """Marks the memories as imported, and puts each open review in `remarks` into a batch.

    Returns each review's batch.
    """
    async with db.transaction(proof) as tx:
        destination = await write_store.lock_destination(tx, scope)
        lifecycle.require_writer(destination)
        await store.mark_imported(tx, destination, memory_ids)
        known = await batch_store.batches_of_reviews(tx, destination, list(remarks))
        placed = {review_id: batch_id for review_id, batch_id in known.items() if batch_id}
        if new := {review_id: remarks[review_id] for review_id in known if review_id not in placed}:
            placed |= dict.fromkeys(new, await batch_store.add_to_batch(tx, destination, claim, new))
        return placed


async def record_places(db: Database, proof: Proof, scope: str, places: Mapping[UUID, Place]) -> None:
    async with db.transaction(proof) as tx:
        destination = await write_store.lock_destination(tx, scope)
        lifecycle.require_writer(destination)
        await store.place(tx, destination, places)


async def record_sync(db: Database, proof: Proof, scope: str, claim: Claim, committed_at_s: int, follows: str) -> None:
    async with db.transaction(proof) as tx:
        destination = await write_store.lock_destination(tx, scope)
        lifecycle.require_writer(destination)
        await store.record_sync(tx, destination, claim, committed_at_s, follows)
