"""Runs search's statements on the session that it is given."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from cairn_core.search_sizes import BREADTH, VAST_PASSAGES
from cairn_core.text.passage_terms import COUNT_BITS, LENGTH_BITS
from cairn_core.vocabulary import TRUST_LEVELS
from cairn_db.database import Row, Session
from cairn_db.literals import HalfVector, array_literal
from cairn_db.queries import load_queries
from cairn_runtime.filters import Filter
from cairn_runtime.rows import with_signals
from cairn_search.ranking import bm25, hybrid

_SQL = load_queries(__file__)
_PASSAGE_POSTING = np.dtype([("memory", ">i8"), ("term", ">i2"), ("bytes", ">i4")])
_MOST_SCANNED = 20_000  # chunks, for a write
_MOST_HINTS = 20_000
_MOST_ANCHORED = 2000


class OrOwn(Filter):
    """Lets the caller's own text through, whatever its trust."""


@dataclass(frozen=True)
class Narrowed(Filter):
    """With the conditions of a list, for which no index is kept."""

    author: str = ""
    since: datetime | None = None
    status: str = "any"
    max_trust: str = TRUST_LEVELS[-1]
    scope_ids: list[int] | None = None

    @property
    def narrows(self) -> bool:
        return True


def only_approved(wanted: Filter) -> Filter:
    kept = wanted if isinstance(wanted, Narrowed) else Filter(**vars(wanted))
    return replace(kept, min_trust=TRUST_LEVELS[-1])


class StoredPassage(NamedTuple):
    section: str
    text: str
    section_chars: int


@dataclass(frozen=True)
class Hit:
    memory: Row
    body: str  # empty where it has the passages that were asked for
    passages: Mapping[int, StoredPassage] = field(default_factory=dict)  # by their keys


class Anchored(NamedTuple):
    key: int
    is_rule: bool
    anchors: list[str]


class ForPaths(NamedTuple):
    postings: bm25.Postings
    changed_with: dict[int, float]
    anchored: list[Anchored]
    hinted_paths: list[str]


def _numbers(packed: bytes) -> bm25.Keys:
    return np.frombuffer(packed, ">i8").astype(np.int64)


def _filtering(wanted: Filter) -> Row:
    return vars(Narrowed(**vars(wanted))) | {"narrows": wanted.narrows, "or_own": isinstance(wanted, OrOwn)}


def _in_passages(postings: bytes | None, packed: bytes | None) -> bm25.Occurrences:
    rows, places = (
        np.frombuffer(postings or b"", _PASSAGE_POSTING),
        np.frombuffer(packed or b"", ">u4").astype(np.int64),
    )
    term, memory = (np.repeat(rows[column].astype(np.int64), rows["bytes"] // 4) for column in ("term", "memory"))
    key = memory << bm25.NUMBER_BITS | places >> LENGTH_BITS + COUNT_BITS
    return bm25.Occurrences(term - 1, key, (places >> COUNT_BITS) % 2**LENGTH_BITS, places % 2**COUNT_BITS)


def _postings(row: Row, terms: Sequence[int]) -> bm25.Postings:
    return bm25.Postings(
        documents=row["documents"],
        total_length=row["total_length"],
        by_term=dict(zip(terms, map(_numbers, row["postings"]), strict=True)),
        unwanted=_numbers(row["unwanted"] or b""),
        wanted=None if row["wanted"] is None else _numbers(row["wanted"]),
        has_approved=row["has_approved"],
        extra_passages=row["extra_passages"],
        in_passages=row["in_passages"] and _in_passages(*row["in_passages"]),
        is_vast=row["is_vast"],
    )


def _reading(terms: Sequence[int], wanted: Filter, breadth: int) -> Row:
    return _filtering(wanted) | {"terms": array_literal(terms), "vast_from": VAST_PASSAGES if breadth else None}


async def read_postings(
    session: Session, terms: Sequence[int], wanted: Filter, include_inactive: bool, breadth: int = 0
) -> bm25.Postings:
    asked = _reading(terms, wanted, breadth)
    (row,) = await session.rows(_SQL["read_postings"], **asked, include_inactive=include_inactive)
    return _postings(row, terms)


async def read_in_passages(session: Session, terms: Sequence[int], keys: Iterable[int]) -> bm25.Occurrences | None:
    packed = await session.value(_SQL["read_in_passages"], terms=array_literal(terms), keys=array_literal(keys))
    return _in_passages(*packed) if packed[0] else None


async def read_approved(session: Session, wanted: Filter) -> bm25.Keys:
    return _numbers(await session.value(_SQL["read_approved"], **_filtering(wanted)))


async def read_passing(session: Session, wanted: Filter, most: int | None = None) -> bm25.Keys:
    statement = "read_narrowed" if isinstance(wanted, Narrowed) else "read_passing"
    return _numbers(await session.value(_SQL[statement], **_filtering(wanted), most=most))


async def scopes_around(session: Session, scope: str, above: bool, below: bool) -> list[int]:
    """The scope, with its ancestors and personal if `above`."""
    return list(await session.value(_SQL["scopes_around"], scope=scope, above=above, below=below))


async def first_passing(session: Session, wanted: Filter, keys: Iterable[int], count: int) -> bm25.Keys:
    asked = _filtering(wanted) | {"keys": array_literal(keys), "count": count}
    return _numbers(await session.value(_SQL["first_passing"], **asked))


def _near(vector: hybrid.QueryVector) -> Row:
    return {"model_id": vector.model_id, "vector": HalfVector(vector.values)}


async def nearest_in_cells(
    session: Session, vector: hybrid.QueryVector, breadth: int, chunks: int, active_only: bool
) -> bm25.Keys | None:
    """Each chunk's memory, the nearest first. None where the cells are not ready."""
    asked = {"breadth": breadth, "chunks": chunks, "memories": hybrid.CANDIDATES, "active_only": active_only}
    packed = await session.value(_SQL["nearest_in_cells"], **_near(vector), **asked)
    return None if packed is None else _numbers(packed)


async def nearest_among(session: Session, vector: hybrid.QueryVector, keys: Iterable[int], count: int) -> bm25.Keys:
    return _numbers(await session.value(_SQL["nearest_among"], **_near(vector), keys=array_literal(keys), count=count))


async def read_for_paths(
    session: Session, terms: Sequence[int], wanted: Filter, paths: list[str], breadth: int
) -> ForPaths:
    (row,) = await session.rows(
        _SQL["read_for_paths"],
        **_reading(terms, wanted, breadth),
        include_inactive=False,
        paths=paths,
        hints=_MOST_HINTS,
        anchored=_MOST_ANCHORED,
    )
    anchored = list(map(Anchored._make, row["anchored"]))
    return ForPaths(_postings(row, terms), dict(row["changed_with"]), anchored, row["hinted_paths"])


async def find_candidates(
    session: Session,
    by_words: Iterable[int],
    vector: hybrid.QueryVector | None,
    wanted: Filter,
    has_unwanted: bool,
    count: int = hybrid.CANDIDATES,
    by_meaning: bm25.Keys | None = None,
) -> tuple[list[hybrid.Candidate], bool]:
    """`by_meaning` takes the place of a scan. Also returns whether some memory in reach has no vector yet."""
    (row,) = await session.rows(
        _SQL["find_candidates"],
        **_filtering(wanted),
        has_unwanted=has_unwanted,
        by_words=array_literal(by_words),
        by_meaning=None if by_meaning is None else array_literal(by_meaning.tolist()),
        model_id=vector and vector.model_id,
        vector=vector and HalfVector(vector.values),
        candidates=count,
        fresh_days=hybrid.FADING_DAYS[0],
        rescored=hybrid.RESCORED_CHUNKS * count // hybrid.CANDIDATES,
    )
    return list(map(hybrid.Candidate._make, row["candidates"])), row["has_unembedded"]


def _hit(row: Row) -> Hit:
    first = row["key"] << bm25.NUMBER_BITS
    passages = {first | number: StoredPassage(*rest) for number, *rest in row["passages"] or ()}
    memory = with_signals(row["memory"], {row["memory"]["id"]: row["signals"]})
    return Hit(dict(memory), row["body"] or "", passages)


async def get_hits(
    session: Session, keys: Iterable[int], wanted: Filter, include_inactive: bool, passages: Iterable[int] = ()
) -> dict[int, Hit]:
    rows = await session.rows(
        _SQL["get_hits"],
        **_filtering(wanted),
        include_inactive=include_inactive,
        keys=array_literal(keys),
        passages=array_literal(passages),
    )
    return {row["key"]: _hit(row) for row in rows}


async def find_similar(
    session: Session,
    probes: Sequence[int],
    terms: Sequence[int],
    except_id: str,
    limit: int,
    vector: hybrid.QueryVector | None = None,
) -> list[Row]:
    rows = await session.rows(
        _SQL["find_similar"],
        probes=array_literal(probes),
        terms=array_literal(terms),
        except_id=except_id,
        limit=limit,
        model_id=vector and vector.model_id,
        vector=vector and HalfVector(vector.values),
        background=vector and vector.background,
        scanned=_MOST_SCANNED,
        breadth=BREADTH // 2,
    )
    return [row["memory"] for row in rows]


async def titles_of_acting_skills(session: Session) -> list[str]:
    return [row["title"] for row in await session.rows(_SQL["acting_titles"])]
