"""Links between memories, and the signals that a hit carries."""

from collections.abc import Sequence
from uuid import UUID

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_runtime.rows import MemoryRow, with_signals

_SQL = load_queries(__file__, "links.sql")
_MAX_SHOWN_LINKS = 20


async def signalled(session: Session, memories: Sequence[MemoryRow]) -> list[MemoryRow]:
    """Returns the memories with `conflicts_with` and `confirmed` added, where they apply."""
    signals = memories and await session.value(_SQL["signals"], ids=[UUID(memory["id"]) for memory in memories])
    return [with_signals(memory, signals or {}) for memory in memories]


async def surroundings(session: Session, memory: MemoryRow) -> Row:
    """The memory with its signals, then `links`, `links_omitted`, `served` and `last_used_at`."""
    asked = {"id": UUID(memory["id"]), "revision": memory["revision"], "limit": _MAX_SHOWN_LINKS}
    row = await session.row(_SQL["surroundings"], **asked) or {}
    return {"memory": with_signals(memory, row.pop("signals", {}))} | row


async def record_references(session: Session, memory_id: UUID, revision: int, targets: Sequence[UUID]) -> None:
    if targets:
        await session.rows(_SQL["record_references"], id=memory_id, revision=revision, targets=list(targets))


async def report_conflict(session: Session, type_: str, memory_id: UUID, revision: int, other_id: UUID) -> bool:
    return bool(
        await session.value(_SQL["report_conflict"], type=type_, id=memory_id, revision=revision, other_id=other_id)
    )
