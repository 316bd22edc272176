"""Gives each superseded record its successor, whichever of the two says so."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from cairn_cli.importer.decisions.links import Links
from cairn_cli.importer.record import Record
from cairn_cli.importer.sync.item import Item
from cairn_cli.output import Json


def link(items: list[Item], twins: Mapping[Record, Item], imported_before: Callable[[Path], Json | None]) -> None:
    """Adds an item for each record of an earlier run that one of these supersedes."""
    exported = {record.exported_id: item for record, item in twins.items() if record.exported_id}
    for item in items:
        item.successor = exported.get(item.record.exported_successor)
    if not (linking := [item for item in items if item.record.supersedes or item.record.superseded_by]):
        return
    by_path = {record.path: item for record, item in twins.items() if not record.part}
    links, listed = Links(record for record in twins if record.kind == "decision"), set(items)

    def meant_by(item: Item, phrases: list[str]) -> Iterator[Item]:
        for path in (path for words in phrases for path in links.meant_by(words, item.record.path)):
            if path not in by_path and (memory := imported_before(path)):
                by_path[path] = Item(Record(path, memory["title"], "", "decision", source=memory["source"]), memory)
            if path in by_path:
                yield by_path[path]

    for item in linking:
        item.successor = next(meant_by(item, item.record.superseded_by), None)
    for item in linking:
        for old in meant_by(item, item.record.supersedes):
            if item.successor is not old:
                old.record.status, old.successor = "superseded", old.successor or item
                if old not in listed:
                    listed.add(old)
                    items.append(old)
