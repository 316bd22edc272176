"""Fills a scope with synthetic notes, for benchmarks of size.

Each note is three sentences from the docstrings of one module of Python's standard library, so words have
natural frequencies, plus a ticket number. Its vector is the mean of its sentences' real vectors. Notes are
copied straight into the tables: through memory_create and the model, 100,000 would take half an hour.
"""

import ast
import asyncio
import random
import re
import sysconfig
import time
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psycopg

from cairn_core.content import Content
from cairn_core.proofs import token_proof
from cairn_core.text.analysis import ANALYZER_VERSION, analyze_revision
from cairn_core.text.passage_terms import passage_postings
from cairn_core.text.passages import split
from cairn_core.text.titles import own_title, title_from
from cairn_core.vocabulary import NOTE_KINDS
from cairn_db.queries import load_queries
from cairn_embedder.models.encoder import Vectors
from cairn_embedder.models.local import LocalEncoder
from cairn_embedder.policy import DEFAULT_MODELS
from cairn_embedder.settings import ModelSettings
from evals.scratch import Scratch

_SQL = load_queries(__file__, "filler.sql")
_SENTENCES_PER_MODULE = 40
_PAGE_SHARE = 0.1
_SECTIONS = ("Background", "Rule", "Exceptions")
_APPROVED_EVERY = 7
_TAGGED_EVERY = {"often": 11, "sometimes": 101, "seldom": 997}
_COLUMNS = "uuid text text text bytea int8[] int2[] int4 bytea bytea bytea text[] text[] int8[] bytea[] text[] bool"
_SENTENCE = re.compile(r"[A-Z][\w ,'()-]{50,200}\.")


@cache
def _topics() -> list[list[str]]:
    topics = []
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        texts = [
            ast.get_docstring(n) or "" for n in nodes if isinstance(n, ast.Module | ast.ClassDef | ast.FunctionDef)
        ]
        sentences = list(dict.fromkeys(_SENTENCE.findall(" ".join(" ".join(texts).split()))))
        if len(sentences) >= _SENTENCES_PER_MODULE // 2:
            topics.append(sentences[:_SENTENCES_PER_MODULE])
    return topics


@cache
def _sentence_vectors() -> dict[str, Vectors]:
    encoder = LocalEncoder(DEFAULT_MODELS["local"], ModelSettings().cache_dir, 256)
    sentences = [sentence for topic in _topics() for sentence in topic]
    return dict(zip(sentences, asyncio.run(encoder.encode(sentences, is_urgent=True)), strict=True))


@dataclass(frozen=True)
class Note:
    sentences: list[str]
    ticket: str

    @property
    def body(self) -> str:
        return f"{' '.join(self.sentences)} See {self.ticket}."


def notes(seed: object) -> Iterator[Note]:
    chance = random.Random(str(seed))
    while True:
        yield Note(chance.sample(chance.choice(_topics()), 3), f"OPS-{chance.randrange(1_000_000)}")


@dataclass(frozen=True)
class Page:
    sections: list[Note]

    @property
    def body(self) -> str:
        return "\n\n".join(f"## {name}\n\n{note.body}" for name, note in zip(_SECTIONS, self.sections, strict=True))


def varied_notes(seed: object) -> Iterator[Note | Page]:
    """For large numbers: a third of each note strays to another subject, and one in ten is a page of passages."""
    chance = random.Random(str(seed))

    def note(topic: list[str]) -> Note:
        stray = chance.choice(chance.choice(_topics()))
        return Note([*chance.sample(topic, 2), stray], f"OPS-{chance.randrange(1_000_000)}")

    while True:
        topic = chance.choice(_topics())
        yield Page([note(topic) for _ in _SECTIONS]) if chance.random() < _PAGE_SHARE else note(topic)


def questions(count: int) -> list[str]:
    """The first nine words of sentences that notes are made of."""
    chance = random.Random(0)
    return [" ".join(chance.choice(chance.choice(_topics())).split()[:9]) for _ in range(count)]


def _vector(note: Note) -> bytes:
    """In halfvec's binary form."""
    total = np.sum([_sentence_vectors()[sentence] for sentence in note.sentences], axis=0)
    return len(total).to_bytes(2) + bytes(2) + bytes((total / np.linalg.norm(total)).astype(">f2"))


def _row(note: Note | Page, number: int, with_vector: bool, is_varied: bool) -> tuple[Any, ...]:
    parts: Sequence[Note] = note.sections if isinstance(note, Page) else [note]
    content = Content(title_from(parts[0].body), note.body, NOTE_KINDS[number % len(NOTE_KINDS)])
    terms, passages = analyze_revision(content.title, content.body), split(content.body) if len(parts) > 1 else []
    places = passage_postings(own_title(content.title, content.body), passages) if passages else {}
    vectors: list[bytes | None] = list(map(_vector, parts)) if with_vector else []
    return (
        *(uuid.uuid4(), content.title, content.body, content.kind, content.fingerprint),
        *(terms.keys, terms.counts, terms.length, *(vectors + [None] * len(_SECTIONS))[: len(_SECTIONS)]),
        *([each.section for each in passages], [each.text for each in passages], list(places), list(places.values())),
        [tag for tag, every in _TAGGED_EVERY.items() if is_varied and number % every == 0],
        is_varied and number % _APPROVED_EVERY == 0,
    )


def fill(cairn: Scratch, token: str, scope: str, count: int, *, is_varied: bool = False, seed: str = "") -> None:
    """Adds notes by the token's principal, with no events, so no past and no mirror. Of varied ones, some are
    approved or tagged."""
    with psycopg.connect(cairn.database_url, autocommit=True) as sql:
        with sql.transaction():
            sql.execute("SELECT cairn.enter(%s)", [token_proof(token)])
            sql.execute("SELECT set_config('cairn.analyzer', %s, true)", [str(ANALYZER_VERSION)])  # or all are redone
            sql.execute(_SQL["prepare"])
            ((scope_id, present, model_id),) = sql.execute(_SQL["target"], {"scope": scope})
            with sql.cursor().copy("COPY filler FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(_COLUMNS.split())
                made = (varied_notes if is_varied else notes)((seed or scope, present))
                for number, note in zip(range(count), made, strict=False):
                    copy.write_row(_row(note, number, model_id is not None, is_varied))
            for step in ("memories", "revisions", "postings", "passages", "passage_postings", "vectors", "counters"):
                sql.execute(_SQL[step], {"scope": scope, "scope_id": scope_id, "model_id": model_id})
        sql.execute("VACUUM ANALYZE")
        sql.execute("CHECKPOINT")


def wait_until_indexed(cairn: Scratch) -> None:
    """Until the embedder has built a large organization's blocks and cells."""
    with psycopg.connect(cairn.database_url, autocommit=True) as sql:
        while sql.execute(_SQL["is_unindexed"]).fetchone() == (True,):
            time.sleep(5)
        sql.execute("VACUUM cairn.vectors, cairn.posting_blocks")
