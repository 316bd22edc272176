"""Ends the memories whose records say so, or whose files are gone."""

from collections.abc import Iterator, Sequence

from cairn_cli.importer.sync import ended_by
from cairn_cli.importer.sync.deletions import Tree
from cairn_cli.importer.sync.inventory import Inventory
from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.upload import Writer, change_to
from cairn_cli.output import Json

_MANY = 10


def _is_to_end(item: Item) -> bool:
    record, entry = item.record, item.memory
    if not entry or record.status == "active" or entry["status"] != "active" or item.action == "failed":
        return False
    if item.owns_memory and record.exported_id:  # it may have been restored since
        return False
    return not ended_by.is_kept_by_a_person(entry, record.status_reason)


def ends_most(items: Sequence[Item], inventory: Inventory, tree: Tree) -> tuple[int, int] | None:
    """If most memories would be retired, as with a wrong path or branch, returns how many of how many."""
    ending = sum(item.is_gone and _is_to_end(item) and not ended_by.is_ending(item.memory or {}) for item in items)
    active = [entry for entry in inventory.entries if entry["status"] == "active"]
    if ending > 1 and ending * 2 > len(active):
        return ending, len(active)
    if ending >= _MANY and ending * 2 > (from_paths := sum(bool(tree.origin_of(entry)) for entry in active)):
        return ending, from_paths
    return None


def _successors(item: Item, entry: Json) -> Iterator[tuple[Item, Json]]:
    """Yields the successors to name. A request needs one that stays active, or it would end along with that."""
    is_request = bool(entry.get("approved_revision"))
    for successor in item.chain if is_request else item.chain[:1]:
        memory = successor.memory
        if (
            memory
            and memory["status"] == "active"
            and memory is not entry
            and not (is_request and _is_to_end(successor))
        ):
            yield successor, memory


def end_memories(items: Sequence[Item], writer: Writer) -> None:
    """The oldest of a chain goes first, since a successor must be active when it is named."""
    failed = {item.record.path for item in items if item.action == "failed"}
    plan, to_approve = [], []
    for item in sorted((item for item in items if item.record.status != "active"), key=lambda item: -len(item.chain)):
        record, entry = item.record, item.memory
        if not entry or (item.is_gone and record.path in failed):  # what failed may be its text under a new heading
            continue
        if _is_to_end(item):
            change = change_to(entry, "end", reason=record.status_reason, superseded=record.status == "superseded")
            successor, memory = next(_successors(item, entry), (None, None))
            if successor and memory:
                change["superseded_by"] = memory["id"]
                to_approve += [successor] if entry.get("approved_revision") else []
            # An edit of the successor moved the request to a new review, which has yet to join a batch.
            if not ended_by.is_asked(entry, change) or (successor and successor.action == "updated"):
                plan.append((item, change))
        elif entry["status"] == "active" and ended_by.is_kept_by_a_person(entry, record.status_reason):
            writer.note(item, f"A maintainer chose to keep {entry['id']} in force, so it is not {record.status}.")
    writer.ask_approval(list(dict.fromkeys(to_approve)))  # a batch approves a successor only for itself
    writer.send(plan)
    for item, _ in plan:
        is_request = bool(item.memory and item.memory.get("approved_revision"))
        if item.action == "unchanged":
            item.action = "end_requested" if is_request else "ended" if item.is_gone else "updated"
        if is_request and item.review_url and not item.is_gone:
            writer.note(item, f"It is approved, so a maintainer decides if it is {item.record.status}.")
