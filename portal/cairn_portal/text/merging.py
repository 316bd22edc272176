"""Joins two people's edits of one text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from merge3 import Merge3

from cairn_portal.text.diffs import BoundedMatcher

_MINE, _DIVIDER, _THEIRS = "<<<<<<< yours\n", "======= or\n", ">>>>>>> theirs\n"
_ITEM = re.compile(r"\s*(?:[-*+|]|\d+[.)])\s")  # of a list or a table


@dataclass(frozen=True)
class Merged:
    text: str
    clashes: int


class _Edit(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]


def _lines(text: str) -> list[str]:
    """Gives the last line a line end too, so that adding text after it does not count as changing it."""
    return [f"{line}\n" for line in text.split("\n")]


def _edits(base: list[str], new: list[str]) -> list[_Edit]:
    edits = []
    for change, start, end, new_start, new_end in BoundedMatcher(base, new, skips_common=True).get_opcodes():
        lines = tuple(new[new_start:new_end])
        if change == "replace" and len(lines) == end - start:
            edits += [_Edit(at, at + 1, (line,)) for at, line in enumerate(lines, start)]
        elif change != "equal":
            edits.append(_Edit(start, end, lines))
    return edits


def _clash(first: _Edit, second: _Edit) -> bool:
    if first.start == second.end:  # both add at one place
        return not all(_ITEM.match(edit.lines[0]) for edit in (first, second)) or first.lines[0] in second.lines
    return second.start < first.end or (first.end == second.start and first.lines[-1:] == second.lines[:1] != ())


def _side_by_side(base: list[str], mine: list[str], theirs: list[str]) -> list[str] | None:
    """Both changes, where they only touch. Merge3 wants an unchanged line between them."""
    edits = sorted(dict.fromkeys(_edits(base, theirs) + _edits(base, mine)), key=lambda edit: (edit.start, edit.end))
    if any(_clash(*pair) for pair in pairwise(edits)):
        return None
    lines, done = list[str](), 0
    for edit in edits:
        lines += [*base[done : edit.start], *edit.lines]
        done = edit.end
    return lines + base[done:]


def merged_items(base: Sequence[str], mine: Sequence[str], theirs: Sequence[str]) -> list[str]:
    """All that either added, without what either removed."""
    removed = set(base) - (set(mine) & set(theirs))
    return [item for item in dict.fromkeys([*theirs, *mine]) if item not in removed]


def merged(base: str, mine: str, theirs: str) -> Merged:
    """Where both changed the same lines, both versions are kept, between marks."""
    matcher: Any = _matcher
    lines: list[str] = []
    clashes = 0
    for group in Merge3(_lines(base), _lines(mine), _lines(theirs), sequence_matcher=matcher).merge_groups():
        if group[0] != "conflict":
            lines += group[1]
        elif (both := _side_by_side(*map(list, group[1:]))) is not None:
            lines += both
        else:
            lines += [_MINE, *group[2], _DIVIDER, *group[3], _THEIRS]
            clashes += 1
    return Merged("".join(lines).removesuffix("\n"), clashes)


def _matcher(_junk: None, old: list[str], new: list[str]) -> BoundedMatcher:
    return BoundedMatcher(old, new, skips_common=True)


def has_marks(text: str) -> bool:
    return any(mark.strip() in text for mark in (_MINE, _DIVIDER, _THEIRS))
