"""How much of a ranking an agent is sent without asking. docs/search.md gives the reasons for the numbers."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from cairn_search.ranking.strength import STRONG

# The best of a long text's many passages looks related by chance more often than a note does.
_STRONG_PASSAGE = 1.05
_LEAST_EVIDENCE = 0.8
_HISTORY_WORTH = 0.4
_NAME_WORTH = 0.2

_MOST_FOR_TASK = 3
_MOST_WITH_PATHS = 6
_WIDEST_GAP = 3.5  # in the reading order's scores
_DECISIVE = 1.8  # such a match answers the question, and only its equals are worth reading beside it
_SHARE_OF_DECISIVE = 0.95
_SHARE_OF_BEST = 0.75

# Any repository has these, so their history does not show that the docs are about this one.
_IS_COMMON_FILE = re.compile(r"\..*|[^/]*(?:file|\.(?:cfg|gradle|ini|json|lock|mod|sum|toml|txt|xml|ya?ml))").fullmatch


class Judged(NamedTuple):
    section: Hashable  # the same for the passages of one section
    score: float
    strength: float  # of the task alone
    is_part: bool  # of a longer memory
    has_history: bool  # its page changed together with one of the paths
    is_named: bool  # it holds a rare word of the paths
    title_share: float  # that the paths spell

    @property
    def evidence(self) -> float:
        return self.strength + _HISTORY_WORTH * self.has_history + _NAME_WORTH * (self.is_named + self.title_share)


def tell_of_this_repository(hinted_paths: Iterable[str]) -> bool:
    return not all(map(_IS_COMMON_FILE, hinted_paths))


def worth_sending(ordered: Sequence[Judged], has_paths: bool) -> list[int]:
    """Their places. What the agent already holds is judged too, so that asking again does not bring the next best."""
    if not any(each.evidence >= (_STRONG_PASSAGE if each.is_part else STRONG) for each in ordered):
        return []
    places = [at for at, each in enumerate(ordered) if each.evidence >= _LEAST_EVIDENCE]
    places = [at for at in places if ordered[at].score >= ordered[places[0]].score - _WIDEST_GAP]
    if has_paths:
        first_of_section = {ordered[at].section: at for at in reversed(places)}
        return sorted(first_of_section.values())[:_MOST_WITH_PATHS]
    best = max(ordered[at].strength for at in places[:_MOST_FOR_TASK])
    least = best * (_SHARE_OF_DECISIVE if best >= _DECISIVE else _SHARE_OF_BEST)
    return [at for at in places[:_MOST_FOR_TASK] if ordered[at].strength >= least]
