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
# The model calls many unrelated sentences contradictions, so closeness counts too. These are in log odds.
_CLOSENESS_WEIGHT = 8.0
_DUPLICATE_BAR = 0.8
_CONTRADICTION_BAR = 7.6
# It also takes "the web role's timeout is 5 s" and "the reporting role's is 10 min" for a contradiction. The later
# note usually names what sets it apart, so its subject counts for more.
_OTHER_NEW_SUBJECT = 6.0
_OTHER_OLD_SUBJECT = 1.0
# The more pairs of sentences there are to choose from, the likelier that one clashes by chance.
_FEW_CHOICES = 8
_CHOICE_WEIGHT = 0.7

# What a record weighed or left behind is not what it holds.
_NOT_HELD = re.compile(
    r"\b(context|background|problem|motivation|drivers|options?|alternatives?|considered|pros and cons|rejected"
    r"|status|history|consequences|references|links|see also|more information|questions)\b",
    re.IGNORECASE,
)
_POINTER = re.compile(
    r"^\W*(please )?(see|refer to)\b|\b((more|further) (info|details)|for details|please (see|refer))",
    re.IGNORECASE,
)
# Two examples that differ in a name do not disagree. A sentence that only gives one in passing still asserts.
_EXAMPLE = re.compile(
    r"^\W*(for (example|instance)|e\.g\.|as an example|example:)|\b(this|that|following|above|next|an) example\b"
    r"|\bexample (above|below)\b|\bthis is an? \w+ example\b",
    re.IGNORECASE,
)
_MOVED = re.compile(r"\bthis (page|doc\w*|file|section|guide) (has|was|is) (been |now )?moved\b", re.IGNORECASE)
_NUMBER = re.compile(r"\d+")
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
    title_terms: frozenset[int]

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


def _asserts_something(sentence: Sentence) -> bool:
    is_aside = _POINTER.search(sentence.text) or _EXAMPLE.search(sentence.text)
    return len(sentence.terms) >= _FEWEST_TERMS and _is_latin(sentence.text) and not is_aside


def read(title: str, body: str) -> Reading:
    title = own_title(title, body)[:_TITLE_CHARS]

    def sentence(start: int, end: int, lead: str = "") -> Sentence:
        text = " ".join(_LONG_URL.sub("", body[start:end]).split())
        return Sentence(start, end, f"{lead}: {text}" if lead else text, _terms(text))

    whole = sentence(0, len(body), title)
    if len(body) <= _WHOLE_CHARS:
        return Reading(whole, [whole] * (_is_latin(body) and not _MOVED.search(body)), _terms(title))
    spans = ((start, end) for start, end in _spans(body) if end - start <= _WHOLE_CHARS and body[end - 1] not in "?:")
    found = [sentence(*span) for span in islice(spans, _MOST_SENTENCES)]
    return Reading(whole, list(filter(_asserts_something, found)), _terms(title))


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


def _has_other_subject(sentence: Sentence, note: Reading, other: Reading) -> bool:
    """Whether it shares a word with its title that the other note never uses."""
    return bool((sentence.terms & note.title_terms) - other.whole.terms - other.title_terms)


def _are_siblings(one: Reading, other: Reading) -> bool:
    """Pages from one template, such as a guide for each provider: each title names what the other page never does."""
    return all(a.title_terms - b.title_terms - b.whole.terms for a, b in ((one, other), (other, one)))


def _swaps_titles(pair: Pair, new: Reading, old: Reading) -> bool:
    """Whether two sentences differ where their titles do. Long pages mention each other's subjects in passing."""
    said = [{part.key for token in analyze_query(each.text) for part in token} for each in (pair.new, pair.old)]
    ones, others = said[0] - said[1], said[1] - said[0]  # with the parts of names such as `AcmeProvider`
    return bool(ones & (new.title_terms - old.title_terms) and others & (old.title_terms - new.title_terms))


def _changes_a_number(pair: Pair) -> bool:
    """The model is weak at numbers, and can take "30 minutes" for a repeat of "8 hours"."""
    ones, others = (set(_NUMBER.findall(each.text)) for each in (pair.new, pair.old))
    return bool(ones - others and others - ones)


def _contradiction_bar(pair: Pair, new: Reading, old: Reading) -> float:
    are_pages = min(len(new.sentences), len(old.sentences)) > _FEW_CHOICES
    return (
        _CONTRADICTION_BAR
        + _OTHER_NEW_SUBJECT * (_has_other_subject(pair.new, new, old) or (are_pages and _swaps_titles(pair, new, old)))
        + _OTHER_OLD_SUBJECT * _has_other_subject(pair.old, old, new)
    )


def bars(pair: Pair, new: Reading, old: Reading) -> tuple[float, float]:
    """The log odds of a contradiction, and of an entailment, above which the pair makes a suspicion."""
    chance = _CHOICE_WEIGHT * math.log(max(len(new.sentences) * len(old.sentences) / _FEW_CHOICES, 1))
    nearness = _CLOSENESS_WEIGHT * pair.closeness - chance
    may_repeat = pair.new.end - pair.new.start >= _REPEATED_SHARE * new.whole.end and not _changes_a_number(pair)
    return _contradiction_bar(pair, new, old) - nearness, _DUPLICATE_BAR - nearness if may_repeat else math.inf


def judge(new: Reading, old: Reading, odds: Sequence[tuple[Pair, tuple[float, float]]]) -> Suspicion | None:
    """Takes each pair with the model's log odds of a contradiction and of an entailment."""
    margins = [
        (value - bar, kind, pair)
        for pair, values in odds
        for kind, value, bar in zip(("contradicts", "duplicates"), values, bars(pair, new, old), strict=True)
    ]
    if passed := [each for each in margins if each[0] > 0]:
        margin, kind, pair = max(passed, key=lambda each: each[0])
        return Suspicion(kind, 1 / (1 + math.exp(-margin / 2)), pair.new, pair.old)
    overlap = _overlap(new.whole, old.whole)
    if overlap >= _COPY_OVERLAP and not new.is_one_statement and not _are_siblings(new, old):
        return Suspicion("duplicates", overlap, new.whole, old.whole)
    return None
