"""Links between memories, and the signals that a hit carries."""

from collections.abc import Sequence
from uuid import UUID

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.conflicts.policy import MAX_SHOWN_LINKS, ConflictFilter
from cairn_memory.notes.replies import first_that_fit
from cairn_runtime.rows import MemoryRow, with_signals

_SQL = load_queries(__file__)


async def signalled(session: Session, memories: Sequence[MemoryRow]) -> list[MemoryRow]:
    """With `conflicts_with` and `confirmed`, where they apply."""
    signals = memories and await session.value(_SQL["signals"], ids=[UUID(memory["id"]) for memory in memories])
    return [with_signals(memory, signals or {}) for memory in memories]


async def surroundings(session: Session, memory: MemoryRow) -> Row:
    """The memory with its signals, then `links`, `links_omitted`, `served` and `last_used_at`."""
    asked = {"id": UUID(memory["id"]), "revision": memory["revision"], "limit": MAX_SHOWN_LINKS}
    row = await session.row(_SQL["surroundings"], **asked) or {}
    return {"memory": with_signals(memory, row.pop("signals", {}))} | row


async def record_references(session: Session, memory_id: UUID, revision: int, targets: Sequence[UUID]) -> None:
    if targets:
        await session.rows(_SQL["record_references"], id=memory_id, revision=revision, targets=list(targets))


async def report_conflict(session: Session, type_: str, memory_id: UUID, revision: int, other_id: UUID) -> bool:
    return bool(
        await session.value(_SQL["report_conflict"], type=type_, id=memory_id, revision=revision, other_id=other_id)
    )


async def decide_link(session: Session, link_id: UUID, outcome: str) -> bool:
    return bool(await session.value(_SQL["decide_link"], id=link_id, outcome=outcome))


async def list_conflicts(session: Session, asked: ConflictFilter) -> Row:
    """The fields of the message ListConflictsResponse."""
    (row,) = await session.rows(_SQL["list_conflicts"], **vars(asked))
    return row | {"conflicts": first_that_fit(row["conflicts"])}
