"""Brings a scope in line with the records."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from cairn_cli.importer.record import Reading, Record, Remark
from cairn_cli.importer.sync import (
    deletions,
    dependencies,
    ended_by,
    places,
    references,
    retirements,
    rollbacks,
    sources,
    successors,
    table_rows,
    task_outcomes,
)
from cairn_cli.importer.sync.deletions import Tree
from cairn_cli.importer.sync.edits import Reviser
from cairn_cli.importer.sync.inventory import Inventory, comparable
from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.matching import Matcher
from cairn_cli.importer.sync.repositories import Repository
from cairn_cli.importer.sync.upload import Origin, Writer, change_to
from cairn_cli.output import Json, quoted
from cairn_client.transport import Server


class Import:
    def __init__(
        self,
        server: Server,
        scope: str,
        reading: Reading,
        dry_run: bool,
        *,
        request_review: bool,
        sync: bool,
        force: bool,
        inventory: Inventory,
    ) -> None:
        self._reading, self._request_review, self._sync = reading, request_review, sync
        self._sources = sources.Sources(reading.roots, (entry["source"] for entry in inventory.entries))
        self._tree = Tree(reading, self._sources, force)
        self._inventory = inventory
        self._file_keys: dict[Item, str] = {}
        self._copies: set[Item] = set()  # whose memory came from an earlier export of theirs
        self._twins: dict[Record, Item] = {}
        self.items = self._without_twins(reading.records)
        self._matcher = Matcher(self._inventory, self._sources, [item.record for item in self.items])
        origins = set(map(self._sources.origin_of, reading.roots))
        origin = Origin(*origins.pop()) if len(origins) == 1 else Origin()
        self.writer = Writer(server, scope, origin, self._inventory.portal_url, reading, dry_run)
        self._reviser = Reviser(self._inventory, self._sources, set(), sync, self.writer.note)

    @cached_property
    def _in_force(self) -> set[str]:
        return {
            self._sources.identity(entry["source"]) for entry in self._inventory.entries if entry["status"] == "active"
        }

    def _rank_among_twins(self, record: Record) -> tuple[bool, bool]:
        return record.status != "active", self._sources.identity(
            self._sources.of(record.path, record.part)
        ) not in self._in_force

    def _without_twins(self, records: Sequence[Record]) -> list[Item]:
        """Drops repeats, such as a CLAUDE.md that copies AGENTS.md. The one that already has a memory is kept."""
        groups: dict[tuple[object, ...], list[Record]] = defaultdict(list)
        for record in records:
            groups[*comparable(record.content).values(), record.source].append(record)
        for group in groups.values():
            item = Item(min(group, key=self._rank_among_twins) if len(group) > 1 else group[0])
            self._twins |= dict.fromkeys(group, item)
            for record in (record for record in group if record is not item.record):
                cause = f"{quoted(record.title)} repeats {item.record.path.name}."
                self._reading.skipped.append(Remark(record.path, cause))
        items = [item for record in records if (item := self._twins[record]).record is record]
        for record in (item.record for item in items if not item.record.exported_id):
            record.source = self._sources.of(record.path, record.part)
        return items

    # Finding each record's memory

    def _adopt_same_text(self, item: Item, same: list[Json], taken: set[str]) -> None:
        """Matches a record by its text.

        A file that moved unknown to git keeps its memory, and any other match only prevents a duplicate.
        """
        record = item.record
        if record.exported_id:
            same = [entry for entry in same if entry["source"] == record.source]
        elif moved := next((e for e in same if e["id"] not in taken and self._tree.has_lost(e)), None):
            item.memory, item.owns_memory = moved, True
            taken.add(moved["id"])
            return
        else:
            same = [entry for entry in same if entry["status"] in ("active", "promoted", record.status)]
        item.memory = min(same, key=lambda entry: entry["status"] != record.status, default=None)

    def _find_copy(self, item: Item, taken: set[str]) -> None:
        copy = self._matcher.copy_of(item.record)
        if copy and copy["id"] not in taken and copy["status"] == item.record.status == "active":
            item.memory = copy
            taken.add(copy["id"])
            self._copies.add(item)
        elif not item.memory:
            self._file_keys[item] = self._matcher.new_copy_key(item.record)

    def match(self) -> None:
        records = [item.record for item in self.items]
        dependencies.repoint(
            records,
            {
                r.exported_id: copy["id"]
                for r in records
                if r.exported_id not in self._inventory.by_id and (copy := self._matcher.copy_of(r))
            },
        )
        owns = self._matcher.own_memories(records)
        for item, found in zip(self.items, owns, strict=True):
            item.memory, item.owns_memory = found, bool(found)
        taken, rest = {entry["id"] for entry in owns if entry}, [item for item in self.items if not item.memory]
        same = self._matcher.with_same_text([item.record for item in rest], taken)
        for item in rest:
            self._adopt_same_text(item, same.get(item.record, []), taken)
            if item.record.exported_id:
                self._find_copy(item, taken)
        self._reviser.found.update(item.memory["id"] for item in self.items if item.memory)
        for item in (item for item in rest if not (item.memory or item.record.exported_id)):
            self._file_keys[item] = self._matcher.new_file_key(item.record)
            if other := self._matcher.namesake(item.record, taken):
                cause = f"Another memory has this title: {other['id']}, from {other['source']}."
                self.writer.note(item, f"{cause} If that is the same file, retire one of them.")

    def link(self) -> None:
        def imported_before(path: Path) -> Json | None:
            known = self._matcher.by_identity.get(self._sources.identity(self._sources.of(path)), [])
            return next((entry for entry in known if entry["kind"] == "decision"), None)

        successors.link(self.items, self._twins, imported_before)
        for item in self.items:
            if item.record.superseded_by and not item.successor:
                self.writer.note(item, "It is superseded, but its successor was not found.")

    def find_gone(self) -> None:
        self.items += deletions.find_gone(
            self.items, self._inventory, self._matcher, self._tree, self._reading, self._sync
        )

    def ends_most(self) -> tuple[int, int] | None:
        return retirements.ends_most(self.items, self._inventory, self._tree)

    @cached_property
    def _checkouts(self) -> list[Repository]:
        found = dict.fromkeys(map(self._sources.repository, self._reading.roots))
        return [repository for repository in found if repository and repository.commit]

    def why_behind(self) -> str:
        causes = (rollbacks.why_behind(repository, self._inventory, self._sources) for repository in self._checkouts)
        return next(filter(None, causes), "")

    def record_sync(self) -> None:
        """Records the commit before any change, so that no older checkout undoes even half a sync."""
        for repository in self._checkouts:
            rollbacks.record(self.writer, repository, self._inventory, self._sources)

    def was_deleted(self, path: Path) -> bool:
        return deletions.is_missing(path) and self.has_memories_from(path) and not self._tree.is_tracked(path)

    def has_memories_from(self, path: Path) -> bool:
        origins = filter(None, map(self._tree.origin_of, self._inventory.entries))
        return any(origin.is_relative_to(path) for origin in origins)

    # Writing

    def _wants_approval(self, item: Item) -> bool:
        return self._request_review and item.record.status == "active"

    def _change_of(self, item: Item) -> Json | None:
        record, entry = item.record, item.memory
        if not entry:
            content = record.content | {"source": record.source}
            key = self._file_keys.get(item, "")
            return {
                "action": "create",
                "content": content,
                "file_key": key,
                "request_review": self._wants_approval(item),
            }
        if item in self._copies:
            change = self._reviser.edit_copy(item, entry)
            return change and change | {"request_review": self._wants_approval(item)}
        if not item.owns_memory or (entry["status"] in ("retired", "superseded") and not record.exported_id):
            return None
        if change := self._reviser.edit(item, entry):
            return change | {"request_review": self._wants_approval(item)}
        is_unmarked = self._sync and not (entry.get("is_imported") or record.exported_id)
        return change_to(entry, "adopt") if is_unmarked else None

    def _repair_of(self, item: Item, entry: Json) -> Json | None:
        waiting = ended_by.open_request(entry)
        if item.record.exported_id or not (item.owns_memory or item.is_gone):
            return None
        if item.record.status != "active":
            is_stale = waiting == "restore" and entry["review"].get("batch_id")
            return change_to(entry, "withdraw", review_id=entry["review"]["id"]) if is_stale else None
        if ended_by.is_ending(entry) or (entry["status"] in ("retired", "superseded") and not waiting):
            return self._reviser.repair(item, entry)
        return None

    def _repair(self) -> None:
        plan = [(i, change) for i in self.items if i.memory and (change := self._repair_of(i, i.memory))]
        self.writer.send(plan)
        for item, change in plan:
            if item.action in ("failed", "unchanged"):
                continue
            if change["action"] == "withdraw":
                self.writer.note(item, "An earlier import's request about it no longer holds, and is withdrawn.")
            elif item.memory and item.memory["status"] == "active":  # a personal memory needs no review
                item.action = "updated"
            elif item.memory and not self._inventory.says(item.memory, item.record):
                self.writer.note(item, "It has changed too. Once its memory is restored, import it again.")

    def write(self, advance: Callable[[], None]) -> None:
        for item in self.items:
            if item.memory:
                self.writer.show_review(item, item.memory)
        self._repair()
        for turn in dependencies.in_turns(self.items):
            plan = [(item, change) for item in turn if item.action != "failed" and (change := self._change_of(item))]
            for _ in range(len(turn) - len(plan)):
                advance()
            self.writer.send(plan, advance)
            self._join_other_import()
            task_outcomes.carry_over(turn, self.writer)

    def _join_other_import(self) -> None:
        """Handles files for which another import made a memory meanwhile. The later commit's text wins."""
        if self.writer.taken:
            self._inventory.load()
            self._inventory.fetch((memory_id, 1) for memory_id in self.writer.taken.values())
        plan = []
        while self.writer.taken:
            item, memory_id = self.writer.taken.popitem()
            if not (entry := self._inventory.by_id.get(memory_id)):
                self.writer.fail(item, f"The memory {memory_id} went away during the import. Run it again.")
                continue
            repository, commit = self._sources.repository(item.record.path.parent), sources.commit_in(entry["source"])
            item.memory, item.owns_memory = entry, bool(repository and commit and repository.follows(commit))
            self.writer.show_review(item, entry)
            if change := self._change_of(item):
                plan.append((item, change))
            elif not self._inventory.says(entry, item.record):
                self.writer.note(item, "Another import brought another version of it meanwhile, which stays.")
        self.writer.send(plan)

    def write_instead(self, records: dict[Item, Record], may_store: bool) -> list[Item]:
        """Retries refused items with other records. Without `may_store`, only returns those that need a write."""
        plan = []
        for item, record in records.items():
            item.record, item.action = record, "unchanged"
            if change := self._change_of(item):
                plan.append((item, change))
        if may_store:
            self.writer.send(plan)
            self._join_other_import()
        return [] if may_store else [item for item, change in plan if "content" in change]

    def send_rows(self, server: Server, scope: str, dry_run: bool) -> None:
        """Call it after `write`, when the tables exist, and before any of them is retired."""
        table_rows.send(server, scope, self._twins, self._reading, dry_run)

    def refer(self) -> None:
        """Records the links between files, and the order within each. After `write`, when all have their memories."""
        self.writer.send(places.plan(self.items))
        targets = references.targets(self._twins, self._inventory, self._sources)
        self.writer.send(references.plan(self.items, targets, self.writer.origin.repository))
        self.writer.send(references.plan_for_export(self._twins, self._sources))
        exported = {record.exported_id for record in self._twins}
        for item in (
            i for i in self.items if i.action == "created" and not exported.issuperset(i.record.exported_links)
        ):
            cause = "A link to a memory outside the export is left out, unless you can read that memory here."
            self._reading.notes.append(Remark(item.record.path, cause, is_routine=True))

    def request_reviews(self, advance: Callable[[], None]) -> None:
        self.writer.ask_approval([item for item in self.items if item.record.status == "active"], advance)

    def end_old_ones(self) -> None:
        retirements.end_memories(self.items, self.writer)
