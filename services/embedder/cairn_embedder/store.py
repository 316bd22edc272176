"""Runs the embedder's statements on the session that it is given."""

import re
from dataclasses import asdict, dataclass, fields
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from psycopg.types.json import Jsonb

from cairn_db.database import Session, Transaction
from cairn_db.queries import load_queries
from cairn_embedder.rules import ModelSpec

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


def _stored(spec: ModelSpec) -> Jsonb:
    """The pooling goes into the name. Version 1 fails on a key that it does not know, and pools every model
    that it can load by the mean. It cannot load this name, so it adds no vectors of another kind.
    """
    stored = asdict(spec)
    if (pooling := stored.pop("pooling")) != "mean":
        stored["name"] += f" (pooling: {pooling})"
    return Jsonb(stored)


def _spec(stored: dict[str, Any]) -> ModelSpec:
    known = {each.name: stored[each.name] for each in fields(ModelSpec) if each.name in stored}
    pooled = re.fullmatch(r"(?P<name>.*) \(pooling: (?P<pooling>\S+)\)", stored["name"])
    return ModelSpec(**known | (pooled.groupdict() if pooled else {}))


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


async def has_vectors(session: Session, model_id: int) -> bool:
    return bool(await session.value(_SQL["has_vectors"], model_id=model_id))


async def lagging(session: Session, model_id: int) -> list[Lag]:
    return [Lag(**row) for row in await session.rows(_SQL["lagging"], model_id=model_id)]


async def next_events(session: Session, model_id: int, scope_id: int, limit: int) -> list[Event]:
    rows = await session.rows(_SQL["next_events"], model_id=model_id, scope_id=scope_id, limit=limit)
    return [Event(**row) for row in rows]


async def store_vectors(session: Session, model_id: int, event: Event, vectors: NDArray[np.float32]) -> None:
    embeddings = [f"[{','.join(f'{value:.5f}' for value in row)}]" for row in vectors.tolist()]
    await session.rows(
        _SQL["store_vectors"],
        model_id=model_id,
        memory_id=event.memory_id,
        revision=event.revision,
        embeddings=embeddings,
    )


async def add_dead_letter(session: Session, model_id: int, event: Event, error: str) -> None:
    await session.rows(
        _SQL["add_dead_letter"], model_id=model_id, seq=event.seq, memory_id=event.memory_id, error=error
    )


async def advance_cursor(session: Session, model_id: int, scope_id: int, from_seq: int, to_seq: int) -> None:
    await session.rows(_SQL["advance_cursor"], model_id=model_id, scope_id=scope_id, from_seq=from_seq, to_seq=to_seq)
