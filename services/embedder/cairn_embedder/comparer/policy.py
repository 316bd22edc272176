"""Which sentences of two notes the inference model reads, and when its answer makes a suspicion."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from cairn_core.text.analysis import analyze_query
from cairn_core.text.sections import Layout
from cairn_core.text.titles import own_title

NEIGHBOURS = 3

_WHOLE_CHARS = 280  # two such notes fit in the model together
_TITLE_CHARS = 60
_REPEATED_SHARE = 0.2  # of the new note: one sentence in common does not make a document a repeat
_MOST_SENTENCES = 200
_FEWEST_TERMS = 4
_PAIRS = 2
# Closeness is a cosine, rescaled so that unrelated texts have 0 whatever the embedding model.
_LEAST_CLOSENESS = 0.4
_BEHIND_THE_NEAREST = 0.15
_COPY_OVERLAP = 0.85
# The model calls many unrelated sentences contradictions, so closeness counts too: its weight, and the bar.
_BARS = {"contradicts": (12.0, 11.2), "duplicates": (8.0, 2.2)}

# What a record weighed or left behind is not what it holds.
_NOT_HELD = re.compile(
    r"\b(context|background|problem|motivation|drivers|options?|alternatives?|considered|pros and cons|rejected"
    r"|status|history|consequences|references|links|see also|more information|questions)\b",
    re.IGNORECASE,
)
_PROSE = re.compile(r"[ \t]*(?:(?P<item>[-*+•]|\d{1,9}[.)])[ \t]+)?(?=[\w`*\"'(\[])(?!\.\. )")
_LONG_URL = re.compile(r"https?://\S{40,}")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z\s])")


@dataclass(frozen=True)
class Sentence:
    start: int  # in the body, in characters
    end: int
    text: str  # as the model reads it
    terms: frozenset[int]


@dataclass(frozen=True)
class Reading:
    """What a note asserts."""

    whole: Sentence
    sentences: list[Sentence]

    @property
    def is_one_statement(self) -> bool:
        return self.sentences == [self.whole]


@dataclass(frozen=True)
class Pair:
    new: Sentence
    old: Sentence
    closeness: float


@dataclass(frozen=True)
class Suspicion:
    type: str
    score: float  # a half at the bar, and up to 1
    new: Sentence
    old: Sentence


def closeness_of(cosine: float, background: float) -> float:
    return (cosine - background) / (1 - background)


def least_closeness(nearest: float) -> float:
    return max(_LEAST_CLOSENESS, nearest - _BEHIND_THE_NEAREST)


def _terms(text: str) -> frozenset[int]:
    return frozenset(token[0].key for token in analyze_query(text))


def _overlap(one: Sentence, other: Sentence) -> float:
    return len(one.terms & other.terms) / math.sqrt(len(one.terms) * len(other.terms) or 1)


def _is_latin(text: str) -> bool:
    return len(text.encode("ascii", "ignore")) > 0.8 * len(text)


def _paragraphs(body: str) -> Iterator[tuple[int, int]]:
    """And list items, of the sections that hold something, without code and tables."""
    layout = Layout(body)
    sections, start, end = iter(layout.sections), 0, 0
    section = next(sections)
    for line in layout.lines:
        while line.start >= section.end and (following := next(sections, None)):
            section = following
        prose = None if line.fence or line.start < section.text_start else _PROSE.match(line.text)
        if not prose or "```" in line.text or _NOT_HELD.search(" ".join(section.trail[-2:])):
            prose = None
        if end and (not prose or prose["item"]):
            yield start, end
            end = 0
        if prose:
            start, end = start if end else line.start + prose.end(), line.start + len(line.text)
    if end:
        yield start, end


def _spans(body: str) -> Iterator[tuple[int, int]]:
    for start, end in _paragraphs(body):
        for gap in _SENTENCE_END.finditer(body, start, end):
            yield start, gap.start()
            start = gap.end()
        yield start, end


def read(title: str, body: str) -> Reading:
    title = own_title(title, body)[:_TITLE_CHARS]

    def sentence(start: int, end: int, lead: str = "") -> Sentence:
        text = " ".join(_LONG_URL.sub("", body[start:end]).split())
        return Sentence(start, end, f"{lead}: {text}" if lead else text, _terms(text))

    whole = sentence(0, len(body), title)
    if len(body) <= _WHOLE_CHARS:
        return Reading(whole, [whole] * _is_latin(body))
    spans = ((start, end) for start, end in _spans(body) if end - start <= _WHOLE_CHARS and body[end - 1] not in "?:")
    found = [sentence(*span) for span in islice(spans, _MOST_SENTENCES)]
    sentences = [each for each in found if len(each.terms) >= _FEWEST_TERMS and _is_latin(each.text)]
    return Reading(whole, sentences)


def closest_pairs(new: Reading, old: Reading, closeness: float, *, is_estimate: bool = False) -> list[Pair]:
    """The notes' closeness says little of two sentences within them, so those must share words too."""
    if new.is_one_statement and old.is_one_statement and not is_estimate:
        return [Pair(new.whole, old.whole, closeness)]
    shared = {each.text for each in new.sentences} & {each.text for each in old.sentences}
    ones, others = ([each for each in note.sentences if each.text not in shared] for note in (new, old))
    best = [(one, max(others, key=lambda other: _overlap(one, other))) for one in ones if others]
    best.sort(key=lambda pair: _overlap(*pair), reverse=True)
    pairs = [Pair(one, other, min(closeness, 0.25 + 0.6 * _overlap(one, other))) for one, other in best[:_PAIRS]]
    return [pair for pair in pairs if pair.closeness >= _LEAST_CLOSENESS]


def judge(new: Reading, old: Reading, odds: Sequence[tuple[Pair, tuple[float, float]]]) -> Suspicion | None:
    """Takes each pair with the model's odds of a contradiction and of an entailment. A contradiction comes first."""
    for place, (kind, (weight, bar)) in enumerate(_BARS.items()):
        fewest_chars = _REPEATED_SHARE * new.whole.end if kind == "duplicates" else 0
        large = [(pair, both) for pair, both in odds if pair.new.end - pair.new.start >= fewest_chars]
        margins = [(both[place] + weight * pair.closeness - bar, pair) for pair, both in large]
        if margins and (best := max(margins, key=lambda each: each[0]))[0] > 0:
            return Suspicion(kind, 1 / (1 + math.exp(-best[0] / 2)), best[1].new, best[1].old)
    if not new.is_one_statement and (overlap := _overlap(new.whole, old.whole)) >= _COPY_OVERLAP:
        return Suspicion("duplicates", overlap, new.whole, old.whole)
    return None
