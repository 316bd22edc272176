"""Runs the embedder's statements on the session that it is given."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from psycopg.types.json import Jsonb

from cairn_core.text.analysis import ANALYZER_VERSION
from cairn_core.text.passages import Passage
from cairn_db import consumers
from cairn_db.database import Session, Transaction
from cairn_db.queries import load_queries
from cairn_embedder.policy import ModelSpec

_SQL = load_queries(__file__)


@dataclass(frozen=True)
class ModelRow:
    id: int
    spec: ModelSpec
    is_active: bool


@dataclass(frozen=True)
class Lag:
    scope_id: int
    last_event: int
    done: int


@dataclass(frozen=True)
class Event:
    seq: int
    memory_id: UUID
    revision: int | None  # None, like the texts, where there is nothing to embed
    title: str
    body: str
    scope_id: int = 0
    is_uncut: bool = False  # its passages are still to be stored


def _stored(spec: ModelSpec) -> Jsonb:
    """The pooling goes into the name. Version 1 fails on a key that it does not know, and pools every model
    that it can load by the mean. It cannot load this name, so it adds no vectors of another kind.
    """
    stored = asdict(spec)
    if (pooling := stored.pop("pooling")) != "mean":
        stored["name"] += f" (pooling: {pooling})"
    return Jsonb(stored)


def _spec(stored: dict[str, Any]) -> ModelSpec:
    known: dict[str, Any] = {each.name: stored[each.name] for each in fields(ModelSpec) if each.name in stored}
    pooled = re.fullmatch(r"(?P<name>.*) \(pooling: (?P<pooling>\S+)\)", stored["name"])
    known.update(pooled.groupdict() if pooled else {})
    return ModelSpec(**known)


async def want_model(tx: Transaction, spec: ModelSpec) -> None:
    """It is active at once if it is the first. Otherwise it replaces any other unfinished build."""
    await tx.rows(_SQL["lock_models"])
    await tx.rows(_SQL["drop_models"], kept=_stored(spec), active_too=False)
    await tx.rows(_SQL["add_model"], spec=_stored(spec))


async def switch_to(tx: Transaction, model: ModelRow) -> None:
    await tx.rows(_SQL["lock_models"])
    if model in await list_models(tx):  # still wanted, and no other replica has switched
        await tx.rows(_SQL["drop_models"], kept=_stored(model.spec), active_too=True)
        await tx.rows(_SQL["activate_model"], spec=_stored(model.spec))


async def list_models(session: Session) -> list[ModelRow]:
    """The active one first."""
    rows = await session.rows(_SQL["list_models"])
    return [ModelRow(row["id"], _spec(row["spec"]), row["is_active"]) for row in rows]


async def set_background(session: Session, model_id: int, background: float) -> None:
    await session.rows(_SQL["set_background"], model_id=model_id, background=background)


async def has_vectors(session: Session, model_id: int) -> bool:
    return bool(await session.value(_SQL["has_vectors"], model_id=model_id))


async def lagging(session: Session, model_id: int) -> list[Lag]:
    return [Lag(**row) for row in await session.rows(_SQL["lagging"], model_id=model_id)]


def consumer_name(model_id: int, *, is_short: bool = False) -> str:
    return f"embedder:{model_id}:short" if is_short else f"embedder:{model_id}"


async def unembedded(
    session: Session, model_id: int, events: Sequence[consumers.Event], max_bytes: int | None = None
) -> tuple[dict[int, Event], bool]:
    """Each memory's text under its first event, and whether any was left out for its size."""
    firsts = {event.memory_id: event.seq for event in reversed(events)}
    rows = await session.rows(
        _SQL["unembedded"],
        model_id=model_id,
        seqs=list(firsts.values()),
        memory_ids=list(firsts),
        max_bytes=max_bytes,
        analyzer=ANALYZER_VERSION,
    )
    texts = {row["seq"]: Event(**row) for row in rows if row["body"] is not None}
    return texts, len(texts) < len(rows)


async def next_events(session: Session, model_id: int, scope_id: int, limit: int) -> list[Event]:
    events = await consumers.next_events(session, consumer_name(model_id), scope_id, limit)
    texts, _ = await unembedded(session, model_id, events)
    return [texts.get(event.seq) or Event(event.seq, event.memory_id, None, "", "", scope_id) for event in events]


def _literals(vectors: NDArray[np.float32]) -> list[str]:
    row_format = f"[{','.join(['%.5f'] * vectors.shape[1])}]"
    return [row_format % tuple(row) for row in vectors.tolist()]


async def store_vectors(session: Session, model_id: int, event: Event, vectors: NDArray[np.float32]) -> None:
    text = {"memory_id": event.memory_id, "revision": event.revision}
    await session.rows(_SQL["store_vectors"], **text, model_id=model_id, embeddings=_literals(vectors))


async def store_passage_vectors(
    session: Session, model_id: int, event: Event, vectors: NDArray[np.float32], numbers: list[int]
) -> None:
    text = {"memory_id": event.memory_id, "revision": event.revision}
    embeddings = await asyncio.to_thread(_literals, vectors)
    await session.rows(_SQL["store_passage_vectors"], **text, model_id=model_id, embeddings=embeddings, numbers=numbers)


async def store_passages(
    session: Session, event: Event, passages: Sequence[Passage], postings: Mapping[int, bytes]
) -> None:
    await session.rows(
        _SQL["store_passages"],
        memory_id=event.memory_id,
        revision=event.revision,
        sections=[passage.section for passage in passages],
        texts=[passage.text for passage in passages],
        terms=list(postings),
        places=list(postings.values()),
    )


async def claim_uncut(session: Session, limit: int, *, can_embed: bool) -> list[tuple[Event, list[int]]]:
    """Each text with the models that embedded it whole. No other replica claims it for a while."""
    rows = await session.rows(_SQL["claim_uncut"], limit=limit, can_embed=can_embed, analyzer=ANALYZER_VERSION)
    stale = [row.pop("stale") for row in rows]
    return [(Event(seq=0, **row), models) for row, models in zip(rows, stale, strict=True)]


async def release_uncut(session: Session, event: Event) -> None:
    await session.rows(_SQL["release_uncut"], memory_id=event.memory_id)


async def add_dead_letter(session: Session, model_id: int, event: Event, error: str) -> None:
    await consumers.add_dead_letter(session, consumer_name(model_id), event.scope_id, event.seq, error, event.memory_id)


async def advance_cursor(session: Session, model_id: int, scope_id: int, from_seq: int, to_seq: int) -> None:
    await consumers.move_cursors(session, [consumer_name(model_id)], scope_id, from_seq, to_seq)
