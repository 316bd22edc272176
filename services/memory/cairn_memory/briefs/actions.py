"""Putting a brief together."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from cairn_core.anchors import tidy_path
from cairn_core.proofs import Proof
from cairn_core.text.analysis import analyze_query
from cairn_core.text.html_comments import uncommented
from cairn_db.database import Database, Row
from cairn_memory.briefs import store
from cairn_memory.briefs.policy import plan
from cairn_memory.notes.store import link_store
from cairn_runtime.rows import MemoryRow


@dataclass(frozen=True)
class Asked:
    scope: str
    paths: Sequence[str]
    seen: Sequence[str]
    limit: int
    rule_chars: int
    only_anchored: bool


@dataclass(frozen=True)
class Brief:
    rules: list[MemoryRow]
    rules_omitted: int
    results: list[MemoryRow]
    leading: int
    total: int
    news: list[Row]
    news_total: int


def _terms_of(paths: Sequence[str]) -> list[int]:
    """Returns the search terms that a text would have if it mentioned the paths."""
    files = [PurePosixPath(tidy_path(path)) for path in paths]
    # An extension says little: half of a team's notes mention some .py file.
    words = " ".join(f"{file.name} {' '.join(file.parent.parts)}" for file in files)
    extensions = {term.key for file in files for terms in analyze_query(file.suffix) for term in terms}
    return list({term.key for terms in analyze_query(words) for term in terms} - extensions)


async def get_brief(db: Database, proof: Proof, asked: Asked) -> Brief:
    session, limit, only_anchored = db.session(proof, asked.scope), asked.limit, asked.only_anchored
    paths = list(filter(tidy_path, asked.paths))
    others = 0 if only_anchored else limit
    candidates, total = await store.candidates(session, paths, _terms_of(paths), others, asked.seen)
    # In a thread, since it may be many globs by many paths.
    chosen = await asyncio.to_thread(plan, candidates, paths, asked.rule_chars, only_anchored)
    leading = [*chosen.omitted_rules, *chosen.anchored]
    rows = await store.get_approved(session, [*leading, *chosen.others][:limit], chosen.rules)
    rows = await link_store.signalled(session, rows)
    results = [row for row in rows if "body" not in row]
    news, news_total = ([], 0) if only_anchored else await store.news(session)
    return Brief(
        rules=[row | {"body": uncommented(row["body"])} for row in rows if "body" in row],
        rules_omitted=len(chosen.omitted_rules),
        results=results,
        leading=min(len(leading), len(results)),
        total=len(chosen.rules) + len(leading) if only_anchored else total,
        news=news,
        news_total=news_total,
    )
