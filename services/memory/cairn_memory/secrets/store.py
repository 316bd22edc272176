"""Runs the statements about secrets."""

from collections.abc import Sequence

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.secrets.policy import Namesake
from cairn_runtime.rows import MemoryRow

_SQL = load_queries(__file__)


async def list_secrets(session: Session, limit: int, offset: int) -> Row:
    return (await session.rows(_SQL["list_secrets"], limit=limit, offset=offset))[0]


async def resolve_secrets(session: Session, path: str, names: Sequence[str]) -> list[MemoryRow]:
    """Returns the secrets of these names, or an empty list if any of them does not resolve."""
    return [row["memory"] for row in await session.rows(_SQL["resolve_secrets"], path=path, names=list(names))]


async def find_namesakes(session: Session, path: str, names: Sequence[str]) -> list[Namesake]:
    rows = await session.rows(_SQL["find_namesakes"], path=path, names=[name.lower() for name in names])
    return [Namesake(**row) for row in rows]
