"""The links between files that their memories lack as yet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from cairn_cli.importer.record import Record
from cairn_cli.importer.references import References, Target, links_in
from cairn_cli.importer.sources import Sources
from cairn_cli.importer.sync.inventory import Inventory
from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.matching import is_known_import
from cairn_cli.importer.sync.upload import Plan, change_to

_MAX_REFERENCES = 100  # of one revision, as the server has it


def targets(items: Mapping[Record, Item], inventory: Inventory, places: Sources) -> Iterator[Target]:
    """This run's memories, then those of earlier imports from the same repository."""
    found = set()
    for record, item in items.items():
        if item.memory and not record.exported_id:
            found.add(item.memory["id"])
            yield Target(item.memory["id"], record.path.as_posix(), record.part, record.kind, record.body)
    for entry in inventory.entries:
        is_other = entry["id"] not in found and entry["status"] == "active" and is_known_import(entry)
        if is_other and (path := places.path_of(entry["source"])):
            yield Target(entry["id"], path.as_posix(), entry["source"].partition("#")[2], entry["kind"])


def plan(items: Sequence[Item], known_targets: Iterable[Target], repository: str) -> Plan:
    linking = [
        (i, i.memory, links) for i in items if i.memory and i.is_its_files and (links := links_in(i.record.body))
    ]
    references, changes = References(known_targets if linking else (), repository), []
    for item, entry, links in linking:
        known = set(entry.get("refers_to", ()))
        meant = references.meant_by(links, item.record.path.as_posix())
        new = [other for other in meant if other not in known and other != entry["id"]]
        if new := new[: max(_MAX_REFERENCES - len(known), 0)]:
            changes.append((item, change_to(entry, "refer", refers_to=new)))
    return changes
