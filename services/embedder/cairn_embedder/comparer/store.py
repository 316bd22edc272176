"""Runs the comparer's statements on the session that it is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from cairn_core.search_sizes import BREADTH
from cairn_core.vocabulary import NOTE_KINDS
from cairn_db.consumers import Event
from cairn_db.database import Session
from cairn_db.queries import load_queries
from cairn_embedder.comparer.policy import Suspicion, closeness_of

_SQL = load_queries(__file__)


@dataclass(frozen=True)
class Space:
    """The embedding model by which notes are near."""

    model_id: int
    background: float


@dataclass(frozen=True)
class Uncompared:
    space: Space
    memory_id: UUID
    served_revision: int
    head_revision: int
    revisions: list[int]  # those of the two that are still to be compared


@dataclass(frozen=True)
class Text:
    memory_id: UUID
    revision: int
    title: str
    body: str
    is_pending: bool


@dataclass(frozen=True)
class Neighbour:
    memory_id: UUID
    revision: int
    title: str
    body: str
    closeness: float


async def set_comparing(session: Session, model: str, *, is_on: bool) -> None:
    await session.rows(_SQL["set_comparing"], is_on=is_on, model=model)


async def active_space(session: Session) -> Space | None:
    row = await session.row(_SQL["active_space"])
    return Space(**row) if row else None


async def is_embedding(session: Session, scope_id: int, comparer: str, embedder: str, patience_s: float) -> bool:
    """Whether the embedder has work left in the scope, while nothing there has waited that long for the comparer."""
    names = {"comparer": comparer, "embedder": embedder}
    return bool(await session.rows(_SQL["is_embedding"], scope_id=scope_id, patience_s=patience_s, **names))


async def uncompared(session: Session, space: Space, events: Sequence[Event]) -> dict[int, Uncompared]:
    """Each memory under its first event."""
    firsts = {event.memory_id: event.seq for event in reversed(events)}
    rows = await session.rows(_SQL["uncompared"], model_id=space.model_id, memory_ids=list(firsts))
    return {firsts[row["memory_id"]]: Uncompared(space, **row) for row in rows}


async def texts(session: Session, work: Uncompared) -> list[Text]:
    rows = await session.rows(_SQL["texts"], memory_id=work.memory_id, revisions=work.revisions, kinds=list(NOTE_KINDS))
    return [Text(**row, is_pending=row["revision"] != work.served_revision) for row in rows]


async def neighbours(session: Session, work: Uncompared, limit: int) -> list[Neighbour]:
    rows = await session.rows(
        _SQL["neighbours"],
        memory_id=work.memory_id,
        model_id=work.space.model_id,
        limit=limit,
        breadth=BREADTH,
        kinds=list(NOTE_KINDS),
    )
    return [Neighbour(closeness=closeness_of(row.pop("cosine"), work.space.background), **row) for row in rows]


async def record_suspicion(session: Session, text: Text, neighbour: Neighbour, suspicion: Suspicion) -> None:
    await session.rows(
        _SQL["record_suspicion"],
        memory_id=text.memory_id,
        revision=text.revision,
        other_id=neighbour.memory_id,
        other_revision=neighbour.revision,
        type=suspicion.type,
        score=suspicion.score,
        span=[suspicion.new.start, suspicion.new.end],
        other_span=[suspicion.old.start, suspicion.old.end],
    )


async def mark_compared(session: Session, work: Uncompared) -> None:
    await session.rows(
        _SQL["mark_compared"], memory_id=work.memory_id, served=work.served_revision, head=work.head_revision
    )
