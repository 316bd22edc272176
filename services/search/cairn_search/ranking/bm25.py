"""BM25, and how much of a query each memory or passage holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cairn_core.text.analysis import Term

Keys = NDArray[np.int64]
Scores = NDArray[np.float64]
Query = Sequence[tuple[Term, ...]]

NUMBER_BITS = 16  # a passage's key is its memory's, then its number
KEY_SHIFT = 26  # a packed posting is a memory's key, then 17 bits of length, then 9 of count

NOTE_K1 = 0.5  # low: holding more of the query counts for more than repeating one word
_PASSAGE_K1 = 1.2  # a heading counts by being repeated
_B = 0.75
_SMOOTHING_DOCUMENTS = 30
# A word that only a memory's files hold has a count of 0. A large folder holds most words, so they say little.
_FILE_COUNT = 0.1
_FILE_COVERAGE = 0.3


class Occurrences(NamedTuple):
    """An entry for each term in each text."""

    term: Keys  # its place among the terms that were read
    key: Keys
    length: Keys
    times: Keys

    def where(self, is_kept: NDArray[np.bool_]) -> "Occurrences":
        return self if is_kept.all() else Occurrences(*(column[is_kept] for column in self))

    def of_memories(self, keys: Keys) -> "Occurrences":
        """Of those in passages."""
        return self.where(np.isin(self.key >> NUMBER_BITS, keys))


def unpacked(packed: Keys) -> tuple[Keys, Keys, Keys]:
    return packed >> KEY_SHIFT, packed >> 9 & 131071, packed & 511


@dataclass(frozen=True)
class Postings:
    """From the searched scopes alone, so that scores say nothing about any other."""

    documents: int
    total_length: int
    by_term: dict[int, Keys]  # packed
    unwanted: Keys
    wanted: Keys | None  # None where no filter narrows the search, or the search is vast
    extra_passages: int = 0
    in_passages: Occurrences | None = None  # None where no memory has several
    has_approved: bool = True
    is_vast: bool = False  # the search spans over VAST_PASSAGES passages; `in_passages` is then left unread
    frequencies: Keys | None = None  # how many memories hold each term, where `by_term` has only some of them

    @property
    def eligible(self) -> int:
        """About how many memories could be a hit."""
        return self.documents - self.unwanted.size if self.wanted is None else self.wanted.size

    def _without_unwanted(self, found: Occurrences, shift: int = 0) -> Occurrences:
        """They leave the statistics too, or retired notes would change what is found."""
        return found.where(~np.isin(found.key >> shift, self.unwanted)) if self.unwanted.size else found

    @cached_property
    def by_memory(self) -> Occurrences:
        term = np.repeat(np.arange(len(self.by_term)), [len(found) for found in self.by_term.values()])
        packed = np.concatenate([np.empty(0, np.int64), *self.by_term.values()])
        return self._without_unwanted(Occurrences(term, *unpacked(packed)))

    @cached_property
    def by_passage(self) -> Occurrences:
        """What a memory holds in no stored passage counts for its first: a tag, or all of a short note."""
        whole = self.by_memory._replace(key=self.by_memory.key << NUMBER_BITS)
        if self.in_passages is None:
            return whole
        parts, terms = self._without_unwanted(self.in_passages, NUMBER_BITS), len(self.by_term)
        is_placed = np.isin(self.by_memory.key * terms + whole.term, (parts.key >> NUMBER_BITS) * terms + parts.term)
        return Occurrences(*map(np.concatenate, zip(whole.where(~is_placed), parts, strict=True)))


class Match(NamedTuple):
    bm25: Scores
    coverage: Scores  # the share of the query that a text holds, with rare words weighing more
    identifier_share: Scores  # the part of that which is whole identifiers
    coverage_with_files: Scores  # as if the words of its files were its own


def idf(documents: int, frequencies: Keys) -> Scores:
    return np.log1p((np.maximum(documents - frequencies, 0) + 0.5) / (frequencies + 0.5))


def saturated(count: NDArray[Any], length: NDArray[Any], mean_length: float, k1: float) -> NDArray[Any]:
    count = np.maximum(count, np.float32(_FILE_COUNT))
    worth: NDArray[Any] = count * (k1 + 1) / (count + k1 * (1 - _B) + k1 * _B / mean_length * length)
    return worth


def best_of_each(keys: Keys, scores: Scores) -> Keys:
    """The place of each memory's best passage, in the memories' order. The earlier passage wins a tie."""
    order = np.lexsort((keys, -scores, keys >> NUMBER_BITS))
    firsts: Keys = order[np.diff(keys[order] >> NUMBER_BITS, prepend=-1) > 0]
    return firsts


class _TermScores:
    def __init__(self, query: Query, postings: Postings, found: Occurrences, extra_texts: int, k1: float) -> None:
        self.query = query
        self.postings = postings
        self.documents = max(postings.documents + extra_texts - postings.unwanted.size, 0)
        self._row_of = {term: row for row, term in enumerate(postings.by_term)}
        is_asked = np.zeros(len(self._row_of), bool)
        is_asked[[self._row_of[term.key] for token in query for term in token]] = True
        self._term_of, keys, length, count = found if is_asked.all() else found.where(is_asked[found.term])
        self._is_own = count > 0
        self._frequencies = np.bincount(self._term_of, minlength=len(is_asked))
        if postings.frequencies is not None:  # passages are taken to hold a term as often as memories do
            self._frequencies = postings.frequencies * (postings.documents + extra_texts) // postings.documents
        self.mean_length = max(postings.total_length, 1) / max(postings.documents + extra_texts, 1)
        self.keys, self._text_of = np.unique(keys, return_inverse=True)
        worth = idf(self.documents, self._frequencies)[self._term_of] * saturated(count, length, self.mean_length, k1)
        self.bm25: Scores = np.bincount(self._text_of, worth).astype(np.float64, copy=False)

    def _best(self, keys: Keys, scores: Scores, count: int, among: Keys | None) -> list[int]:
        """Filters apply before the cut, or else `among` does. The newer wins a tie."""
        if (wanted := self.postings.wanted if among is None else among) is not None:
            allowed = np.isin(keys, wanted)
            keys, scores = keys[allowed], scores[allowed]
        if len(keys) > count:
            is_near_top = scores >= np.partition(scores, -count)[-count]
            keys, scores = keys[is_near_top], scores[is_near_top]
        return list(keys[np.argsort(scores, kind="stable")[-count:]].tolist())

    def bm25_of(self, keys: Keys) -> Scores:
        return looked_up(keys, self.keys, self.bm25, 0)

    def of(self, keys: Keys) -> Match:
        if not self.keys.size:
            return Match(*np.zeros((4, len(keys))))
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        is_matched = self.keys[places] == keys
        column_of = np.full(len(self.keys), -1)
        column_of[places[is_matched]] = np.flatnonzero(is_matched)
        columns = column_of[self._text_of]
        holds = np.zeros((len(self._frequencies), len(keys)))
        holds[self._term_of[columns >= 0], columns[columns >= 0]] = np.where(
            self._is_own[columns >= 0], 1, _FILE_COVERAGE
        )

        # As if among more notes, or in a small scope one absent word would outweigh all the others.
        rarity = idf(self.documents + _SMOOTHING_DOCUMENTS, np.maximum(self._frequencies, 1))
        parts, wholes = np.zeros((2, len(self.query), len(rarity)))
        for token, terms in enumerate(self.query):
            rows = [self._row_of[term.key] for term in terms]
            parts[token, rows] = rarity[rows]
            wholes[token, rows[0]] = terms[0].is_identifier
        weights = parts.max(axis=1) / parts.max(axis=1).sum()

        def coverage(held: Scores) -> Scores:
            shares: Scores = weights @ np.maximum(wholes @ held, parts @ held / parts.sum(axis=1, keepdims=True))
            return shares

        anywhere = np.ceil(holds)
        bm25 = np.where(is_matched, self.bm25[places], 0)
        return Match(bm25, coverage(holds), weights @ (wholes @ anywhere), coverage(anywhere))


def looked_up(wanted: Keys, keys: Keys, values: Scores, absent: float) -> Scores:
    """`keys` must be in order."""
    if not keys.size:
        return np.full(len(wanted), absent, np.float64)
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[places] == wanted, values[places], absent)


class PassageScores(_TermScores):
    def __init__(self, query: Query, postings: Postings, k1: float = _PASSAGE_K1) -> None:
        super().__init__(query, postings, postings.by_passage, postings.extra_passages, k1)

    @cached_property
    def leaders(self) -> tuple[Keys, Keys]:
        """The memories that match, in order, and the place of each one's best passage."""
        places = best_of_each(self.keys, self.bm25)
        return self.keys[places] >> NUMBER_BITS, places

    def best(self, count: int, among: Keys | None = None) -> list[int]:
        """The memories with the best passages."""
        memories, places = self.leaders
        return self._best(memories, self.bm25[places], count, among)


class WordScores(_TermScores):
    """Of whole memories."""

    def __init__(self, query: Query, postings: Postings) -> None:
        super().__init__(query, postings, postings.by_memory, 0, NOTE_K1)
        self.passages = None if postings.in_passages is None else PassageScores(query, postings, NOTE_K1)

    def best(self, count: int, among: Keys | None = None) -> list[int]:
        scores = self.bm25
        if self.passages:
            memories, places = self.passages.leaders
            scores = scores + looked_up(self.keys, memories, self.passages.bm25[places], 0)
        return self._best(self.keys, scores, count, among)

    def of_best_passages(self, keys: Keys) -> Match | None:
        """None where every memory is one passage."""
        if not self.passages or not self.passages.keys.size:
            return None
        memories, places = self.passages.leaders
        at = np.searchsorted(memories, keys).clip(max=len(memories) - 1)
        return self.passages.of(np.where(memories[at] == keys, self.passages.keys[places[at]], keys << NUMBER_BITS))
