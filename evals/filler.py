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
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import psycopg

from cairn_common.analysis import ANALYZER_VERSION, analyze_revision
from cairn_common.proofs import token_proof
from cairn_common.titles import title_from
from cairn_common.vocabulary import KINDS
from cairn_db.queries import load_queries
from cairn_embedder.models.base import Vectors
from cairn_embedder.models.local import LocalEncoder
from cairn_embedder.rules import DEFAULT_MODELS
from cairn_embedder.settings import ModelSettings
from cairn_memory.rules.content import Content
from evals.scratch import Scratch

_SQL = load_queries(__file__, "filler.sql")
_SENTENCES_PER_MODULE = 40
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


def questions(count: int) -> list[str]:
    """The first nine words of sentences that notes are made of."""
    chance = random.Random(0)
    return [" ".join(chance.choice(chance.choice(_topics())).split()[:9]) for _ in range(count)]


def _row(note: Note, number: int, with_vector: bool) -> tuple[Any, ...]:
    content = Content(title_from(note.body), note.body, KINDS[number % len(KINDS)])
    terms, embedding = analyze_revision(content.title, content.body), None
    if with_vector:
        total = np.sum([_sentence_vectors()[sentence] for sentence in note.sentences], axis=0)
        embedding = (total / np.linalg.norm(total)).astype(">f2")
        embedding = len(embedding).to_bytes(2) + bytes(2) + embedding.tobytes()  # halfvec's binary form
    fields = (content.title, content.body, content.kind, content.fingerprint)
    return uuid.uuid4(), *fields, terms.keys, terms.counts, terms.length, embedding


def fill(cairn: Scratch, token: str, scope: str, count: int) -> None:
    """Adds unapproved notes by the token's principal. They have no events, so no past and no mirror."""
    with psycopg.connect(cairn.database_url, autocommit=True) as sql:
        with sql.transaction():
            sql.execute("SELECT cairn.enter(%s)", [token_proof(token)])
            sql.execute("SELECT set_config('cairn.analyzer', %s, true)", [str(ANALYZER_VERSION)])  # or all are redone
            sql.execute(_SQL["prepare"])
            ((scope_id, present, model_id),) = sql.execute(_SQL["target"], {"scope": scope})
            with sql.cursor().copy("COPY filler FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types(["uuid", "text", "text", "text", "bytea", "int8[]", "int2[]", "int4", "bytea"])
                for number, note in zip(range(count), notes((scope, present)), strict=False):
                    copy.write_row(_row(note, number, with_vector=model_id is not None))
            for step in ("memories", "revisions", "postings", "vectors", "counters"):
                sql.execute(_SQL[step], {"scope": scope, "scope_id": scope_id, "model_id": model_id})
        sql.execute("VACUUM ANALYZE")
        sql.execute("CHECKPOINT")
