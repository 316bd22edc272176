"""Replacing a memory's hints."""

from cairn_core.errors import Forbidden
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import not_found

_SQL = load_queries(__file__)


async def set_hints(session: Session, columns: Row) -> bool:
    """Replaces a memory's hints, and returns whether they changed."""
    if (row := await session.row(_SQL["set_hints"], **columns)) is None:
        raise not_found()
    if row["is_changed"] is None:
        raise Forbidden("Hints need the right to write in the memory's scope.", needs="writer")
    return bool(row["is_changed"])
