"""Contradictions and duplicates, and how a maintainer settles one in a single step."""

from uuid import UUID

from cairn_core.content import Content
from cairn_core.errors import Conflict, InvalidArgument, InvalidState
from cairn_core.proofs import Proof
from cairn_db.database import Database, Row, Session, Transaction
from cairn_memory.conflicts import store
from cairn_memory.conflicts.policy import ConflictFilter
from cairn_memory.notes.actions.writes import revise
from cairn_memory.notes.policy import lifecycle
from cairn_memory.notes.policy.lifecycle import State
from cairn_memory.notes.policy.retries import Request
from cairn_memory.notes.store import read_store, write_store
from cairn_memory.reviews import store as review_store
from cairn_memory.reviews.requests import approval_review
from cairn_runtime.rows import MemoryRow

_STATES = {"keep_both": "dismissed", "confirm": "confirmed", "replace": "settled", "merge": "settled"}


async def _get_conflict(session: Session, conflict_id: UUID) -> Row:
    found: list[Row] = (await store.list_conflicts(session, ConflictFilter(conflict_id)))["conflicts"]
    if not found:
        raise lifecycle.not_found("conflict")
    return found[0]


async def _put_in_force(tx: Transaction, shown: MemoryRow, merged: Content | None, other_id: UUID) -> None:
    memory, revision = await write_store.state(tx, UUID(shown["id"])), shown["revision"]
    if merged:
        lifecycle.require_decider(memory)
        if revision != memory.head_revision:
            raise InvalidState("The note to keep has an edit pending. Decide that first.", status=memory.status)
        revision = await revise(tx, memory, memory.latest_revision, merged, [], Request(merged.fingerprint))
        memory = await write_store.state(tx, memory.id)
    if revision != memory.approved_revision:
        lifecycle.require_decider(memory)
        if shown["trust"] != "approved" and (await write_store.content(tx, memory, revision)).files:
            raise InvalidState(
                "The note to keep has files. Read them and approve it alone first, then settle the conflict."
            )
        review = await approval_review(tx, memory, revision, "")
        if review["action"] != "approve" and review["memory_id"] != str(other_id):  # it would end a third memory
            raise lifecycle.blocked_by_review(memory, "supersede another by")
        await review_store.decide_review(tx, review, "approved")


async def _give_way(tx: Transaction, shown: MemoryRow, kept: State, reason: str) -> None:
    memory = await write_store.state(tx, UUID(shown["id"]))
    lifecycle.require_decider(memory)
    if memory.status != "active":
        return  # the kept one was its proposed successor
    if shown["revision"] != memory.served_revision:  # only its pending edit was in conflict
        review = await approval_review(tx, memory, shown["revision"], "")
        await review_store.decide_review(tx, review, "rejected", reason or "It conflicts with an approved note.")
    elif memory.scope_id == kept.scope_id:
        await write_store.set_status(tx, memory, "superseded", reason, superseded_by=kept.id)
    else:  # a successor stays in its original's scope, and readers here may not know of the other's
        await write_store.set_status(tx, memory, "retired", reason or "An approved note in another scope replaces it.")


async def settle_conflict(
    db: Database, proof: Proof, conflict_id: UUID, outcome: str, keep_id: str, merged: Content, reason: str
) -> Row:
    """Returns the fields of the gRPC message SettleConflictResponse."""
    async with db.transaction(proof) as tx:
        conflict = await _get_conflict(tx, conflict_id)
        await write_store.lock_scopes_of(tx, *(UUID(conflict[end]["memory"]["id"]) for end in ("first", "second")))
        conflict, kept = await _get_conflict(tx, conflict_id), None
        ends: list[MemoryRow] = [conflict[end]["memory"] for end in ("first", "second")]
        if conflict["state"] in ("dismissed", "settled"):
            raise InvalidState(f"{conflict['decided_by']} already {conflict['state']} this.", status=conflict["state"])
        if not conflict["is_current"]:
            raise Conflict(
                "One of the two has changed or ended since, so nothing was done.",
                current_revision=ends[0]["latest_revision"],
            )
        if not await store.decide_link(tx, conflict_id, _STATES[outcome]):
            raise lifecycle.needs_decider(ends[0]["scope"])
        if _STATES[outcome] == "settled":
            kept, other = sorted(ends, key=lambda end: end["id"] != keep_id)
            if kept["id"] != keep_id:
                raise InvalidArgument("`keep_id` must be one of the two memories.", field="keep_id")
            await _put_in_force(tx, kept, merged if outcome == "merge" else None, UUID(other["id"]))
            await _give_way(tx, other, await write_store.state(tx, UUID(keep_id)), reason)
            kept = await read_store.get_memory(tx, UUID(keep_id))
        return {"conflict": await _get_conflict(tx, conflict_id), "kept": kept}
