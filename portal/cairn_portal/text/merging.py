"""Joins two people's edits of one text."""

from dataclasses import dataclass
from typing import Any

from merge3 import Merge3

from cairn_portal.text.diffs import BoundedMatcher

_MINE, _DIVIDER, _THEIRS = "<<<<<<< yours\n", "======= or\n", ">>>>>>> theirs\n"


@dataclass(frozen=True)
class Merged:
    text: str
    clashes: int


def _lines(text: str) -> list[str]:
    """The last gets an end too, so that adding after it does not count as changing it."""
    return [f"{line}\n" for line in text.split("\n")]


def merged(base: str, mine: str, theirs: str) -> Merged:
    """Where both changed the same lines, both versions are kept, between marks."""
    matcher: Any = _matcher
    lines: list[str] = []
    clashes = 0
    for group in Merge3(_lines(base), _lines(mine), _lines(theirs), sequence_matcher=matcher).merge_groups():
        if group[0] == "conflict":
            lines += [_MINE, *group[2], _DIVIDER, *group[3], _THEIRS]
            clashes += 1
        else:
            lines += group[1]
    return Merged("".join(lines).removesuffix("\n"), clashes)


def _matcher(_junk: None, old: list[str], new: list[str]) -> BoundedMatcher:
    return BoundedMatcher(old, new, skips_common=True)


def has_marks(text: str) -> bool:
    return not {_MINE, _THEIRS}.isdisjoint(_lines(text))
