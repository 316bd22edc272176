"""Listing conflicts, and recording a decision on one."""

from uuid import UUID

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.conflicts.policy import ConflictFilter
from cairn_memory.notes.policy.replies import first_that_fit

_SQL = load_queries(__file__)


async def decide_link(session: Session, link_id: UUID, outcome: str) -> bool:
    return bool(await session.value(_SQL["decide_link"], id=link_id, outcome=outcome))


async def list_conflicts(session: Session, asked: ConflictFilter) -> Row:
    """Returns the fields of the gRPC message ListConflictsResponse."""
    (row,) = await session.rows(_SQL["list_conflicts"], **vars(asked))
    return row | {"conflicts": first_that_fit(row["conflicts"])}
