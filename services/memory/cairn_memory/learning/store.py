"""Keeping evidence and counts of repeats."""

import json
from collections.abc import Sequence
from uuid import UUID

from cairn_core.errors import Forbidden
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import not_found
from cairn_memory.notes.store.storage_cap import explained_when_full

_SQL = load_queries(__file__)
_PAGE_PROPOSALS = 50  # each may have 250 KB of links


async def set_evidence(session: Session, memory_id: UUID, links: list[str], quotes: Sequence[Row], pulls: int) -> None:
    with explained_when_full():
        row = await session.row(_SQL["set_evidence"], id=memory_id, links=links, quotes=json.dumps(quotes), pulls=pulls)
    if row is None:
        raise not_found()
    if not row["is_allowed"]:
        raise Forbidden("Only a writer who wrote a memory's newest revision can give its evidence.", needs="writer")


async def get_evidence(session: Session, memory_id: UUID) -> Row:
    return await session.row(_SQL["get_evidence"], id=memory_id) or {}


async def list_proposals(session: Session, after: UUID | None) -> Row:
    """Returns the fields of the gRPC message ListProposalsResponse."""
    rows = await session.rows(_SQL["list_proposals"], after=after, limit=_PAGE_PROPOSALS)
    cursors = [row.pop("cursor") for row in rows]
    return {"results": rows, "next_cursor": cursors[-1] if len(rows) == _PAGE_PROPOSALS else ""}


async def set_repeats(session: Session, repeats: Sequence[Row]) -> None:
    await session.rows(_SQL["set_repeats"], repeats=json.dumps(repeats))


async def list_repeats(session: Session) -> list[Row]:
    return await session.rows(_SQL["list_repeats"])
