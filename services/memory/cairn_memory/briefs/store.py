"""Reads what a brief is made from."""

from collections.abc import Sequence

from cairn_core.briefs import RULE_FIELDS
from cairn_core.vocabulary import NOTE_KINDS
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.briefs.policy import Candidate
from cairn_memory.notes.policy.replies import first_that_fit
from cairn_runtime.rows import MemoryRow

_SQL = load_queries(__file__)
_NEWS_DAYS = 14
_NEWS_ITEMS = 5


def _counted(rows: list[Row]) -> tuple[list[Row], int]:
    totals = [row.pop("total") for row in rows]
    return rows, max(totals, default=0)


async def candidates(
    session: Session, paths: Sequence[str], terms: Sequence[int], limit: int, seen: Sequence[str]
) -> tuple[list[Candidate], int]:
    """Returns the memories that could go into a brief, and how many approved ones there are besides those seen."""
    params = {"has_paths": bool(paths), "terms": list(terms), "limit": limit, "rule_fields": list(RULE_FIELDS)}
    rows, total = _counted(await session.rows(_SQL["candidates"], kinds=list(NOTE_KINDS), seen=list(seen), **params))
    return [Candidate(**row) for row in rows], total


async def get_approved(session: Session, opened: Sequence[Candidate], whole: Sequence[Candidate]) -> list[MemoryRow]:
    """Returns the memories that are wanted whole, and then the others with only their first words."""
    ids = [candidate.id for candidate in (*whole, *opened)]
    rows = await session.rows(_SQL["get_approved"], ids=ids, whole=ids[: len(whole)])
    return first_that_fit([row["memory"] for row in rows])


async def news(session: Session) -> tuple[list[Row], int]:
    return _counted(await session.rows(_SQL["news"], days=_NEWS_DAYS, limit=_NEWS_ITEMS))
