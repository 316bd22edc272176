"""The copy of a finished task is finished too, or an agent would do the work again."""

from collections.abc import Iterable

from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.upload import Writer
from cairn_core.errors import Forbidden, NotFound
from cairn_core.kinds.tasks import OUTCOMES


def carry_over(items: Iterable[Item], writer: Writer) -> None:
    """For every copy, new or not, so that a second run completes an import that was cut short."""
    for item in () if writer.dry_run else items:
        state, copy = item.record.exported_task_state, item.memory
        if state in OUTCOMES and copy and item.action != "failed" and copy["id"] != item.record.exported_id:
            try:
                writer.server.call("task_import_outcome", id=copy["id"], state=state)
            except (Forbidden, NotFound) as refusal:
                writer.note(item, f"It could not be marked {state}. {refusal.message}")
