"""Runs the embedder's statements on the session that it is given."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from uuid import UUID

import numpy as np
from numpy.typing import NDArray
from psycopg.types.json import Jsonb

from cairn_core.text.passages import Passage
from cairn_db import consumers
from cairn_db.database import Session, Transaction
from cairn_db.literals import vector_literals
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
class Text:
    """A memory's served revision."""

    memory_id: UUID
    revision: int
    title: str
    body: str
    is_uncut: bool  # its passages are still to be stored


def _stored(spec: ModelSpec) -> Jsonb:
    """A provider's model has no revision, and must equal what earlier releases stored for it."""
    return Jsonb({name: value for name, value in asdict(spec).items() if value or name != "revision"})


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
    return [ModelRow(row["id"], ModelSpec(**row["spec"]), row["is_active"]) for row in rows]


async def set_spec(session: Session, model: ModelRow, spec: ModelSpec) -> None:
    """Its vectors stay. Does nothing if another replica was first."""
    await session.rows(_SQL["set_spec"], model_id=model.id, old=_stored(model.spec), spec=_stored(spec))


async def background(session: Session, model_id: int) -> float | None:
    measured: float | None = await session.value(_SQL["background"], model_id=model_id)
    return measured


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
) -> tuple[dict[int, Text], bool]:
    """Each memory's text under its first event, and whether any was left out for its size."""
    firsts = {event.memory_id: event.seq for event in reversed(events)}
    rows = await session.rows(
        _SQL["unembedded"],
        model_id=model_id,
        seqs=list(firsts.values()),
        memory_ids=list(firsts),
        max_bytes=max_bytes,
    )
    texts = {row.pop("seq"): Text(**row) for row in rows if row["body"] is not None}
    return texts, len(texts) < len(rows)


async def store_vectors(
    session: Session, model_id: int, text: Text, vectors: NDArray[np.float32], numbers: list[int] | None = None
) -> None:
    """`numbers` gives each vector's passage, for a text that has several."""
    await session.rows(
        _SQL["store_vectors" if numbers is None else "store_passage_vectors"],
        memory_id=text.memory_id,
        revision=text.revision,
        model_id=model_id,
        embeddings=await asyncio.to_thread(vector_literals, vectors),
        numbers=numbers,
    )


async def store_passages(
    session: Session, text: Text, passages: Sequence[Passage], postings: Mapping[int, bytes]
) -> None:
    await session.rows(
        _SQL["store_passages"],
        memory_id=text.memory_id,
        revision=text.revision,
        sections=[passage.section for passage in passages],
        texts=[passage.text for passage in passages],
        terms=list(postings),
        places=list(postings.values()),
    )


async def claim_uncut(session: Session, limit: int, *, can_embed: bool) -> list[tuple[Text, list[int]]]:
    """Each text with the models that embedded it whole. No other replica claims it for a while."""
    rows = await session.rows(_SQL["claim_uncut"], limit=limit, can_embed=can_embed)
    stale = [row.pop("stale") for row in rows]
    return [(Text(**row), models) for row, models in zip(rows, stale, strict=True)]


async def release_uncut(session: Session, text: Text) -> None:
    await session.rows(_SQL["release_uncut"], memory_id=text.memory_id)
