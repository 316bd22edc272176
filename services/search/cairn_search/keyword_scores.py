"""Keyword scores. In a vast search (over 20,000 passages) they cover only the memories that have come up so far."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from cairn_db.database import Session
from cairn_runtime.filters import Filter
from cairn_search import store
from cairn_search.filters import FilterCheck
from cairn_search.ranking.bm25 import Keys, Occurrences, PassageScores, Postings, Query, WordScores
from cairn_search.ranking.shortlist import Shortlist

SomeScores = TypeVar("SomeScores", WordScores, PassageScores)

_SHORTLISTED = 4  # for each that is wanted, since a memory's best passage may still lift it


class QueryPostings:
    """The postings of a call's terms, and its filter."""

    def __init__(self, session: Session, postings: Postings, wanted: Filter) -> None:
        self.filter_check = FilterCheck(session, wanted, postings, postings.wanted)
        self._session = session
        self._covered: set[int] = set()
        self._in_passages: list[Occurrences] = []
        self.shortlist = Shortlist(postings) if postings.is_vast else None
        self.postings = self.shortlist.narrowed(np.empty(0, np.int64), []) if self.shortlist else postings

    async def cover(self, keys: Iterable[int]) -> None:
        if not self.shortlist or not (new := set(keys) - self._covered):
            return
        terms = list(self.postings.by_term)
        found = await store.read_in_passages(self._session, terms, new) if self.postings.extra_passages else None
        if found:  # another part of the call may have covered some meanwhile
            self._in_passages.append(found.of_memories(np.array(list(new - self._covered), np.int64)))
        self._covered |= new
        self.postings = self.shortlist.narrowed(np.array(sorted(self._covered)), self._in_passages)


class KeywordScores(Generic[SomeScores]):
    """One query against those postings."""

    def __init__(
        self, query_postings: QueryPostings, query: Query, kind: Callable[[Query, Postings], SomeScores]
    ) -> None:
        self.query_postings = query_postings
        self._query = query
        self._kind: Callable[[Query, Postings], SomeScores] = kind
        self._scores: SomeScores | None = None

    @property
    def scores(self) -> SomeScores:
        if self._scores is None or self._scores.postings is not self.query_postings.postings:
            self._scores = self._kind(self._query, self.query_postings.postings)
        return self._scores

    @cached_property
    def leaders(self) -> Keys:
        """In a vast search, the best whatever the filter, so that every look shares them. The best come first."""
        shortlist, count = self.query_postings.shortlist, self.query_postings.filter_check.most_checked
        return shortlist.best(self._query, count)[::-1] if shortlist else np.empty(0, np.int64)

    async def _shortlisted(self, shortlist: Shortlist, count: int, filter_check: FilterCheck) -> Keys:
        wanted = _SHORTLISTED * count
        if filter_check.listed is None and (filter_check.wanted.narrows or wanted <= filter_check.most_checked):
            passing = await filter_check.first(self.leaders, wanted)
            if passing.size >= count or self.leaders.size < filter_check.most_checked:
                return passing
            await filter_check.list_all()
        return shortlist.best(self._query, wanted, filter_check.listed)

    async def best(self, count: int, filter_check: FilterCheck | None = None) -> list[int]:
        """Among those that the call's filter lets through, unless there is another."""
        filter_check = filter_check or self.query_postings.filter_check
        if not self.query_postings.shortlist:
            return self.scores.best(count, filter_check.listed)
        keys = await self._shortlisted(self.query_postings.shortlist, count, filter_check)
        await self.query_postings.cover(keys.tolist())
        return self.scores.best(count, keys)

    def best_besides(self, count: int, besides: Keys) -> list[int]:
        return self.scores.best(count, np.setdiff1d(self.query_postings.postings.by_memory.key, besides))
