"""A record, its memory, and what the import did about it."""

from dataclasses import dataclass, field
from typing import Literal

from cairn_cli.importer.record import Record
from cairn_cli.output import Json

Action = Literal["created", "updated", "unchanged", "failed", "ended", "end_requested", "restore_requested"]


@dataclass(eq=False)
class Item:
    record: Record
    memory: Json | None = None  # its entry in the inventory, kept up to date
    action: Action = "unchanged"
    owns_memory: bool = False  # as opposed to having the same text, which gives no right to edit it
    successor: "Item | None" = field(default=None, repr=False)
    review_url: str = ""
    batch_url: str = ""
    is_edited_in_cairn: bool = False  # so its newest revision is not the file's text
    is_gone: bool = False  # the record only stands for a file or a section that is no more

    @property
    def is_its_files(self) -> bool:
        """Whether the memory is in force, with this record as its newest revision."""
        is_own = (self.owns_memory or self.action == "created") and not (
            self.is_edited_in_cairn or self.record.exported_id
        )
        return (
            is_own and self.action != "failed" and self.record.status == (self.memory or {}).get("status") == "active"
        )

    @property
    def chain(self) -> "list[Item]":
        """Its successor, that one's, and so on."""
        seen, item = {self: None}, self
        while item.successor and item.successor not in seen:
            seen[item := item.successor] = None
        return list(seen)[1:]
