"""Keyword search over more than 20,000 passages: one rough pass picks the few memories that are scored in full."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cairn_search.ranking.bm25 import KEY_SHIFT, NOTE_K1, Keys, Occurrences, Postings, Query, idf, saturated, unpacked

_SCORE_STEPS = 1024  # of one unit of BM25, so that a key and a score sort as one number
_SCORE_MASK = (1 << KEY_SHIFT) - 1
_FIRST_POSTINGS = 30_000


def _places(packed: Keys, keys: Keys) -> Keys:
    """Where those memories are in a term's ordered postings."""
    places = np.searchsorted(packed, keys << KEY_SHIFT)
    is_inside = places < len(packed)
    found: Keys = places[is_inside][packed[places[is_inside]] >> KEY_SHIFT == keys[is_inside]]
    return found


class Shortlist:
    def __init__(self, postings: Postings) -> None:
        self._postings = postings
        self._by_term: dict[int, Keys] = {}
        for term, packed in postings.by_term.items():
            ordered = packed if (packed[1:] > packed[:-1]).all() else np.sort(packed)  # one scope's come in order
            unwanted = _places(ordered, postings.unwanted)
            self._by_term[term] = np.delete(ordered, unwanted) if unwanted.size else ordered

    def _scored(self, term: int, packed: Keys) -> Keys:
        """Some of the term's postings, each as its key and its BM25 in steps."""
        documents, holding = self._postings.documents, np.array(len(self._by_term[term]))
        _, length, count = unpacked(packed)
        mean_length = max(self._postings.total_length, 1) / documents
        worth = saturated(count.astype(np.float32), length.astype(np.float32), mean_length, NOTE_K1)
        worth *= _SCORE_STEPS * float(idf(documents - self._postings.unwanted.size, holding))
        scored: Keys = packed & ~_SCORE_MASK | worth.astype(np.int64)
        return scored

    def _most_worth(self, term: int) -> float:
        documents = self._postings.documents - self._postings.unwanted.size
        return _SCORE_STEPS * (NOTE_K1 + 1) * float(idf(documents, np.array(len(self._by_term[term]))))

    def _best_holding(
        self, rare: Sequence[int], common: Sequence[int], count: int, among: Keys | None
    ) -> tuple[Keys, Keys]:
        """The best of the memories that hold a rare term, with their scores, worst first."""
        merged = np.sort(np.concatenate([np.empty(0, np.int64), *(self._scored(t, self._by_term[t]) for t in rare)]))
        lasts = np.flatnonzero(np.diff(merged >> KEY_SHIFT, append=-1))
        keys, scores = merged[lasts] >> KEY_SHIFT, np.diff(np.cumsum(merged & _SCORE_MASK)[lasts], prepend=0)
        if among is not None:
            is_allowed = np.isin(keys, among)
            keys, scores = keys[is_allowed], scores[is_allowed]
        for done in range(len(common) + 1):
            if len(keys) > count:
                can_rise = scores + sum(map(self._most_worth, common[done:])) >= np.partition(scores, -count)[-count]
                keys, scores = keys[can_rise], scores[can_rise]
            for term in common[done : done + 1]:
                held = self._scored(term, self._by_term[term][_places(self._by_term[term], keys)])
                scores[np.searchsorted(keys, held >> KEY_SHIFT)] += held & _SCORE_MASK
        best = np.argsort(scores, kind="stable")[-count:]  # the newer wins a tie
        return keys[best], scores[best]

    def best(self, query: Query, count: int, among: Keys | None = None) -> Keys:
        """MaxScore: common terms are only looked up, so long as all of them together could not reach the list."""
        terms = sorted({term.key for token in query for term in token}, key=lambda term: len(self._by_term[term]))
        rare = max(1, int((np.cumsum([len(self._by_term[term]) for term in terms]) <= _FIRST_POSTINGS).sum()))
        keys, scores = self._best_holding(terms[:rare], terms[rare:], count, among)
        bar, needed = scores[0] if len(keys) == count else 0, rare
        while needed < len(terms) and sum(map(self._most_worth, terms[needed:])) >= bar:
            needed += 1
        if needed > rare:
            keys, _ = self._best_holding(terms[:needed], terms[needed:], count, among)
        return keys

    def narrowed(self, keys: Keys, in_passages: Sequence[Occurrences]) -> Postings:
        """Only these memories' postings, with the statistics of all."""
        return replace(
            self._postings,
            by_term={term: packed[_places(packed, keys)] for term, packed in self._by_term.items()},
            in_passages=Occurrences(*map(np.concatenate, zip(*in_passages, strict=True))) if in_passages else None,
            frequencies=np.array([len(packed) for packed in self._by_term.values()], np.int64),
        )
