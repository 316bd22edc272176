"""How good a match is, on a scale that does not depend on what else was found."""

import re
from dataclasses import dataclass

import numpy as np

from cairn_core.text.analysis import analyze_query
from cairn_search.ranking.bm25 import Match, Query, Scores

STRONG = 1.0

_TELLING_WORDS = 3  # holding all of a shorter query is often chance
_COVERAGE_WORTH = 0.3
_OTHER_SCRIPT = re.compile(r"[^\W\x00-\u02ff\u1e00-\u1eff]")
_STRONG_COVERAGE = 0.6  # where there is no vector
_STRONG_IDENTIFIER_SHARE = 0.5

# What people say to an agent between tasks.
_SMALL_TALK = frozenset(
    term.key
    for token in analyze_query(
        """hi hello hey morning afternoon evening night bye goodbye later today tomorrow day weekend thanks thank thx
        cheers please sorry ok okay yes yeah yep yup nope sure fine good great nice cool perfect awesome excellent
        amazing wow lol haha hmm oops lgtm right correct wrong exactly agree go ahead continue proceed carry keep
        going stop wait hold try retry undo done finish next now let like look sound seem make sense work job well
        much lot really got get see know think mean say tell help need want way one thing stuff something anything
        everything nothing else never mind back still ready already maybe actually first second last sec moment
        joke appreciate understood love welcome"""
    )
    for term in token
)


@dataclass(frozen=True)
class Tuning:
    """Fitted for each model: see docs/search.md."""

    text_weights: tuple[float, float] = (0.45, 0.45)  # among notes of a sentence, and of a paragraph or more
    strong_at: float = 0.45  # of the way from unrelated to identical, with the coverage's worth
    reads_latin_only: bool = False


_TUNINGS = {
    "all-MiniLM-L6-v2": Tuning((0.45, 0.4), reads_latin_only=True),
    "granite-embedding-30m-english": Tuning((0.45, 0.3), 0.42, reads_latin_only=True),
}


def tuning_of(model: str) -> Tuning:
    return _TUNINGS.get(model.rpartition("/")[2], Tuning())


def is_legible(text: str, tuning: Tuning) -> bool:
    """To a model that knows one script, all texts in another look alike."""
    return not tuning.reads_latin_only or 2 * len(_OTHER_SCRIPT.findall(text)) <= sum(map(str.isalpha, text))


def is_small_talk(query: Query) -> bool:
    return all(term.is_stop_word or term.key in _SMALL_TALK for token in query for term in token)


def strengths(query: Query, match: Match, nearness: Scores, tuning: Tuning) -> Scores:
    """STRONG or more for a strong match. `nearness` is NaN where a text has no vector."""
    if is_small_talk(query):
        return np.zeros(len(nearness))
    held = match.coverage * min(len(query) / _TELLING_WORDS, 1)
    by_both = (nearness + _COVERAGE_WORTH * held) / tuning.strong_at
    either = np.where(np.isnan(nearness), held / _STRONG_COVERAGE, by_both)
    return np.maximum(either, match.identifier_share / _STRONG_IDENTIFIER_SHARE)


def verdict(best: float | None) -> str:
    return "none" if best is None else "strong" if best >= STRONG else "weak"
