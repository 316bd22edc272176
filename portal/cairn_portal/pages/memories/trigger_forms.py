"""Triggers in the editor. Each has a row of controls, and all rows are packed into the field `triggers`."""

import json
from collections.abc import Iterable, Mapping
from itertools import count, takewhile
from typing import Any

from cairn_portal.forms import Fields

Row = dict[str, str]

_LISTS = ("paths", "examples", "counterexamples")  # one item a line
_PARTS = ("on", "action", "pattern", *_LISTS)
# An example may be a script of several lines, and a browser would change its line ends.
_TO_SIGNS = str.maketrans("\n\r", "↵␍")
_FROM_SIGNS = str.maketrans("↵␍", "\n\r")


def rows_of(text: str) -> list[Row]:
    rows: list[Row] = json.loads(text or "[]")
    return rows


def _text_of(rows: list[Row]) -> str:
    return json.dumps(rows) if rows else ""


def _row(trigger: Mapping[str, Any]) -> Row:
    lines = {name: trigger.get(name, []) if name in _LISTS else [trigger[name]] for name in _PARTS}
    return {name: "\n".join(line.translate(_TO_SIGNS) for line in part) for name, part in lines.items()}


def packed(triggers: Iterable[Mapping[str, Any]]) -> str:
    return _text_of(list(map(_row, triggers)))


def _trigger(row: Row) -> dict[str, Any]:
    lists = {name: [line.translate(_FROM_SIGNS) for line in row[name].split("\n") if line] for name in _LISTS}
    return row | lists | {"pattern": row["pattern"].translate(_FROM_SIGNS)}


def unpacked(text: str) -> list[dict[str, Any]]:
    return list(map(_trigger, rows_of(text)))


def with_triggers(posted: Fields) -> Fields:
    """Packs the form's rows into `triggers`. A form without rows leaves the memory's triggers as they are."""
    form = Fields(posted)
    form.pop("triggers", None)
    if numbers := list(takewhile(lambda number: f"trigger.{number}.on" in posted, count(1))):
        kept = [number for number in numbers if not posted[f"trigger.{number}.remove"]]
        rows = [{name: posted[f"trigger.{number}.{name}"] for name in _PARTS} for number in kept]
        form["triggers"] = _text_of([row for row in rows if any(row[name].strip() for name in ("pattern", *_LISTS))])
    return Fields((name, text) for name, text in form.items() if not name.startswith("trigger."))


def merged(base: str, mine: str, theirs: str) -> tuple[str, bool]:
    """Both people's changes, and whether they changed one trigger in different ways, in which case both stay."""
    before, my_rows, their_rows = rows_of(base), rows_of(mine), rows_of(theirs)
    kept = [row for row in their_rows if row in my_rows or row not in before]
    added = [row for row in my_rows if row not in before and row not in kept]
    is_clash = bool(added) and any(row not in my_rows and row not in their_rows for row in before)
    return _text_of(kept + added), is_clash
