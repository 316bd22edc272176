"""Creating, editing, retiring, sharing and flagging."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from uuid import UUID

from cairn_core.content import Content, digest
from cairn_core.errors import Forbidden, InvalidArgument, require_one_of
from cairn_core.proofs import Proof
from cairn_core.scopes import PERSONAL
from cairn_core.vocabulary import FLAG_KINDS
from cairn_db.database import Database, Row, Session, Transaction
from cairn_memory.notes.attachments import with_files
from cairn_memory.notes.intake import draft
from cairn_memory.notes.policy import lifecycle
from cairn_memory.notes.policy.content import completed, edited, references_in
from cairn_memory.notes.policy.lifecycle import State
from cairn_memory.notes.policy.retries import Request
from cairn_memory.notes.policy.tasks import left_behind
from cairn_memory.notes.store import link_store, read_store, write_store
from cairn_memory.reviews import store as review_store
from cairn_memory.reviews.requests import ask_along, end_or_ask, judges
from cairn_runtime.rows import MemoryRow, ReviewRow


@dataclass(frozen=True)
class Outcome:
    memory: MemoryRow | None = None
    review: ReviewRow | None = None
    created: bool = False
    other_reviews: list[ReviewRow] = field(default_factory=list)
    remark: str = ""  # where less was done than was asked
    rejected_before: Row | None = None

    @property
    def fields(self) -> dict[str, object]:
        """Those that are set, for a response."""
        return {name: value for name, value in vars(self).items() if value}


async def rejected_before(session: Session, memory: MemoryRow) -> Row | None:
    """A text like this revision's that a maintainer turned down, in its scope or above."""
    content = Content.of(memory)
    compared = await draft(content, content.fingerprint, session=None)
    return await write_store.rejected_twin(session, memory["scope"], compared)


async def first_draft(session: Session, given: Content, request_id: str = "") -> write_store.Draft:
    content = completed(await with_files(session, given))
    return await draft(content, content.fingerprint, request_id, session=session)


async def _create_in(
    tx: Transaction, destination: lifecycle.Destination, new: write_store.Draft
) -> tuple[MemoryRow, Outcome]:
    memory, is_new = await write_store.create_in(tx, destination, new)
    await link_store.record_references(tx, UUID(memory["id"]), 1, references_in(new.content.body) if is_new else [])
    return memory, Outcome(
        memory, created=is_new, rejected_before=await write_store.rejected_twin(tx, destination.scope, new)
    )


async def create_memory(
    db: Database, proof: Proof, scope: str, content: Content, request_review: bool = False, request_id: str = ""
) -> Outcome:
    new = await first_draft(db.session(proof), content, request_id)
    if not request_review and not references_in(new.content.body):
        memory, is_new, rejected = await write_store.create_checked(db, proof, scope or PERSONAL, new)
        return Outcome(memory, created=is_new, rejected_before=rejected)
    async with db.transaction(proof) as tx:
        memory, made = await _create_in(tx, await write_store.lock_destination(tx, scope or PERSONAL), new)
        if not request_review:
            return made
        review, remark = await ask_along(tx, await write_store.state(tx, UUID(memory["id"])), memory["revision"])
        return replace(made, review=review, remark=remark)


async def supersede_memory(
    db: Database,
    proof: Proof,
    scope: str,
    content: Content,
    original_id: UUID,
    expected: int,
    request_review: bool = False,
    request_id: str = "",
) -> Outcome:
    if expected < 1:
        raise InvalidArgument(
            "`supersedes` needs `supersedes_revision`: that memory's latest_revision.", field="supersedes_revision"
        )
    new = await first_draft(db.session(proof), content, request_id)
    async with db.transaction(proof) as tx:
        named = await write_store.lock_destination(tx, scope, original_id) if scope else None
        original = await write_store.lock_memory(tx, original_id)
        if named and named.scope_id != original.scope_id:
            raise InvalidArgument(f"A successor stays in its original's scope, {original.scope}.", field="scope")
        lifecycle.require_writer(original)
        memory, made = await _create_in(tx, original, new)
        if UUID(memory["id"]) == original.id:
            return Outcome(memory, remark="The original already says exactly this, so nothing was replaced.")
        successor = await write_store.state(tx, UUID(memory["id"]))
        review, remark = await end_or_ask(tx, original, expected, "superseded", "", successor, by_import=False), ""
        if request_review and not review:
            review, remark = await ask_along(tx, successor, successor.served_revision)
        return replace(made, memory=await read_store.get_memory(tx, successor.id), review=review, remark=remark)


async def _earlier_result(tx: Transaction, memory: State, expected: int, request: Request) -> int | None:
    """The revision that this very change already made."""
    if request.request_id:
        return await write_store.requested_revision(tx, memory, request)
    is_retry = expected < memory.latest_revision and await write_store.is_retry(tx, memory, expected + 1, request.key)
    return expected + 1 if is_retry else None


async def revise(
    tx: Transaction, memory: State, expected: int, change: Content, clear: Sequence[str], request: Request
) -> int:
    """Returns the revision that has the changed text. The caller holds the lock."""
    lifecycle.require_status(memory, "active", "rejected")
    lifecycle.require_latest(memory, expected)
    base = await write_store.content(tx, memory, memory.head_revision)
    if (content := await with_files(tx, edited(base, change, clear), base)) == base:
        return memory.head_revision
    new = await draft(content, request.change, request.request_id, session=tx)
    revision = await write_store.add_revision(tx, memory, new)
    await link_store.record_references(tx, memory.id, revision, references_in(content.body))
    if not memory.is_personal:
        await review_store.carry_requests(tx, memory)
    return revision


async def update_memory(
    db: Database,
    proof: Proof,
    memory_id: UUID,
    expected: int,
    change: Content,
    clear: Sequence[str],
    request_review: bool = False,
    request_id: str = "",
) -> Outcome:
    request = Request(digest(change.fingerprint.hex(), sorted(clear)), request_id)
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        lifecycle.require_writer(memory)
        revision = await _earlier_result(tx, memory, expected, request)
        revision = revision or await revise(tx, memory, expected, change, clear, request)
        known = await review_store.reviews_of(tx, memory.id)
        review, remark = next((review for review in known if judges(review, memory, revision)), None), ""
        if request_review and not (review and review["state"] == "open"):
            review, remark = await ask_along(tx, await write_store.state(tx, memory.id), revision)
        others = [other for other in known if other != review and (other["state"] == "open" or other["is_waiting"])]
        revised = await read_store.get_memory(tx, memory.id, revision)
        rejected = None if memory.is_personal else await rejected_before(tx, revised)
        return Outcome(revised, review, other_reviews=others, remark=remark, rejected_before=rejected)


async def retire_memory(
    db: Database,
    proof: Proof,
    memory_id: UUID,
    expected: int,
    reason: str,
    superseded: bool,
    successor_id: UUID | None,
    by_import: bool = False,
) -> Outcome:
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        lifecycle.require_writer(memory)
        successor = await write_store.state(tx, successor_id) if successor_id else None
        if successor and (successor.scope_id != memory.scope_id or successor.id == memory.id):
            raise InvalidArgument(f"`superseded_by` must be another memory in {memory.scope}.", field="superseded_by")
        status = "superseded" if superseded or successor else "retired"
        review = await end_or_ask(tx, memory, expected, status, reason, successor, by_import)
        return Outcome(await read_store.get_memory(tx, memory.id), review)


async def share_memory(tx: Transaction, memory: State, revision: int, destination: lifecycle.Destination) -> Outcome:
    """Copies one revision of a personal memory, unapproved. The caller holds both scopes' locks."""
    if destination.scope == PERSONAL:
        raise InvalidArgument("Name the shared scope that this memory should go to.", field="scope")
    lifecycle.require_writer(destination)
    if memory.promoted_to and revision == memory.latest_revision:
        copy = await read_store.get_memory(tx, memory.promoted_to)
        if copy["scope"] == destination.scope:
            return Outcome(copy)  # a retry
    lifecycle.require_status(memory, "active")
    lifecycle.require_latest(memory, revision)
    content = await write_store.content(tx, memory, revision)
    remark = left_behind(content)
    content = replace(content, spec={name: part for name, part in content.spec.items() if name != "schedule"})
    new = await draft(content, content.fingerprint, session=tx)
    copy, made = await _create_in(tx, destination, new)
    await write_store.copy_flags(tx, memory, revision, copy_id := UUID(copy["id"]))
    await write_store.set_status(tx, memory, "promoted", promoted_to=copy_id)
    return Outcome(await read_store.get_memory(tx, copy_id), remark=remark, rejected_before=made.rejected_before)


async def flag_memory(
    db: Database,
    proof: Proof,
    memory_id: UUID,
    revision: int,
    kind: str,
    reason: str,
    holds: bool = False,
    conflict: tuple[str, UUID] | None = None,
) -> MemoryRow:
    """`conflict` is `contradicts` or `duplicates`, and the other memory."""
    kind = require_one_of("kind", kind or FLAG_KINDS[0], FLAG_KINDS)
    if holds and kind != "anchor":
        raise InvalidArgument("`holds` clears only flags of the kind anchor.", field="holds")
    if not reason and not holds:
        raise InvalidArgument("`reason` is required: say what is wrong.", field="reason")
    async with db.transaction(proof) as tx:
        memory = await write_store.lock_memory(tx, memory_id)
        if memory.read_only:
            raise Forbidden("A read-only token cannot flag.", needs="a token that is not read-only")
        lifecycle.require_status(memory, "active")
        if not 0 < revision <= memory.latest_revision:
            raise lifecycle.not_found("revision")
        if holds:
            await write_store.clear_anchor_flags(tx, memory, revision)
        else:
            await write_store.flag_memory(tx, memory, revision, kind, reason)
        if conflict:
            relation, other = conflict[0], await write_store.state(tx, conflict[1])
            if other.id == memory.id:
                raise InvalidArgument(f"`{relation}` must name another memory.", field=relation)
            lifecycle.require_status(other, "active")
            if not await link_store.report_conflict(tx, relation, memory.id, revision, other.id):
                raise lifecycle.not_found()
        return (await link_store.signalled(tx, [await read_store.get_memory(tx, memory.id, revision)]))[0]
