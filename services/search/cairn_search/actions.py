"""Searching, and finding a text's neighbours."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cairn_core.errors import Unavailable
from cairn_core.proofs import Proof
from cairn_core.search_sizes import BREADTH
from cairn_core.text.analysis import analyze_query, analyze_revision, needles
from cairn_core.text.passages import Passage
from cairn_core.text.titles import own_title
from cairn_core.vocabulary import TRUST_LEVELS
from cairn_db.database import Database, Row, Session
from cairn_runtime.filters import Filter
from cairn_search import store
from cairn_search.candidates import CandidateFinder, cut_now, query_vector, terms_of, words_of
from cairn_search.embedder_client import Embedder
from cairn_search.file_hits import name_files
from cairn_search.keyword_scores import KeywordScores, QueryPostings
from cairn_search.ranking import hybrid
from cairn_search.ranking import passages as passage_ranking
from cairn_search.ranking.bm25 import WordScores
from cairn_search.ranking.snippets import Snippets
from cairn_search.ranking.strength import verdict

MOST_HITS = 500  # that paging reaches

_SNIPPET_BYTES = 320  # ten hits then fit in 8 KB
_PASSAGE_BYTES = 1200
_PROBED_CHARS = 1000
_COMPARED_CHARS = 20_000
_PROBES = 32
_OPENING_CHARS = 160
_OPENING_TIMEOUT_S = 0.25


@dataclass(frozen=True)
class Search:
    query: str
    filter: Filter
    include_inactive: bool
    limit: int
    mode: str
    offset: int = 0
    breadth: int = BREADTH


@dataclass(frozen=True)
class Answer:
    results: list[Row]
    mode: str
    degraded: str
    match: str = "none"
    has_more: bool = False


async def _by_words(session: Session, asked: Search) -> tuple[KeywordScores[WordScores], Snippets]:
    """All that can be done while the model runs."""
    query = words_of(asked.query)
    postings = await store.read_postings(session, terms_of(query), asked.filter, asked.include_inactive, asked.breadth)
    words = KeywordScores(QueryPostings(session, postings, asked.filter), query, WordScores)
    if not postings.is_vast:  # a vast search scores its words later, while PostgreSQL scans the cells
        await words.best(hybrid.CANDIDATES)  # which keeps the scores
    return words, Snippets(needles(asked.query))


async def _ranked(
    finder: CandidateFinder, words: KeywordScores[WordScores], mode: str, asked: Search
) -> list[hybrid.Ranked]:
    """A later page adds to the first candidates' order and never changes it, so pages do not overlap."""

    def rank(found: Sequence[hybrid.Candidate], among: int) -> list[hybrid.Ranked]:
        return hybrid.rank(mode, found, words.scores, finder.vector, among)

    ranked = hybrid.keeping_approved(await finder.ranked(words, rank))
    if hybrid.CANDIDATES <= len(ranked) <= asked.offset + asked.limit:
        await finder.add(await words.best(MOST_HITS), count=MOST_HITS)
        placed = {hit.key for hit in ranked}
        ranked += [hit for hit in rank(finder.candidates, finder.eligible) if hit.key not in placed]
    return ranked[:MOST_HITS]


async def _shown(
    finder: CandidateFinder, words: WordScores, ranked: list[hybrid.Ranked], asked: Search, snippets: Snippets
) -> dict[int, tuple[Row, Passage]]:
    """Each memory that is still there, with its best passage."""
    keys, best = {hit.key for hit in ranked}, []
    if not keys:
        return {}
    if words.passages:
        wanted = [candidate for candidate in finder.candidates if candidate.key in keys]
        best = passage_ranking.best_passages(wanted, words.passages, finder.vector)
    hits = await store.get_hits(finder.session, keys, asked.filter, asked.include_inactive, best)
    return {
        key: (hit.memory, Passage(*stored[:2]) if stored else snippets.likeliest(await cut_now(hit.body)))
        for key, hit in hits.items()
        for stored in [next(iter(hit.passages.values()), None)]
    }


def _for_reranker(memory: Row, passage: Passage, snippets: Snippets) -> str:
    headings = passage.headings(own_title(memory["title"], passage.text))
    return f"{headings}\n{snippets.of(passage.text, _PASSAGE_BYTES)}".strip()


async def search(db: Database, embedder: Embedder, proof: Proof, asked: Search) -> Answer:
    session, text = db.session(proof, asked.filter.scope), "" if asked.mode == "text" else asked.query
    (vector, shortfalls), (words, snippets) = await asyncio.gather(
        query_vector(embedder, text), _by_words(session, asked)
    )
    finder = CandidateFinder(session, words.query_postings, vector, shortfalls, asked.breadth)
    mode = asked.mode if vector else "text"
    await finder.find_nearest(words)
    await finder.add(await words.best(hybrid.CANDIDATES))
    ranked, end = await _ranked(finder, words, mode, asked), asked.offset + asked.limit
    match = verdict(max((hit.strength for hit in ranked[: hybrid.RERANKED]), default=None))

    head = ranked[: hybrid.RERANKED]
    is_reranked = mode == "precise" and asked.offset < len(head)
    needed = ranked[: max(end, len(head))] if is_reranked else ranked[asked.offset : end]
    shown = await _shown(finder, words.scores, needed, asked, snippets)
    if is_reranked and (head := [hit for hit in head if hit.key in shown]):
        passages = [_for_reranker(*shown[hit.key], snippets) for hit in head]
        try:
            head = hybrid.rerank(head, passages, await embedder.rerank(asked.query, passages))
            ranked[: hybrid.RERANKED] = hybrid.keeping_approved(head)
        except Unavailable as absence:
            mode = "hybrid"
            shortfalls.append(f"Not reranked: {absence.message.rstrip('.')}.")
    page = [shown[hit.key] for hit in ranked[asked.offset : end] if hit.key in shown]
    results = [
        memory | {"section": passage.section, "snippet": snippets.of(passage.text, _SNIPPET_BYTES)}
        for memory, passage in page
    ]
    await name_files(session, results, asked.query, snippets, _SNIPPET_BYTES)
    return Answer(results, mode, " ".join(shortfalls), match, len(ranked) > end)


async def find_similar(
    db: Database, embedder: Embedder, proof: Proof, scope: str, title: str, body: str, except_id: str, limit: int
) -> tuple[list[Row], str]:
    """For a write, which must not wait: the model reads only the opening. Also returns why it fell short."""
    opening = f"{own_title(title, body)}\n{body[:_PROBED_CHARS]}".strip()[:_OPENING_CHARS]
    hurried = replace(embedder, query_timeout_s=min(embedder.query_timeout_s, _OPENING_TIMEOUT_S))
    vector, shortfalls = await query_vector(hurried, opening)
    legible = vector if vector and vector.is_legible else None
    probes = [token[0].key for token in analyze_query(f"{title} {body[:_PROBED_CHARS]}")[:_PROBES]]
    terms = analyze_revision(title, body[:_COMPARED_CHARS]).keys
    similar = await store.find_similar(db.session(proof, scope), probes, terms, except_id, limit, legible)
    return similar, " ".join(shortfalls)


async def find_similar_meaning(
    db: Database, embedder: Embedder, proof: Proof, scope: str, title: str, body: str, except_id: str, limit: int
) -> list[Row]:
    text = f"{own_title(title, body)}\n{body[:_PROBED_CHARS]}".strip()
    everything = Filter(scope, [], [], TRUST_LEVELS[0])
    answer = await search(db, embedder, proof, Search(text, everything, False, limit + 1, "hybrid"))
    return [hit for hit in answer.results if hit["id"] != except_id][:limit]
