"""Records each memory's position and address for the portal's library. These are not content, and need no approval."""

from collections.abc import Iterable

from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.upload import Plan, change_to


def plan(items: Iterable[Item]) -> Plan:
    changes: Plan = []
    for item in items:
        record, entry = item.record, item.memory
        is_own = (item.owns_memory or item.action == "created") and item.action != "failed"
        if not (entry and is_own) or item.is_gone or record.exported_id:
            continue
        if (record.position, record.address) != (entry.get("position", 0), entry.get("address", "")):
            changes.append((item, change_to(entry, "place", position=record.position, address=record.address)))
    return changes
