"""Words in a vast reach: one rough pass over every posting, so that only a few memories need a close look."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cairn_search.rules.words import KEY_SHIFT, NOTE_K1, Keys, Occurrences, Postings, Query, idf, saturated, unpacked

_SCORE_STEPS = 1024  # of one unit of BM25, so that a key and a score sort as one number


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
            ordered = np.sort(packed, kind="stable")  # it comes in a few ordered runs, which this kind is quick on
            self._by_term[term] = np.delete(ordered, _places(ordered, postings.unwanted))
        self._scored: dict[frozenset[int], tuple[Keys, Keys]] = {}

    def _scores(self, terms: frozenset[int]) -> tuple[Keys, Keys]:
        """Each matching memory, and its BM25 in steps."""
        documents = self._postings.documents
        mean_length, parts = max(self._postings.total_length, 1) / documents, [np.empty(0, np.int64)]
        for packed in (self._by_term[term] for term in terms):
            _, length, count = unpacked(packed)
            worth = saturated(count.astype(np.float32), length.astype(np.float32), mean_length, NOTE_K1)
            worth *= _SCORE_STEPS * float(idf(documents - self._postings.unwanted.size, np.array(len(packed))))
            parts.append(packed & -(1 << KEY_SHIFT) | worth.astype(np.int64))
        merged = np.sort(np.concatenate(parts))
        keys = merged >> KEY_SHIFT
        lasts = np.flatnonzero(np.diff(keys, append=-1))
        return keys[lasts], np.diff(np.cumsum(merged & (1 << KEY_SHIFT) - 1)[lasts], prepend=0)

    def best(self, query: Query, count: int, among: Keys | None = None, besides: Keys | None = None) -> Keys:
        """The newer wins a tie."""
        if (terms := frozenset(term.key for token in query for term in token)) not in self._scored:
            self._scored[terms] = self._scores(terms)
        keys, scores = self._scored[terms]
        if (listed := besides if among is None else among) is not None:
            is_allowed = np.isin(keys, listed, invert=among is None)
            keys, scores = keys[is_allowed], scores[is_allowed]
        if len(keys) <= count:
            return keys
        is_near_top = scores >= np.partition(scores, -count)[-count]
        best: Keys = keys[is_near_top][np.argsort(scores[is_near_top], kind="stable")[-count:]]
        return best

    def narrowed(self, keys: Keys, in_passages: Sequence[Occurrences]) -> Postings:
        """Only these memories' postings, with the statistics of all."""
        return replace(
            self._postings,
            by_term={term: packed[_places(packed, keys)] for term, packed in self._by_term.items()},
            in_passages=Occurrences(*map(np.concatenate, zip(*in_passages, strict=True))) if in_passages else None,
            frequencies=np.array([len(packed) for packed in self._by_term.values()], np.int64),
        )
