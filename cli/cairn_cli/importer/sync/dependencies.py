"""An exported task names others by id. Its copy must depend on their copies."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from cairn_cli.importer.record import Record
from cairn_cli.importer.sync.item import Item


def repoint(records: Iterable[Record], copies: Mapping[str, str]) -> None:
    for record in records:
        if any(copies.get(need, need) != need for need in record.spec.get("depends_on", ())):
            record.spec["depends_on"] = sorted(copies.get(need, need) for need in record.spec["depends_on"])


def in_turns(items: Sequence[Item]) -> Iterator[list[Item]]:
    """Yields items in groups, each task after those that it depends on.

    The caller must store one group before it asks for the next.
    """
    by_id = {item.record.exported_id: item for item in items if item.record.exported_id}
    needs = {item: [by_id[n] for n in item.record.spec.get("depends_on", ()) if n in by_id] for item in items}
    order, left, copies = TopologicalSorter(needs), {item: place for place, item in enumerate(items)}, dict[str, str]()
    with suppress(CycleError):  # those come last, for the server to refuse
        order.prepare()
    while left:
        turn = sorted(ready := order.get_ready(), key=left.__getitem__) or list(left)
        repoint((item.record for item in turn), copies)
        yield turn
        order.done(*ready)
        for item in turn:
            del left[item]
            if item.memory:
                copies[item.record.exported_id] = item.memory["id"]
