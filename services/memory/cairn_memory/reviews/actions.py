"""Asking for a review, and a maintainer's decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from cairn_core.errors import Conflict, Forbidden, InvalidArgument, InvalidState
from cairn_core.proofs import Proof
from cairn_core.scopes import PERSONAL
from cairn_core.vocabulary import NOTE_KINDS
from cairn_db.database import Database, Row
from cairn_memory.notes.actions.restores import Replacement, find_replacement, retire_replacement
from cairn_memory.notes.actions.writes import Outcome, rejected_before, share_memory
from cairn_memory.notes.policy import lifecycle
from cairn_memory.notes.policy.lifecycle import State
from cairn_memory.notes.policy.tasks import left_behind
from cairn_memory.notes.store import read_store, write_store
from cairn_memory.reviews import store
from cairn_memory.reviews.requests import approval_review
from cairn_runtime.rows import MemoryRow, ReviewRow


@dataclass(frozen=True)
class ReviewPage:
    review: ReviewRow
    can_decide: bool
    memory: MemoryRow | None
    in_force: MemoryRow | None = None
    successor: MemoryRow | None = None
    open_flags: list[Row] = field(default_factory=list)
    replacement: Row | None = None
    rejected_before: Row | None = None


async def request_approval(db: Database, proof: Proof, memory_id: UUID, revision: int, note: str) -> ReviewRow:
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        lifecycle.require_writer(memory)
        return await approval_review(tx, memory, revision, note)


async def withdraw_request(db: Database, proof: Proof, review_id: UUID) -> ReviewRow:
    """Withdraws the caller's own request. If it was for an edit, the edit is dropped too, but stays in the history."""
    async with db.transaction(proof) as tx:
        review = await store.get_review(tx, review_id)
        is_withdrawn = await store.withdraw_request(tx, review)
        review = await store.get_review(tx, review_id)
        if not is_withdrawn and (review["state"] == "open" or review["is_waiting"]):
            raise Forbidden("You can take a request back only if you alone made it.", needs="the request's author")
        return review


async def promote_memory(db: Database, proof: Proof, memory_id: UUID, revision: int, scope: str) -> Outcome:
    async with db.transaction(proof) as tx:
        named = await write_store.lock_destination(tx, scope, memory_id) if scope else None
        memory = await write_store.lock_memory(tx, memory_id)
        lifecycle.require_writer(memory)
        if memory.is_personal:
            return await share_memory(tx, memory, revision, named or memory)
        if named and named.scope != memory.scope.rpartition("/")[0]:
            raise InvalidArgument("A shared memory goes up exactly one level. Leave `scope` out.", field="scope")
        standing = "approved" if memory.status == "promoted" else "open"
        for review in await store.reviews_of(tx, memory.id):
            if (review["action"], review["revision"], review["state"]) == ("promote", revision, standing):
                return Outcome(review=await store.join_request(tx, review, ""))  # a retry, or a second asker
        lifecycle.require_promotable(memory, revision)
        if waiting := await store.open_review_of(tx, memory.id):
            raise lifecycle.blocked_by_review(memory, waiting["action"])
        remark = left_behind(await write_store.content(tx, memory, revision))
        return Outcome(review=await store.open_review(tx, memory, "promote", revision), remark=remark)


async def get_review(db: Database, proof: Proof, review_id: UUID) -> ReviewPage:
    async with db.transaction(proof) as tx:
        review = await store.get_review(tx, review_id)
        can_decide = await store.can_decide(tx, review_id)
        flags = await store.reviewed_flags(tx, review_id) if can_decide else []
        if review["action"] == "promote" and can_decide:
            return ReviewPage(review, can_decide, await store.promotion_snapshot(tx, review_id), open_flags=flags)
        memory_id = UUID(review["memory_id"])
        memory = await read_store.get_memory(tx, memory_id, review["revision"])
        served = await read_store.get_memory(tx, memory_id)
        successor = None
        if review["successor_id"]:
            successor = await read_store.get_memory(tx, UUID(review["successor_id"]), review["successor_revision"] or 0)
        in_force = served if served["revision"] != review["revision"] else None
        replacement = await find_replacement(tx, served) if review["action"] == "restore" else None
        approves = review["state"] == "open" and (successor or review["action"] == "approve")
        rejected = await rejected_before(tx, successor or memory) if approves else None
        return ReviewPage(review, can_decide, memory, in_force, successor, flags, replacement, rejected)


async def decide_review(
    db: Database,
    proof: Proof,
    review_id: UUID,
    revision: int,
    approve: bool,
    reason: str,
    replacement: Replacement | None = None,
) -> ReviewRow:
    state = "approved" if approve else "rejected"
    async with db.transaction(proof) as tx:
        if replacement:
            await write_store.lock_scopes_of(
                tx, UUID((await store.get_review(tx, review_id))["memory_id"]), replacement.id
            )
        review = await store.lock_review(tx, review_id)
        if not await store.can_decide(tx, review_id):
            raise lifecycle.needs_decider(review["deciding_scope"])
        if revision != review["revision"]:
            raise Conflict(
                f"This review is of revision {review['revision']}, so nothing was decided.",
                current_revision=review["revision"],
            )
        if review["state"] == state:
            return review  # a retry
        if review["state"] == "void":
            raise InvalidState("The memory changed after this review opened, so nothing was decided.", status="void")
        if review["state"] != "open":
            raise InvalidState(f"{review['decided_by']} already {review['state']} this.", status=review["state"])
        retired = replacement if approve and review["action"] == "restore" else None
        if retired:
            await retire_replacement(tx, UUID(review["memory_id"]), retired)
        return await store.decide_review(tx, review, state, reason, retires_heir=retired is not None)


async def approve_memory(db: Database, proof: Proof, memory_id: UUID, revision: int) -> MemoryRow:
    """Approves a memory from its own page. It leaves the same record as a review that an agent asked for."""
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        lifecycle.require_decider(memory)
        if revision != memory.approved_revision:
            review = await approval_review(tx, memory, revision, "")
            if review["action"] != "approve":  # deciding it would supersede a memory that was not shown
                raise lifecycle.blocked_by_review(memory, "supersede another by")
            await store.decide_review(tx, review, "approved")
        return await read_store.get_memory(tx, memory_id)


async def withdraw_approval(
    db: Database, proof: Proof, memory_id: UUID, revision: int, then_served: int = 0
) -> MemoryRow:
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        lifecycle.require_decider(memory)
        if memory.approved_revision not in (None, revision):
            raise Conflict(
                f"The approved revision is now {memory.approved_revision}, so nothing was withdrawn.",
                current_revision=memory.latest_revision,
            )
        if memory.approved_revision and then_served not in (0, memory.head_revision):
            raise Conflict(
                f"Readers would now get revision {memory.head_revision}, which you were not shown, "
                "so nothing was withdrawn.",
                current_revision=memory.latest_revision,
            )
        if memory.approved_revision:
            await write_store.withdraw_approval(tx, memory)
        return await read_store.get_memory(tx, memory_id)


async def pin_memory(db: Database, proof: Proof, memory_id: UUID, revision: int, pinned: bool) -> MemoryRow:
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        lifecycle.require_decider(memory)
        if memory.is_pinned != pinned:
            lifecycle.require_pinnable(memory, revision)
            if (kind := (await write_store.content(tx, memory, revision)).kind) not in NOTE_KINDS:
                raise InvalidArgument(f"A {kind} is never part of a brief, so it cannot be pinned.")
            await write_store.pin_memory(tx, memory, pinned)
        return await read_store.get_memory(tx, memory_id)


async def enable_memory(db: Database, proof: Proof, memory_id: UUID, revision: int) -> MemoryRow:
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        lifecycle.require_status(memory, "active")
        lifecycle.require_latest(memory, revision)
        await write_store.enable_memory(tx, memory, revision)
        if not (enabled := await read_store.get_memory(tx, memory_id)).get("enabled"):
            raise Forbidden("Only its owner confirms a personal memory, in the portal. A shared one needs approval.")
        return enabled


def _require_keeper(memory: State) -> None:
    """Refuses anyone but a maintainer in a browser, or the owner of a personal memory."""
    if memory.scope == PERSONAL:
        lifecycle.require_writer(memory)
    else:
        lifecycle.require_decider(memory)


async def restore_memory(
    db: Database, proof: Proof, memory_id: UUID, expected: int, replacement: Replacement | None = None
) -> MemoryRow:
    async with db.transaction(proof) as tx:
        await write_store.lock_scopes_of(tx, memory_id, replacement.id if replacement else None)
        memory = await write_store.state(tx, memory_id)
        _require_keeper(memory)
        lifecycle.require_latest(memory, expected)
        if memory.status != "active":
            if replacement:
                await retire_replacement(tx, memory.id, replacement)
            await write_store.set_status(tx, memory, "active")
        return await read_store.get_memory(tx, memory_id)


async def resolve_flags(db: Database, proof: Proof, memory_id: UUID, flag_ids: Sequence[UUID]) -> MemoryRow:
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        _require_keeper(memory)
        await write_store.resolve_flags(tx, memory, flag_ids)
        return await read_store.get_memory(tx, memory_id)
