"""Names the file behind a hit whose own text does not show why it matched."""

import asyncio
from collections.abc import Sequence

from cairn_core.text.analysis import analyze_query
from cairn_db.database import Row, Session
from cairn_db.literals import array_literal
from cairn_db.queries import load_queries
from cairn_search.ranking.snippets import Snippets

_SQL = load_queries(__file__, "file_hits.sql")
_MOST_READ = 10  # hits, each with up to a mebibyte


def _from_best_file(found: Row, snippets: Snippets, max_bytes: int) -> Row:
    """A long file has many words by chance, so it must have over twice as many as the memory's own text."""
    texts = {path: data.decode(errors="ignore") for path, data in zip(found["paths"], found["texts"], strict=True)}
    counts = {path: snippets.count_in(f"{path}\n{text}") for path, text in texts.items()}
    best = max(counts, key=counts.__getitem__)
    if counts[best] <= 2 * snippets.count_in(found["own_text"]):
        return {}
    return {"file": best} | ({"section": "", "snippet": snippets.of(texts[best], max_bytes)} if texts[best] else {})


async def name_files(session: Session, hits: Sequence[Row], query: str, snippets: Snippets, max_bytes: int) -> None:
    if not (with_files := {hit["id"]: hit for hit in hits if "file" in hit}):
        return
    for found in await session.rows(
        _SQL["searched_files"],
        ids=list(with_files),
        revisions=[hit["revision"] for hit in with_files.values()],
        terms=array_literal([term.key for token in analyze_query(query) for term in token]),
        needles=snippets.needles,
        most=_MOST_READ,
    ):
        with_files[found["id"]].update(await asyncio.to_thread(_from_best_file, found, snippets, max_bytes))
