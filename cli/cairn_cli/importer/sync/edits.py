"""Works out the change that a record makes to its existing memory."""

from collections.abc import Callable
from dataclasses import dataclass

from cairn_cli.importer.record import Record
from cairn_cli.importer.sync import ended_by, sources
from cairn_cli.importer.sync.deletions import is_missing
from cairn_cli.importer.sync.inventory import Inventory, comparable
from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.upload import change_to
from cairn_cli.output import Json
from cairn_core.content import CLEARABLE, Content


@dataclass
class Reviser:
    inventory: Inventory
    places: sources.Sources
    found: set[str]  # the memories that this run has records for
    follows_moves: bool
    note: Callable[[Item, str], None]

    def _last_imported(self, record: Record, entry: Json) -> Json:
        number = record.exported_revision if record.exported_id else entry["same_source_since"]
        return self.inventory.revision(entry, min(number, entry["latest_revision"]))

    def _set_by_file(self, record: Record, entry: Json, name: str) -> object:
        """A field's value as an import last set it. Later revisions also carry values that were set in Cairn."""
        later = self._last_imported(record, entry)
        while later["revision"] > 1:
            earlier = self.inventory.revision(entry, later["revision"] - 1)
            if later["source"] != earlier["source"] and later.get(name) != earlier.get(name):
                break
            later = earlier
        return comparable(later, record)[name]

    def _update(self, record: Record, entry: Json, content: Json) -> Json:
        if not record.exported_id:
            content["source"] = sources.for_revision(record.source, entry["latest_revision"] + 1, entry["source"])
        clear = [name for name, value in content.items() if not value and name in CLEARABLE]
        return change_to(entry, "update", content=content, clear=clear)

    def _has_moved(self, record: Record, entry: Json) -> bool:
        return not record.exported_id and self.places.path_of(entry["source"]) not in (
            None,
            self.places.path_of(record.source),
        )

    def edit(self, item: Item, entry: Json) -> Json | None:
        """Only what changed in the file is sent, so an edit made in Cairn outlives a second run."""
        record = item.record
        if record.status != "active" and (entry.get("approved_revision") or entry["status"] != "active"):
            return None  # an edit's review would stand in the way of the one that ends it
        head = entry.get("head_revision", 0)
        # The last import's text was rejected or withdrawn, and absent fields would come from an earlier revision.
        is_dropped = 0 < head < entry["same_source_since"] and not record.exported_id
        if self.inventory.says(entry, record):
            if entry.get("is_latest_rejected"):
                self.note(item, "A maintainer rejected this text. A change to the file asks again.")
                return None
            if not is_dropped:
                has_moved = self.follows_moves and entry["status"] == "active" and self._has_moved(record, entry)
                return self._update(record, entry, {"title": record.title}) if has_moved else None
        wanted, current = comparable(record.content, record), comparable(self.inventory.revision(entry, head), record)
        base = comparable(self._last_imported(record, entry), record)
        if not record.exported_id:
            labels = [name for name in wanted if name not in ("title", "body") and wanted[name] != base[name]]
            base |= {name: self._set_by_file(record, entry, name) for name in labels if wanted[name] != current[name]}
        if is_dropped and not (entry.get("is_latest_rejected") and wanted == base):
            base = current
        if wanted in (base, current):
            item.is_edited_in_cairn = wanted != current
            return None
        if entry["status"] not in ("active", "rejected"):
            self.note(item, f"It has changed, but its memory is {entry['status']} and takes no edits.")
            return None
        whole = ("title", "body", "files") if record.kind == "skill" else ("title", "body")
        changed = {n: v for n, v in record.content.items() if wanted[n] != base[n] or n in whole}
        if any(current[name] not in (base[name], wanted[name]) for name in ("body", "files") if name in changed):
            self.note(item, f"Its text replaces an edit made in Cairn, revision {head or entry['latest_revision']}.")
        return self._update(record, entry, changed)

    def edit_copy(self, item: Item, entry: Json) -> Json | None:
        """Revises a copy from a later export. Text that the copy had before does not undo newer changes."""

        def said(fields: Json) -> Json:
            return comparable(fields) | {"triggers": Content.of(fields).triggers}

        content, latest = item.record.content | {"triggers": item.record.triggers or []}, entry["latest_revision"]
        wanted = said(content)
        for number in range(latest, 0, -1):
            if said(self.inventory.revision(entry, number)) == wanted:
                if number < latest:
                    self.note(item, f"Its copy said this in revision {number}. The later changes stay.")
                return None
        current = said(self.inventory.revision(entry, entry.get("head_revision", 0)))
        changed = {n: v for n, v in content.items() if wanted[n] != current[n] or n in ("title", "body")}
        return self._update(item.record, entry, changed | {"source": item.record.source})

    def _is_claimed_from_outside(self, reason: str, successor_id: str) -> bool:
        """Whether a successor's file superseded it, and that file was not read in this run."""
        if reason or successor_id in self.found or not (successor := self.inventory.by_id.get(successor_id)):
            return False
        path = self.places.path_of(successor["source"])
        return not (path and is_missing(path))

    def repair(self, item: Item, entry: Json) -> Json | None:
        """For an active record whose memory was ended, or waits to be: undoes that if an import caused it."""
        review = entry["review"]
        if entry["status"] == "active":
            is_claimed = self._is_claimed_from_outside(review.get("note", ""), review.get("successor_id", ""))
            return (
                change_to(entry, "withdraw", review_id=review["id"])
                if ended_by.is_an_imports(review) and not is_claimed
                else None
            )
        ending = entry.get("ending", {})
        if (ender := ended_by.ended_by(ending)) == "person":
            self.note(item, f"Its memory was {entry['status']} in Cairn, and an import does not undo that.")
        elif (review.get("action"), review.get("state")) == ("restore", "rejected"):
            self.note(item, f"Its memory is {entry['status']}, and a maintainer declined to restore it.")
        elif not self._is_claimed_from_outside(ending.get("reason", ""), ending.get("superseded_by", "")):
            return change_to(
                entry, "restore", reason=ended_by.RESTORE if ender == "import" else ended_by.RESTORE_UNCLEAR
            )
        return None
