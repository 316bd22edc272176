"""Finds the ids that start with given digits."""

from cairn_db.database import Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_runtime import catalogue

_SQL = load_queries(__file__)


async def ids_starting_with(session: Session, start: str, limit: int) -> list[str]:
    first, last = (parse_id(start.replace("-", "").ljust(32, digit)) for digit in "0f")
    stored = [row["id"] for row in await session.rows(_SQL["ids_between"], first=first, last=last, limit=limit)]
    return stored or [each for each in catalogue.by_id() if str(first) <= each <= str(last)]
