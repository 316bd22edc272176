"""What searching and recalling share: the query, and the candidates for it."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from cairn_common.analysis import analyze_query
from cairn_common.errors import Unavailable
from cairn_common.filters import Filter
from cairn_common.passages import WHOLE_CHARS, Passage, split
from cairn_common.vocabulary import TRUST_LEVELS
from cairn_db.database import Session
from cairn_search import store
from cairn_search.embedder import Embedder
from cairn_search.rules.ranking import CANDIDATES, Candidate, QueryVector, Ranked, is_crowded
from cairn_search.rules.recalling import one_each
from cairn_search.rules.words import PassageScores, Postings, Query, WordScores
from cairn_search.wording import Lexicon, Wording

Rank = Callable[[Sequence[Candidate], int], list[Ranked]]  # candidates, and how many they were chosen from

_MAX_QUERY_TOKENS = 128
_APPROVED_CANDIDATES = 10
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
class Finder:
    session: Session
    wanted: Filter
    lexicon: Lexicon
    vector: QueryVector | None
    shortfalls: list[str]
    breadth: int
    candidates: list[Candidate] = field(default_factory=list)

    @property
    def postings(self) -> Postings:
        return self.lexicon.postings

    async def add(self, by_words: Iterable[int], wanted: Filter | None = None, count: int = CANDIDATES) -> None:
        """Adds these memories and the nearest by meaning."""
        has_unwanted, breadth = bool(self.postings.unwanted.size), self.breadth if self.postings.is_vast else 0
        found, has_unembedded = await store.find_candidates(
            self.session, by_words, self.vector, wanted or self.wanted, has_unwanted, count, breadth
        )
        await self.lexicon.cover(candidate.key for candidate in found)
        if has_unembedded and _UNEMBEDDED not in self.shortfalls:
            self.shortfalls.append(_UNEMBEDDED)
        known = {candidate.key for candidate in self.candidates}
        self.candidates += [candidate for candidate in found if candidate.key not in known]

    async def ranked(self, words: Wording[WordScores] | Wording[PassageScores], rank: Rank) -> list[Ranked]:
        """Unapproved notes, however many, must neither take an approved match's place among the candidates nor
        raise the bar that it has to clear. Where either may have happened, approved ones get a look of their own."""
        ranked = rank(self.candidates, 0)
        if not self.postings.has_approved:
            return ranked
        approved = [candidate for candidate in self.candidates if candidate.is_approved]
        is_silenced = not ranked and 0 < len(approved) < len(self.candidates) and bool(rank(approved, 1))
        if not (is_silenced or is_crowded(one_each(ranked) if isinstance(words.scores, PassageScores) else ranked)):
            return ranked
        only_approved = Filter(self.wanted.scope, self.wanted.kinds, self.wanted.tags, TRUST_LEVELS[-1])
        keys = await store.read_approved(self.session, only_approved)
        if is_silenced:
            return rank(approved, keys.size)
        if not keys.size:
            return ranked
        await self.add(await words.best(_APPROVED_CANDIDATES, keys), only_approved, _APPROVED_CANDIDATES)
        return rank(self.candidates, 0)
