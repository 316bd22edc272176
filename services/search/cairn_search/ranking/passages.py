"""Ranks passages: for a recall, and to choose the section that a hit shows."""

import math
from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from cairn_search.ranking import hybrid
from cairn_search.ranking.bm25 import NUMBER_BITS, Keys, PassageScores, Scores, best_of_each, looked_up
from cairn_search.ranking.hybrid import Candidate, QueryVector, Ranked
from cairn_search.ranking.strength import strengths

_CHUNK = np.dtype([("number", ">i2"), ("cosine", ">f4")])
_SAMPLE = 100  # of each measure's best, which set its scale
_JUDGED = 150
_MOST_OF_ONE_MEMORY = 12
_TEXT_WEIGHT = 0.45
_IDENTIFIER_BONUS = 0.5
_PATH_WEIGHT = 1.5
_TELLING_PATH_BM25 = 6.0  # about one rare word in a heading
_TITLE_WEIGHT = 1.5
_SECTION_HISTORY_WEIGHT = 2.0
_PAGE_HISTORY_WEIGHT = 1.5
_TELLING_HISTORY = 1.0  # one commit of one path and one section, where the path changed with nothing else
_ANCHOR_BONUS = 1.5
_SIZE_WEIGHT = 0.5
_SECTION_CHARS = (400, 8000)
_NOTE_CHARS = 1600
_SAME_SECTION_PENALTY = 2.5
_SAME_MEMORY_PENALTY = 0.05


@dataclass(frozen=True)
class PathSigns:
    """What a task's paths say of the memories, whatever the task."""

    words: PassageScores | None = None
    changed_with: Mapping[int, float] = field(default_factory=dict)  # by passage
    anchored: frozenset[int] = frozenset()  # memories

    def most_hinted(self) -> Keys:
        """The memories, those with the most history first."""
        passages = sorted(self.changed_with, key=self.changed_with.__getitem__, reverse=True)
        return np.array(list(dict.fromkeys(key >> NUMBER_BITS for key in passages)), np.int64)


class Placed(NamedTuple):
    """A ranked passage, once its section is known."""

    hit: Ranked
    section: str
    section_chars: int  # 0 for a whole memory
    title_share: float = 0.0  # that the paths spell


class _MeasuredPassages:
    """Every passage of the candidates, measured against the query."""

    def __init__(self, candidates: Sequence[Candidate], words: PassageScores, vector: QueryVector | None) -> None:
        self.candidates = sorted(candidates)
        memories = np.array([candidate.key for candidate in self.candidates])
        packed = [bytes.fromhex(candidate.chunks or "") for candidate in self.candidates]
        measured = np.frombuffer(b"".join(packed), _CHUNK)
        chunks = (
            np.repeat(memories << NUMBER_BITS, [len(each) // _CHUNK.itemsize for each in packed]) | measured["number"]
        )
        matched = words.keys[np.isin(words.keys >> NUMBER_BITS, memories)]
        self.keys = np.unique(np.concatenate([memories << NUMBER_BITS, chunks, matched]))
        self.memory_of = np.searchsorted(memories, self.keys >> NUMBER_BITS)
        own = np.full(len(self.keys), np.nan)
        np.fmax.at(own, np.searchsorted(self.keys, chunks), measured["cosine"].astype(np.float64))
        whole = np.array([candidate.cosine for candidate in self.candidates], np.float64)
        self.cosine = np.where(np.isnan(own), whole[self.memory_of], own)

        bm25, is_embedded = words.bm25_of(self.keys), ~np.isnan(self.cosine)
        sample = np.union1d(np.argsort(-bm25)[:_SAMPLE], np.argsort(-self.cosine)[:_SAMPLE])
        self.relevance = hybrid.standardized(bm25, bm25[sample], 0)
        if vector and is_embedded.any():
            by_meaning = hybrid.standardized(self.cosine, self.cosine[sample][is_embedded[sample]], vector.background)
            weight = hybrid.text_weight(_TEXT_WEIGHT, words.of(self.keys[sample]).coverage)
            fused = weight * self.relevance + (1 - weight) * by_meaning
            self.relevance = np.where(is_embedded, fused, self.relevance)


def best_passages(candidates: Sequence[Candidate], words: PassageScores, vector: QueryVector | None) -> list[int]:
    """The key of each candidate's best passage."""
    measured = _MeasuredPassages(candidates, words, vector)
    return list(measured.keys[best_of_each(measured.keys, measured.relevance)].tolist())


def _by_paths(keys: Keys, signs: PathSigns) -> Scores:
    """Each sign is measured against its best, unless even that is faint. So no hint can be worth more
    than its weight, whatever a writer sends."""
    bonus = np.zeros(len(keys))
    if signs.words:
        bm25 = signs.words.bm25_of(keys)
        bonus += _PATH_WEIGHT * bm25 / max(bm25.max(), _TELLING_PATH_BM25)
    if signs.changed_with:
        hinted, counts = map(np.array, zip(*sorted(signs.changed_with.items()), strict=True))
        # The next change to a path often belongs in the same page, under another heading.
        best = best_of_each(hinted, counts)
        for weight, together in (
            (_SECTION_HISTORY_WEIGHT, looked_up(keys, hinted, counts, 0)),
            (_PAGE_HISTORY_WEIGHT, looked_up(keys >> NUMBER_BITS, hinted[best] >> NUMBER_BITS, counts[best], 0)),
        ):
            bonus += weight * np.sqrt(together / max(together.max(), _TELLING_HISTORY))
    return bonus


def _leading(keys: Keys, scores: Scores, is_anchored: Keys) -> Keys:
    """The places of the best passages, with only so many of one memory."""
    order = np.lexsort((keys, -scores, keys >> NUMBER_BITS))
    memories = keys[order] >> NUMBER_BITS
    place_in_memory = np.arange(len(order)) - np.searchsorted(memories, memories)
    kept = order[place_in_memory < _MOST_OF_ONE_MEMORY]
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    return np.union1d(kept[:_JUDGED], kept[np.isin(keys[kept] >> NUMBER_BITS, is_anchored)])


def rank_passages(
    candidates: Sequence[Candidate], words: PassageScores, vector: QueryVector | None, signs: PathSigns, among: int = 0
) -> list[Ranked]:
    """Best first. Hints reorder what matches the task or the paths; only an anchor lets in what does not."""
    if not candidates:
        return []
    measured, anchored = _MeasuredPassages(candidates, words, vector), np.array(list(signs.anchored), np.int64)
    is_anchored = np.isin(measured.keys >> NUMBER_BITS, anchored)
    relevance = measured.relevance + _by_paths(measured.keys, signs)
    standing = hybrid.standing_of(measured.candidates)[measured.memory_of] + _ANCHOR_BONUS * is_anchored
    approved = np.array([candidate.is_approved for candidate in measured.candidates])[measured.memory_of]
    # Approved passages are judged apart as well, so that no number of others can keep them from it.
    places = _leading(measured.keys, relevance + standing, anchored)
    if approved.any() and not approved.all():
        apart = np.flatnonzero(approved)
        places = np.union1d(places, apart[_leading(measured.keys[apart], relevance[apart], anchored)])

    keys, cosine = measured.keys[places], measured.cosine[places]
    match, relevance = words.of(keys), relevance[places]
    standing = standing[places] + _IDENTIFIER_BONUS * match.identifier_share
    strength = strengths(words.query, match, hybrid.nearness(cosine, vector), hybrid.tuning_for(vector))
    passes = hybrid.above_floor(cosine, match, among or words.postings.eligible, vector)
    if signs.words and passes.any():
        passes |= signs.words.bm25_of(keys) >= _TELLING_PATH_BM25
    passes |= is_anchored[places]
    columns = (keys, relevance, standing, strength, approved[places])
    hits = list(map(Ranked, *(column.tolist() for column in columns)))
    order = np.lexsort((keys, -(keys >> NUMBER_BITS), -(relevance + standing)))
    return [hits[at] for at in order[passes[order]].tolist()]


def one_each(ranked: Sequence[Ranked]) -> list[Ranked]:
    """Each memory's best passage, in order."""
    best: dict[int, Ranked] = {}
    for hit in ranked:
        best.setdefault(hit.key >> NUMBER_BITS, hit)
    return list(best.values())


def _score(placed: Placed) -> float:
    """A long section governs more of the code than a short one that matches as well."""
    chars = min(max(placed.section_chars or _NOTE_CHARS, _SECTION_CHARS[0]), _SECTION_CHARS[1])
    bonus = _SIZE_WEIGHT * math.log(chars) + _TITLE_WEIGHT * placed.title_share
    return placed.hit.relevance + placed.hit.standing + bonus


def in_reading_order(passages: Sequence[Placed]) -> dict[Ranked, float]:
    """With their scores. Another section tells the reader more than more of the same one."""
    taken: Counter[object] = Counter()
    scores = {}
    for placed in sorted(passages, key=_score, reverse=True):
        memory = placed.hit.key >> NUMBER_BITS
        repeats = _SAME_SECTION_PENALTY * taken[memory, placed.section] + _SAME_MEMORY_PENALTY * taken[memory]
        scores[placed.hit] = _score(placed) - repeats
        taken.update([memory, (memory, placed.section)])
    return {hit: scores[hit] for hit in hybrid.keeping_approved(sorted(scores, key=lambda hit: -scores[hit]))}


def public_key(*parts: object) -> str:
    """What a caller passes in `seen`. It is short, since every passage carries one."""
    return urlsafe_b64encode(blake2b("\0".join(map(str, parts)).encode(), digest_size=6).digest()).decode()
