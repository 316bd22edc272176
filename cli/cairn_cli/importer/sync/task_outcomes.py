"""Gives the copy of an exported task its notes and its outcome. Otherwise an agent would do the work again."""

from collections.abc import Iterable

from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.upload import Writer
from cairn_core.errors import Forbidden, InvalidArgument, InvalidState, NotFound, SecretDetected
from cairn_core.kinds.tasks import OUTCOMES


def carry_over(items: Iterable[Item], writer: Writer) -> None:
    """Covers every copy, new or not, so that a second run completes an import that was cut short."""
    for item in () if writer.dry_run else items:
        record, copy = item.record, item.memory
        if not copy or item.action == "failed" or copy["id"] == record.exported_id:
            continue
        if record.exported_task_notes:
            try:
                writer.server.call("task_import_outcome", id=copy["id"], notes=record.exported_task_notes)
            except (Forbidden, InvalidArgument, InvalidState, NotFound, SecretDetected) as refusal:
                writer.note(item, f"Its notes were left out. {refusal.message}")
        if (state := record.exported_task_state) in OUTCOMES:
            try:
                writer.server.call("task_import_outcome", id=copy["id"], state=state)
            except (Forbidden, InvalidState, NotFound) as refusal:
                writer.note(item, f"It could not be marked {state}. {refusal.message}")
