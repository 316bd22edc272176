"""Changing memories. The caller holds a transaction, and locks before it decides anything."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template
from typing import Any
from uuid import UUID

from cairn_core.content import FIELDS, Content
from cairn_core.errors import Forbidden, InvalidArgument
from cairn_core.proofs import Proof
from cairn_core.scopes import unknown_scope
from cairn_core.text.analysis import DocumentTerms
from cairn_db.database import Database, Row, Session, Transaction
from cairn_db.literals import array_literal
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import Destination, State, needs_decider, not_found, require_writer
from cairn_memory.notes.policy.retries import Request
from cairn_memory.notes.store.storage_cap import explained_when_full
from cairn_runtime.rows import MemoryRow

_MAX_FLAG_CHARS = 10_000
_VALUES = {
    "words": "%({})s::text[]",
    "lines": "%({})s::text[]",
    "date": "nullif(%({})s, '')::date",
    "triggers": "nullif(%({})s, '[]')::jsonb",
    "files": "nullif(%({})s, '[]')::jsonb",
    "spec": "nullif(%({})s, '{{}}')::jsonb",
}
_SQL = {
    name: Template(statement).substitute(
        content_columns=", ".join(FIELDS),
        content_values=", ".join(_VALUES.get(field.shape, "%({})s").format(name) for name, field in FIELDS.items()),
    )
    for name, statement in load_queries(__file__, "writes.sql").items()
}
_CREATING = ("create_unless_twin", "get_twin")


@dataclass(frozen=True)
class Draft:
    """A revision that is ready to store."""

    content: Content
    terms: DocumentTerms
    request_key: bytes
    request_id: str = ""

    @property
    def request(self) -> Request:
        return Request(self.request_key, self.request_id)

    def columns(self) -> dict[str, Any]:
        return vars(self.content) | {
            "triggers": json.dumps(self.content.triggers),
            "spec": json.dumps(self.content.spec),
            "files": json.dumps(self.content.files),
            "fingerprint": self.content.fingerprint,
            "request_key": self.request.key,
            **self.request.span,
            "terms": array_literal(self.terms.keys),
            "counts": array_literal(self.terms.counts),
            "length": self.terms.length,
        }


async def lock_destination(tx: Transaction, path: str, with_scope_of: UUID | None = None) -> Destination:
    row = await tx.row(_SQL["lock_destination"], path=path, memory_id=with_scope_of)
    if row is None:
        raise unknown_scope(path)
    return Destination(**row)


async def state(tx: Session, memory_id: UUID) -> State:
    row = await tx.row(_SQL["state"], id=memory_id)
    if row is None:
        raise not_found()
    return State(**row)


async def lock_memory(tx: Transaction, memory_id: UUID) -> State:
    await tx.rows(_SQL["lock_scope_of"], id=memory_id)
    return await state(tx, memory_id)


async def content(tx: Transaction, memory: State, revision: int) -> Content:
    row = await tx.row(_SQL["content"], scope_id=memory.scope_id, id=memory.id, revision=revision)
    if row is None:
        raise not_found("revision")
    return Content.of(row)


async def is_retry(tx: Transaction, memory: State, revision: int, request_key: bytes) -> bool:
    return bool(
        await tx.rows(
            _SQL["is_retry"], scope_id=memory.scope_id, id=memory.id, revision=revision, request_key=request_key
        )
    )


async def requested_revision(tx: Transaction, memory: State, request: Request) -> int | None:
    """The revision that the caller already made under this request's id."""
    row = await tx.row(_SQL["requested_revision"], scope_id=memory.scope_id, id=memory.id, **request.span)
    if row:
        request.require_same(row["request_key"])
    return row["number"] if row else None


def _stored(destination: Destination, draft: Draft, inserted: list[Row], twins: list[Row]) -> tuple[MemoryRow, bool]:
    if not inserted:
        require_writer(destination)
    if not twins:
        raise Forbidden("Your access changed during the call, and no longer allows it.")
    if stored_key := twins[0]["request_key"]:
        draft.request.require_same(stored_key)
    return twins[0]["memory"], bool(inserted)


async def create_in(tx: Transaction, destination: Destination, draft: Draft) -> tuple[MemoryRow, bool]:
    """The new memory or else its twin, and whether it is new."""
    params = draft.columns() | {"path": destination.scope, "number": 1}
    with explained_when_full():
        return _stored(destination, draft, *[await tx.rows(_SQL[name], **params) for name in _CREATING])


async def create_checked(db: Database, proof: Proof, path: str, draft: Draft) -> tuple[MemoryRow, bool, Row | None]:
    """As `create_in` and `rejected_twin`, with the lock and the commit in one round trip: most writes are this one."""
    params = draft.columns() | {"path": path, "number": 1, "memory_id": None}
    statements = [_SQL[name] for name in ("rejected_twin", "lock_destination", *_CREATING)]
    with explained_when_full():
        rejected, locked, *created = await db.at_once(proof, statements, params)
    if not locked:
        raise unknown_scope(path)
    return *_stored(Destination(**locked[0]), draft, *created), next(iter(rejected), None)


async def rejected_twin(session: Session, path: str, draft: Draft) -> Row | None:
    """The fields of the message Rejection."""
    return await session.row(_SQL["rejected_twin"], path=path, **draft.columns())


async def add_revision(tx: Transaction, memory: State, draft: Draft) -> int:
    number = memory.latest_revision + 1
    with explained_when_full():
        await tx.rows(_SQL["add_revision"], scope_id=memory.scope_id, id=memory.id, number=number, **draft.columns())
    return number


async def set_status(
    tx: Transaction,
    memory: State,
    status: str,
    reason: str = "",
    *,
    superseded_by: UUID | None = None,
    promoted_to: UUID | None = None,
    by_import: bool = False,
) -> None:
    changed = await tx.rows(
        _SQL["set_status"],
        id=memory.id,
        status=status,
        reason=reason,
        superseded_by=superseded_by,
        promoted_to=promoted_to,
        by_import=by_import,
    )
    if not changed:  # a policy refuses an update by matching no row
        raise needs_decider(memory.scope)


async def withdraw_approval(tx: Transaction, memory: State) -> None:
    if not await tx.value(_SQL["withdraw_approval"], id=memory.id, revision=memory.approved_revision):
        raise needs_decider(memory.scope)


async def flag_memory(tx: Transaction, memory: State, revision: int, kind: str, reason: str) -> None:
    flagged = {"scope_id": memory.scope_id, "id": memory.id, "revision": revision}
    await tx.rows(_SQL["flag_memory"], kind=kind, reason=reason, **flagged)
    if await tx.value(_SQL["own_flag_chars"], **flagged) > max(_MAX_FLAG_CHARS, len(reason)):
        raise InvalidArgument(
            f"Your open flag on this revision holds at most {_MAX_FLAG_CHARS:,} characters of reasons, so this one "
            "was not added. Wait until a maintainer resolves it.",
            field="reason",
        )


async def resolve_flags(tx: Transaction, memory: State, flag_ids: Sequence[UUID]) -> None:
    await tx.rows(_SQL["resolve_flags"], scope_id=memory.scope_id, id=memory.id, flag_ids=list(flag_ids))


async def copy_flags(tx: Transaction, memory: State, revision: int, copy_id: UUID) -> None:
    await tx.rows(_SQL["copy_flags"], scope_id=memory.scope_id, id=memory.id, revision=revision, copy_id=copy_id)


async def clear_anchor_flags(tx: Transaction, memory: State, revision: int) -> None:
    await tx.rows(_SQL["clear_anchor_flags"], id=memory.id, revision=revision)


async def pin_memory(tx: Transaction, memory: State, pinned: bool) -> None:
    if not await tx.value(_SQL["pin_memory"], id=memory.id, revision=memory.approved_revision, pinned=pinned):
        raise needs_decider(memory.scope)


async def enable_memory(tx: Transaction, memory: State, revision: int) -> None:
    await tx.rows(_SQL["enable_memory"], id=memory.id, revision=revision)


async def replacement_of(session: Session, memory_id: UUID) -> State | None:
    """The active memory at the end of an ended one's chain of successors and copies."""
    replacement_id = await session.value(_SQL["replacement"], id=memory_id)
    return await state(session, replacement_id) if replacement_id else None


async def lock_scopes_of(tx: Transaction, memory_id: UUID, other_id: UUID | None) -> None:
    await tx.rows(_SQL["lock_scopes_of"], id=memory_id, other_id=other_id)
