"""What searching and recalling share: the query, and the candidates for it."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from heapq import nlargest

import numpy as np

from cairn_core.errors import Unavailable
from cairn_core.text.analysis import analyze_query
from cairn_core.text.passages import WHOLE_CHARS, Passage, split
from cairn_db.database import Session
from cairn_search import store
from cairn_search.embedder_client import Embedder
from cairn_search.filters import FilterCheck
from cairn_search.keyword_scores import KeywordScores, QueryPostings
from cairn_search.ranking.bm25 import Keys, PassageScores, Postings, Query, WordScores
from cairn_search.ranking.hybrid import (
    CANDIDATES,
    KEPT_PLACES,
    MOST_CHANCES,
    RESCORED_CHUNKS,
    Candidate,
    QueryVector,
    Ranked,
    is_crowded,
)
from cairn_search.ranking.passages import one_each

Rank = Callable[[Sequence[Candidate], int], list[Ranked]]  # candidates, and how many they were chosen from

_MAX_QUERY_TOKENS = 128
_APPROVED_CANDIDATES = 10
_WALKED_PER_CHECKED = 2
_LEAST_WALKED = 2000  # chunks, for the last page
_UNEMBEDDED = "Some memories have no vector yet, and were matched by words alone."


def words_of(text: str) -> Query:
    return analyze_query(text)[:_MAX_QUERY_TOKENS]


def terms_of(query: Query) -> list[int]:
    return list({term.key for token in query for term in token})


async def query_vector(embedder: Embedder, text: str) -> tuple[QueryVector | None, list[str]]:
    """None for no text, or with the reason that the model is away."""
    try:
        return await embedder.embed_query(text) if text else None, []
    except Unavailable as absence:
        return None, [f"Matched by words alone: {absence.message.rstrip('.')}."]


async def cut_now(body: str) -> list[Passage]:
    """For a memory with no stored passages: a short one, or one that the embedder has yet to reach."""
    return split(body) if len(body) <= 4 * WHOLE_CHARS else await asyncio.to_thread(split, body)


@dataclass
class CandidateFinder:
    session: Session
    query_postings: QueryPostings
    vector: QueryVector | None
    shortfalls: list[str]
    breadth: int
    candidates: list[Candidate] = field(default_factory=list)
    walked: Keys | None = None
    worded: Keys = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def postings(self) -> Postings:
        return self.query_postings.postings

    @property
    def filter_check(self) -> FilterCheck:
        return self.query_postings.filter_check

    @property
    def eligible(self) -> int:
        """About how many memories the candidates were chosen from."""
        return self.postings.eligible if self.filter_check.listed is None else self.filter_check.listed.size

    async def find_nearest(self, words: KeywordScores[WordScores] | KeywordScores[PassageScores]) -> None:
        """In a vast search, finds the nearest once, for every look that follows. A text on two subjects may lie in a
        far cell, so the best by words are measured too."""
        if not (vector := self.vector) or not self.postings.is_vast:
            return

        async def among_worded() -> Keys:
            if not words.leaders.size or self.filter_check.wanted.narrows:
                return self.worded
            return await store.nearest_among(self.session, vector, words.leaders.tolist(), RESCORED_CHUNKS)

        chunks = max(_WALKED_PER_CHECKED * self.filter_check.most_checked, _LEAST_WALKED)
        in_cells = store.nearest_in_cells(self.session, vector, self.breadth, chunks, bool(self.postings.unwanted.size))
        self.walked, self.worded = await asyncio.gather(in_cells, among_worded())

    async def _by_meaning(self, filter_check: FilterCheck, count: int) -> Keys | None:
        """None where every sketch is to be scanned."""
        if not self.vector or self.walked is None:
            return None
        nearest = await filter_check.nearest(self.vector, self.walked, count)
        if filter_check.wanted.narrows or (both := np.union1d(nearest, self.worded)).size == nearest.size:
            return nearest
        return await store.nearest_among(self.session, self.vector, both.tolist(), nearest.size)

    async def add(
        self, by_words: Iterable[int], filter_check: FilterCheck | None = None, count: int = CANDIDATES
    ) -> None:
        """Adds these memories and the nearest by meaning."""
        filter_check = filter_check or self.filter_check
        by_meaning = await self._by_meaning(filter_check, count)
        found, has_unembedded = await store.find_candidates(
            self.session,
            by_words,
            self.vector,
            filter_check.wanted,
            bool(self.postings.unwanted.size),
            count,
            by_meaning,
        )
        await self.query_postings.cover(candidate.key for candidate in found)
        if has_unembedded and _UNEMBEDDED not in self.shortfalls:
            self.shortfalls.append(_UNEMBEDDED)
        known = {candidate.key for candidate in self.candidates}
        self.candidates += [candidate for candidate in found if candidate.key not in known]

    def _holds_best_approved(self, words: WordScores | PassageScores) -> bool:
        """Whether each measure's list has as many approved ones as there are places kept for them."""
        by_words = words.best(CANDIDATES, np.array([candidate.key for candidate in self.candidates], np.int64))
        by_meaning = [each.key for each in nlargest(CANDIDATES, self.candidates, key=lambda each: each.cosine or -1)]
        approved = {candidate.key for candidate in self.candidates if candidate.is_approved}
        return all(len(approved.intersection(keys)) >= len(KEPT_PLACES) for keys in (by_words, by_meaning))

    async def ranked(self, words: KeywordScores[WordScores] | KeywordScores[PassageScores], rank: Rank) -> list[Ranked]:
        """Unapproved notes, however many, must neither take an approved match's place among the candidates nor
        raise the bar that it has to clear. Where either may have happened, approved ones get a look of their own."""
        ranked = rank(self.candidates, self.eligible)
        if not self.postings.has_approved:
            return ranked
        approved = [candidate for candidate in self.candidates if candidate.is_approved]
        is_silenced = not ranked and 0 < len(approved) < len(self.candidates) and bool(rank(approved, 1))
        hits = one_each(ranked) if isinstance(words.scores, PassageScores) else ranked
        if not (is_silenced or (is_crowded(hits) and not self._holds_best_approved(words.scores))):
            return ranked
        filter_check = FilterCheck(self.session, store.only_approved(self.filter_check.wanted), self.postings)
        if not self.postings.is_vast:
            filter_check.listed = await store.read_approved(self.session, filter_check.wanted)
        if is_silenced:
            return rank(approved, await filter_check.count(MOST_CHANCES))
        if filter_check.listed is not None and not filter_check.listed.size:
            return ranked
        await self.add(await words.best(_APPROVED_CANDIDATES, filter_check), filter_check, _APPROVED_CANDIDATES)
        return rank(self.candidates, self.eligible)
