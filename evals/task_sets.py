"""A repository's docs at one commit, and later changes with the sections that each had to edit.

A folder has `corpus.jsonl` (`_id`, the file's path, with `title` and `text`), `tasks.jsonl` (`text`, `paths`, and
`relevant` as a list of `doc` and `heading`) and optionally `history.jsonl` (`paths`, and `sections` as `relevant`).
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cairn_core.text.sections import SEPARATOR, Section, sections
from evals.beir import read_lines


class Place(NamedTuple):
    doc: str
    heading: str

    @classmethod
    def of(cls, doc: str, section: str) -> "Place":
        return cls(doc, section.rpartition(SEPARATOR)[2])


class Change(NamedTuple):
    text: str
    paths: list[str]
    places: frozenset[Place]


@dataclass(frozen=True)
class Page:
    path: str
    title: str
    text: str

    @cached_property
    def sections(self) -> list[Section]:
        return sections(self.text)

    def place_at(self, offset: int) -> Place:
        at = bisect_right(self.sections, offset, key=lambda section: section.start) - 1
        return Place.of(self.path, self.sections[at].name)


@dataclass(frozen=True)
class TaskSet:
    name: str
    pages: list[Page]
    tasks: list[Change]
    history: list[Change]


def _change(row: Any, field: str) -> Change:
    places = frozenset(Place(each["doc"], " ".join(each["heading"].split())) for each in row[field])
    return Change(row.get("text", ""), row["paths"], places)


def read_task_set(folder: Path) -> TaskSet:
    history = folder / "history.jsonl"
    return TaskSet(
        folder.resolve().name,
        [Page(row["_id"], row.get("title") or "", row["text"]) for row in read_lines(folder / "corpus.jsonl")],
        [_change(row, "relevant") for row in read_lines(folder / "tasks.jsonl")],
        [_change(row, "sections") for row in read_lines(history)] if history.exists() else [],
    )


def find_task_sets(folder: Path) -> list[Path]:
    """The folder itself, or those up to two levels below it."""
    return sorted(found.parent for depth in range(3) for found in folder.glob("*/" * depth + "tasks.jsonl"))
