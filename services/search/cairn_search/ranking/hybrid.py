"""Orders candidates, and keeps weak ones out. docs/search.md gives the reason for each number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cairn_search.ranking.bm25 import Match, Scores, WordScores
from cairn_search.ranking.strength import STRONG, Tuning, strengths, tuning_of

CANDIDATES = 50  # from each of the two lists
RESCORED_CHUNKS = 200
RERANKED = 20
FADING_DAYS = (30, 120)
MOST_CHANCES = 10_000
KEPT_PLACES = (2, 5, 8)

_TEXT_WEIGHT_PER_COVERAGE = 1.2
_NOTE_WORDS = (20, 50)
_CHANCES_PENALTY = 0.3
_MOST_CHUNKS = 8
_RRF_K = 60
_SMALLEST_SAMPLE = 30
_IDENTIFIER_BONUS = 1.0
_APPROVED_BONUS = 0.25
_NEARER_BONUS = 0.08  # for each level
_INACTIVE_PENALTY = 0.5
_FADED_PENALTY = 0.4
_LEXICAL_FLOOR = 0.25
_COVERAGE_WORTH = 1.5  # in floors
_CHANCE_SPREAD = 0.5  # in floors: the deviation of unrelated texts' cosines
_PASSAGE_CHARS = (300, 800)
_RERANKER_WEIGHTS = (0.75, 0.35)
_RERANKER_SPREAD = 3  # of its logits, roughly
_LEADS = 100.0
_PASSAGE_SHARE = 0.5  # of a long memory's score by words
_CROWD = 40
_FIRST_PAGE = 10


class Candidate(NamedTuple):
    key: int
    cosine: float | None  # of its best chunk
    is_approved: bool
    is_active: bool
    depth: int  # of its scope
    chances: int = 1  # how many chunks it has
    chunks: str | None = None  # those of its stored passages, in hexadecimal: 16 bits of number, then a float32 cosine
    idle_days: int = 0  # counted for shared, unapproved ones alone


@dataclass(frozen=True)
class QueryVector:
    model_id: int
    values: NDArray[np.float32]
    floor: float
    background: float
    model: str = ""
    is_legible: bool = True  # if not, a cosine may order hits, but proves no match


class Ranked(NamedTuple):
    key: int
    relevance: float
    standing: float  # what is added whatever measures relevance: identifiers, trust, nearness
    strength: float = 0.0
    is_approved: bool = False


def tuning_for(vector: QueryVector | None) -> Tuning:
    return tuning_of(vector.model if vector else "")


def nearness(cosine: Scores, vector: QueryVector | None) -> Scores:
    """From 0 for an unrelated text to 1, whatever the model. NaN where the model cannot tell."""
    if vector is None or not vector.is_legible:
        return np.full(len(cosine), np.nan)
    return (cosine - vector.background) / (1 - vector.background)


def text_weight(usual: float, coverage: Scores) -> float:
    """Where no text holds much of the query, it is a paraphrase, and a shared word is mostly chance."""
    return min(usual, _TEXT_WEIGHT_PER_COVERAGE * float(coverage.max()))


def standing_of(candidates: Sequence[Candidate]) -> Scores:
    """Small bonuses, which settle near ties."""
    _, _, approved, active, depths, _, _, idle_days = zip(*candidates, strict=True)
    bonus: Scores = _APPROVED_BONUS * np.array(approved) + _NEARER_BONUS * np.minimum(depths, 4)
    bonus -= np.interp(idle_days, FADING_DAYS, (0, _FADED_PENALTY))
    bonus -= _INACTIVE_PENALTY * ~np.array(active)
    return bonus


def standardized(scores: Scores, among: Scores, unrelated: float) -> Scores:
    """Among a few notes, a hair's difference would become a whole deviation; unrelated ones pad them."""
    sample = np.append(among, [unrelated] * max(0, _SMALLEST_SAMPLE - len(among)))
    deviations: Scores = (scores - sample.mean()) / max(float(sample.std()), 1e-6)
    return deviations


def _reciprocal_ranks(scores: Scores, is_listed: NDArray[np.bool_]) -> Scores:
    ranks = 1 + (scores[None, :] > scores[:, None]).sum(axis=1)
    return np.where(is_listed & (ranks <= CANDIDATES), 1 / (_RRF_K + ranks), 0)


def above_floor(cosine: Scores, match: Match, documents: int, vector: QueryVector | None) -> NDArray[np.bool_]:
    """The best of many unrelated notes looks related by chance, so the best hit must clear a higher bar,
    which grows with their number. Once one does, the others need only the model's floor."""
    is_exact = (match.coverage_with_files > 0.999) | (match.identifier_share >= _LEXICAL_FLOOR)
    passes = is_exact | (np.isnan(nearness(cosine, vector)) & (match.coverage >= _LEXICAL_FLOOR))
    if vector is None or not vector.is_legible:
        return passes
    floors = (cosine - vector.background) / max(vector.floor - vector.background, 1e-6)
    floors += _COVERAGE_WORTH * match.coverage
    by_chance = _CHANCE_SPREAD * math.sqrt(2 * math.log(min(max(documents, 8), MOST_CHANCES)))
    if passes.any() or (floors >= by_chance).any():
        passes |= floors >= 1
    return passes


def rank(
    mode: str, candidates: Sequence[Candidate], words: WordScores, vector: QueryVector | None, among: int = 0
) -> list[Ranked]:
    """Best first, without the candidates below the floor. `vector` is None in text mode. `among` is how many
    memories they were chosen from, if not all that the filter lets through."""
    if not candidates:
        return []
    keys, cosines, approved, _, _, chances, *_ = zip(*candidates, strict=True)
    cosine = np.array(cosines, dtype=np.float64)  # None becomes NaN
    is_embedded = ~np.isnan(cosine)
    match = closest = words.of(np.array(keys))
    if in_passage := words.of_best_passages(np.array(keys)):
        # A long memory holds most queries somewhere, so it also matters what one passage of it holds.
        closest = in_passage
        blended = _PASSAGE_SHARE * np.array(closest) + (1 - _PASSAGE_SHARE) * np.array(match)
        match = Match(*blended)._replace(identifier_share=match.identifier_share)
    bm25, share = match.bm25, match.identifier_share
    tuning = tuning_for(vector)

    by_text = standardized(bm25, bm25, 0)
    by_meaning = by_text.copy()  # a note with no vector yet is judged by its words alone
    if vector and is_embedded.any():
        by_meaning[is_embedded] = standardized(cosine[is_embedded], cosine[is_embedded], vector.background)
        by_meaning -= _CHANCES_PENALTY * np.log(np.clip(chances, 1, _MOST_CHUNKS))  # the best of many is partly luck
    if mode == "vector":
        relevance, share = by_meaning, np.zeros(len(keys))
    else:
        weight = text_weight(float(np.interp(words.mean_length, _NOTE_WORDS, tuning.text_weights)), match.coverage)
        relevance = weight * by_text + (1 - weight) * by_meaning
    if mode == "rrf":
        fused = _reciprocal_ranks(bm25, bm25 > 0) + _reciprocal_ranks(np.nan_to_num(cosine, nan=-1), is_embedded)
        relevance = fused * _RRF_K**2 / 5  # a place near the top is then worth a fifth, like a bonus

    standing = _LEADS * (share > 0.999) + _IDENTIFIER_BONUS * share * (mode != "rrf") + standing_of(candidates)
    strength = strengths(words.query, closest, nearness(cosine, vector), tuning)
    passes = above_floor(cosine, match, among or words.postings.eligible, vector)
    order = np.lexsort((-np.array(keys), -(relevance + standing)))  # the newer wins a tie
    hits = list(map(Ranked, keys, relevance.tolist(), standing.tolist(), strength.tolist(), approved))
    return [hits[at] for at in order[passes[order]].tolist()]


def is_crowded(ranked: Sequence[Ranked]) -> bool:
    """Whether unapproved matches fill the candidates so well that a good approved one may lie beyond them."""
    if len(ranked) < _CROWD:
        return False
    rivals = ranked[_FIRST_PAGE].relevance - _APPROVED_BONUS
    return sum(not hit.is_approved and (hit.strength >= STRONG or hit.relevance >= rivals) for hit in ranked) >= _CROWD


def keeping_approved(ranked: Sequence[Ranked]) -> list[Ranked]:
    """However much is written unapproved, the best strong matches that are approved stay on the first page."""
    order = list(ranked)
    approved = (hit for hit in ranked if hit.is_approved and hit.strength >= STRONG)
    for place, hit in zip(KEPT_PLACES, approved, strict=False):
        if (at := order.index(hit)) > place and not all(ahead.is_approved for ahead in order[place:at]):
            order.insert(place, order.pop(at))
    return order


def rerank(ranked: Sequence[Ranked], passages: Sequence[str], scores: Sequence[float]) -> list[Ranked]:
    """Blends the cross-encoder's scores for the leading candidates into their order.

    It was trained on short passages, and is trusted less the longer these are.
    """
    weight = float(np.interp(np.median([len(passage) for passage in passages]), _PASSAGE_CHARS, _RERANKER_WEIGHTS))
    head = [
        hit._replace(relevance=(1 - weight) * hit.relevance + weight * score / _RERANKER_SPREAD)
        for hit, score in zip(ranked, scores, strict=False)
    ]
    return sorted(head, key=lambda hit: -(hit.relevance + hit.standing)) + list(ranked[len(head) :])
