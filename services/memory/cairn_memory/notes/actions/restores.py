"""Restores an ended memory, and deals with the memory that replaced it."""

from dataclasses import dataclass
from uuid import UUID

from cairn_core.errors import Conflict
from cairn_core.proofs import Proof
from cairn_db.database import Database, Row, Session, Transaction
from cairn_memory.notes.actions.writes import Outcome
from cairn_memory.notes.policy import lifecycle
from cairn_memory.notes.store import read_store, write_store
from cairn_memory.reviews import store as review_store
from cairn_runtime.rows import MemoryRow


@dataclass(frozen=True)
class Replacement:
    """The successor or copy that a maintainer saw, and chose to retire."""

    id: UUID
    revision: int


async def find_replacement(session: Session, memory: MemoryRow) -> Row | None:
    """Returns the fields of the gRPC message Replacement."""
    replacement = (
        await write_store.replacement_of(session, UUID(memory["id"])) if memory["status"] != "active" else None
    )
    if replacement is None:
        return None
    can_retire = replacement.role != "reader" and not replacement.ending_needs_review
    return {"memory": await read_store.get_memory(session, replacement.id), "can_retire": can_retire}


async def retire_replacement(tx: Transaction, memory_id: UUID, chosen: Replacement) -> None:
    """Retires the replacement.

    Call it with both scopes locked, and before the restore, which removes the link between the two.
    """
    replacement = await write_store.replacement_of(tx, memory_id)
    if replacement is None or (replacement.id, replacement.latest_revision) != (chosen.id, chosen.revision):
        raise Conflict(
            "The memory that took this one's place has changed, so nothing was done.",
            current_revision=(await write_store.state(tx, memory_id)).latest_revision,
        )
    lifecycle.require_writer(replacement)
    await write_store.set_status(tx, replacement, "retired", "The memory that it had replaced was restored.")


async def request_restore(db: Database, proof: Proof, memory_id: UUID, expected: int, reason: str) -> Outcome:
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        lifecycle.require_writer(memory)
        lifecycle.require_status(memory, "retired", "superseded", "active")
        lifecycle.require_latest(memory, expected)
        review, remark = None, ""
        if memory.status == "active":
            remark = "It is already active."
        elif memory.is_personal:
            if replacement := await write_store.replacement_of(tx, memory.id):
                remark = f"Its successor, {replacement.id}, is still active too. Retire it if it no longer holds."
            await write_store.set_status(tx, memory, "active")
        elif waiting := await review_store.open_review_of(tx, memory.id):
            review = await review_store.join_request(tx, waiting, reason)
        else:
            review = await review_store.open_review(tx, memory, "restore", memory.served_revision, reason)
        return Outcome(await read_store.get_memory(tx, memory.id), review, remark=remark)
