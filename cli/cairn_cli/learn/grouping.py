"""Clusters texts by their words and meaning (average linkage), in time that grows in step with their number.

It is plain Python, since the light client has no numpy. Comparing all pairs would take hours, so only a text's likely
neighbours are compared. The mean similarity of two groups is still exact: it is the dot product of their sums.
"""

import heapq
import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import add, sub

Vector = Sequence[float]  # empty where there is no model

_UNSEEN_TEXTS = 20  # so that a word is not worthless for being in each of a few texts
_BY_WORDS, _AMONG_TEXTS_OF_A_WORD = 12, 60
_BY_MEANING, _AMONG_TEXTS = 6, 600
_SLACK = 0.01  # of the order of joins. It bounds how often a pair is weighed again


@dataclass(slots=True)
class Point:
    """One text, or the sum of several."""

    words: dict[str, float]
    meaning: tuple[float, ...]
    meaning_squared: float
    size: int = 1

    def absorb(self, other: "Point") -> None:
        for word, weight in other.words.items():
            self.words[word] = self.words.get(word, 0) + weight
        self.meaning = tuple(map(add, self.meaning, other.meaning))
        self.meaning_squared = math.hypot(*self.meaning) ** 2
        self.size += other.size

    def product(self, other: "Point") -> float:
        few, many = (self.words, other.words) if len(self.words) < len(other.words) else (other.words, self.words)
        by_words = sum([weight * many[word] for word, weight in few.items() if word in many])
        # Python 3.11 has no dot product, but it has the distance, which on tuples is eight times faster than a loop.
        by_meaning = (self.meaning_squared + other.meaning_squared - math.dist(self.meaning, other.meaning) ** 2) / 2
        return by_words + by_meaning

    def likeness(self, other: "Point") -> float:
        return self.product(other) / (self.size * other.size)


def total(points: Iterable[Point]) -> Point:
    first, *others = points
    whole = Point(dict(first.words), first.meaning, first.meaning_squared, first.size)
    for other in others:
        whole.absorb(other)
    return whole


def mean(vectors: Sequence[Vector], usual: Vector = (), weight_of_usual: int = 0) -> Vector:
    """Averages vectors. A few texts would average to their own subject, so the result is pulled towards `usual`."""
    vectors = [*vectors, *[usual] * weight_of_usual]
    return [sum(column) / len(vectors) for column in zip(*vectors, strict=True)]


def _scaled(values: list[float], length_squared: float) -> list[float]:
    factor = math.sqrt(length_squared) / (math.hypot(*values) or 1)
    return [value * factor for value in values]


class Space:
    """Turns texts into points. Rare words weigh more, and the mean vector is subtracted from each meaning."""

    def __init__(self, texts: Sequence[Mapping[str, float]], centre: Vector, share_of_words: float) -> None:
        self._texts_with = Counter(word for words in texts for word in words)
        self._texts, self._centre = len(texts) + _UNSEEN_TEXTS, centre
        self._share_of_words = share_of_words if centre else 1

    def point(self, words: Mapping[str, float], vector: Vector) -> Point:
        weights = {word: n * math.log(self._texts / (self._texts_with[word] + 1)) for word, n in words.items()}
        scaled = _scaled(list(weights.values()), self._share_of_words)
        meaning = tuple(_scaled(list(map(sub, vector, self._centre)), 1 - self._share_of_words))
        return Point(dict(zip(weights, scaled, strict=True)), meaning, math.hypot(*meaning) ** 2)


def _likely_pairs(points: Sequence[Point]) -> Iterator[tuple[int, int]]:
    """Pairs each text with a few earlier ones that share its rare words, or most of its vector's signs."""
    with_word: dict[str, deque[tuple[int, float]]] = defaultdict(lambda: deque(maxlen=_AMONG_TEXTS_OF_A_WORD))
    recent: deque[int] = deque(maxlen=_AMONG_TEXTS)
    for at, point in enumerate(points):
        shared: dict[int, float] = defaultdict(float)
        for word, weight in point.words.items():
            for other, its_weight in with_word[word]:
                shared[other] += weight * its_weight
            with_word[word].append((at, weight))
        signs = int.from_bytes(bytes(value > 0 for value in point.meaning))
        differences = [((signs ^ its_signs).bit_count(), at - back) for back, its_signs in enumerate(recent, 1)]
        recent.appendleft(signs)
        near = {other for _, other in heapq.nsmallest(_BY_MEANING, differences)}
        yield from ((other, at) for other in near.union(heapq.nlargest(_BY_WORDS, shared, key=shared.__getitem__)))


def groups(points: Sequence[Point], least_likeness: float) -> list[list[int]]:
    """Returns the indexes of the points in each group of two or more."""
    pairs = [
        (-alike, a, b) for a, b in _likely_pairs(points) if (alike := points[a].likeness(points[b])) >= least_likeness
    ]
    heapq.heapify(pairs)
    group_of, members = list(range(len(points))), {at: [at] for at in range(len(points))}
    sums = dict(enumerate(points))
    weighed: dict[tuple[int, ...], float] = {}
    while pairs:
        before, one, other = heapq.heappop(pairs)
        small, large = sorted((group_of[one], group_of[other]), key=lambda group: (sums[group].size, group))
        state = (small, sums[small].size, large, sums[large].size)
        if small == large or weighed.get(state, -before) != -before:  # or another pair stands for these two groups
            continue
        if (alike := sums[small].likeness(sums[large])) < max(-before - _SLACK, least_likeness):
            weighed[state] = alike
            if alike >= least_likeness:
                heapq.heappush(pairs, (-alike, one, other))
            continue
        if sums[large].size == 1:
            sums[large] = total([sums[large]])  # a copy, since the caller keeps its points
        sums[large].absorb(sums.pop(small))
        for at in members[small]:
            group_of[at] = large
        members[large] += members.pop(small)
    return [sorted(group) for group in members.values() if len(group) > 1]
