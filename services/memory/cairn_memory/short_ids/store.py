"""The ids that start alike."""

from cairn_db.database import Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import parse_id

_SQL = load_queries(__file__)


async def ids_starting_with(session: Session, start: str, limit: int) -> list[str]:
    first, last = (parse_id(start.replace("-", "").ljust(32, digit)) for digit in "0f")
    return [row["id"] for row in await session.rows(_SQL["ids_between"], first=first, last=last, limit=limit)]
