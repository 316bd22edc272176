"""Brings a scope in line with the records."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cairn_cli.client.importing import endings, sources, succession
from cairn_cli.client.importing.inventory import Inventory, comparable
from cairn_cli.client.importing.item import Action, Item
from cairn_cli.client.importing.matching import Matcher, is_known_import
from cairn_cli.client.importing.record import Reading, Record, Remark
from cairn_cli.client.importing.references import MAX_REFERENCES, References, Target, links_in
from cairn_cli.client.importing.revising import Reviser, change_to
from cairn_cli.client.importing.sending import Origin, send
from cairn_cli.client.importing.syncing import Tree, is_most
from cairn_cli.client.output import Json, quoted
from cairn_cli.client.server import Server
from cairn_common.errors import InvalidArgument, SecretDetected
from cairn_common.texts import require_storable

__all__ = ["Import", "Item"]

Plan = list[tuple[Item, Json]]  # each with an ImportChange

_EDITED = "It was edited in Cairn, so this is not the file's text."
_MAX_REMARK_CHARS = 500
_DONE: dict[str, Action] = {
    "create": "created",
    "update": "updated",
    "restore": "restore_requested",
    "withdraw": "updated",
}


class Import:
    def __init__(
        self,
        server: Server,
        scope: str,
        reading: Reading,
        dry_run: bool,
        *,
        request_review: bool = False,
        sync: bool = False,
        inventory: Inventory | None = None,
    ) -> None:
        self._server, self._scope, self._reading, self._dry_run = server, scope, reading, dry_run
        self._request_review, self._sync = request_review, sync
        self._sources = sources.Sources(reading.roots)
        self._tree = Tree(reading, self._sources)
        self._inventory = inventory or Inventory(server, scope)
        self._twins: dict[Record, Item] = {}
        self.items = self._without_twins(reading.records)
        self.with_secrets: list[Item] = []  # refused by `write`, and not yet reported
        self._matcher = Matcher(self._inventory, self._sources, [item.record for item in self.items])
        self._reviser = Reviser(self._inventory, self._sources, set(), sync, self._note)
        origins = set(map(self._sources.origin_of, reading.roots))
        self._origin = Origin(*origins.pop()) if len(origins) == 1 else Origin()

    def _without_twins(self, records: Sequence[Record]) -> list[Item]:
        """Such as a CLAUDE.md that is a copy of AGENTS.md."""
        first: dict[tuple[object, ...], Item] = {}
        for record in sorted(records, key=lambda record: record.status != "active"):
            key = (*comparable(record.content).values(), record.source)
            item = self._twins[record] = first.setdefault(key, Item(record))
            if item.record is not record:
                cause = f"{quoted(record.title)} repeats {item.record.path.name}."
                self._reading.skipped.append(Remark(record.path, cause))
        items = [item for record in records if (item := self._twins[record]).record is record]
        for record in (item.record for item in items if not item.record.exported_id):
            record.source = self._sources.of(record.path, record.part)
        return items

    def _note(self, item: Item, text: str) -> None:
        where = f"{quoted(item.record.title)}: " if item.record.part else ""
        self._reading.notes.append(Remark(item.record.path, where + text))

    def fail(self, item: Item, cause: str, with_title: bool = True) -> None:
        item.action = "failed"
        where = f"{quoted(item.record.title)}: " if item.record.part and with_title else ""
        self._reading.failed.append(Remark(item.record.path, where + cause))

    # Finding each record's memory

    def _adopt_same_text(self, item: Item, same: list[Json], taken: set[str]) -> None:
        """A file that moved where git does not tell of it keeps its memory. Any other twin is only not repeated."""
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

    def match(self) -> None:
        owns = self._matcher.own_memories([item.record for item in self.items])
        for item, found in zip(self.items, owns, strict=True):
            item.memory, item.owns_memory = found, bool(found)
        taken, rest = {entry["id"] for entry in owns if entry}, [item for item in self.items if not item.memory]
        same = self._matcher.with_same_text([item.record for item in rest], taken)
        for item in rest:
            self._adopt_same_text(item, same.get(item.record, []), taken)
        self._reviser.found.update(item.memory["id"] for item in self.items if item.memory)

    def link(self) -> None:
        """Gives each superseded record its successor, whichever of the two says so."""

        def imported_before(path: Path) -> Json | None:
            known = self._matcher.by_identity.get(sources.identity(self._sources.of(path)), [])
            return next((entry for entry in known if entry["kind"] == "decision"), None)

        succession.link(self.items, self._twins, imported_before)
        for item in self.items:
            if item.record.superseded_by and not item.successor:
                self._note(item, "It is superseded, but its successor was not found.")

    def find_gone(self) -> None:
        """With `sync`, adds an item that ends each memory whose file or section is gone. Without, only notes them."""
        found = {item.memory["id"] for item in self.items if item.memory}
        for entry in self._inventory.entries:
            is_waiting = endings.open_request(entry) == "restore" and entry["review"].get("batch_id")
            if entry["id"] in found or not (entry["status"] == "active" or (is_waiting and self._sync)):
                continue
            if not (gone := self._tree.gone(entry)):
                continue
            title = quoted(entry["title"])
            is_beside = self._matcher.stands_beside_an_import(entry, found)
            if is_beside or not self._tree.was_imported(entry, self._inventory):
                if gone.reason == endings.FILE_GONE or (
                    "#" in entry["source"] and not is_beside and entry["kind"] == "convention"
                ):
                    cause = (
                        f"{title} cites text that is gone, but is not known to be an import, so {entry['id']} stays."
                    )
                    self._reading.notes.append(Remark(gone.path, cause))
            elif self._sync:
                record = Record(gone.path, entry["title"], "", entry["kind"], status="retired")
                record.status_reason = gone.reason
                self.items.append(Item(record, entry, is_gone=True))
            else:
                what = "It is gone" if gone.reason == endings.FILE_GONE else f"{title} is no longer in it"
                self._reading.notes.append(Remark(gone.path, f"{what}. --sync would end {entry['id']}."))

    def ends_most(self) -> tuple[int, int] | None:
        """How many of how many active memories would end for their files' absence, where that is most of them."""
        ending = sum(
            item.is_gone and self._is_to_end(item) and not endings.is_ending(item.memory or {}) for item in self.items
        )
        if not ending:
            return None
        active = [entry for entry in self._inventory.entries if entry["status"] == "active"]
        from_paths = sum(bool(self._tree.origin_of(entry)) for entry in active)
        if not is_most(ending, from_paths, len(active)):
            return None
        return ending, len(active) if ending * 2 > len(active) else from_paths

    def has_memories_from(self, path: Path) -> bool:
        origins = filter(None, map(self._tree.origin_of, self._inventory.entries))
        return any(origin.is_relative_to(path) for origin in origins)

    # Writing

    def _show_review(self, item: Item, entry: Json) -> None:
        review, url = entry["review"] if endings.open_request(entry) else {}, f"{self._inventory.portal_url}/reviews"
        item.review_url = f"{url}/{review['id']}" if review else ""
        item.batch_url = f"{url}/imports/{review['batch_id']}" if review.get("batch_id") else ""

    def _take(self, item: Item, change: Json, result: Json) -> None:
        if result.get("error") == SecretDetected.code and "content" in change:
            item.action = "failed"
            self.with_secrets.append(item)
        elif "error" in result and change["action"] == "withdraw":
            self._note(item, f"A request about it no longer holds, but is another's. Reject it: {item.review_url}")
        elif "error" in result:
            self.fail(item, result["message"], with_title=result["error"] != SecretDetected.code)
        elif self._dry_run:
            item.action = _DONE.get(change["action"], item.action)
        elif change["action"] not in ("adopt", "refer"):
            if change["action"] != "create" or result.get("created"):
                item.action = _DONE.get(change["action"], item.action)
            item.memory = item.memory or {}
            item.memory.update({"review": {}} | ({"refers_to": []} if change["action"] == "update" else {}) | result)
            self._show_review(item, item.memory)

    def _send(self, plan: Plan, advance: Callable[[], None] = lambda: None) -> None:
        """A dry run only has the texts checked."""
        sent, changes = [], []
        for item, change in plan:
            remarks = [_EDITED] if item.is_edited_in_cairn else item.record.warnings
            change["remark"] = " ".join(remarks)[:_MAX_REMARK_CHARS]
            try:
                require_storable("body", "".join(map("".join, change.get("content", {}).values())))
            except InvalidArgument:
                self.fail(item, "It holds a NUL or a broken Unicode character. Remove it and try again.")
                continue
            if self._dry_run and "content" not in change:
                self._take(item, change, {})
            else:
                sent.append((item, change))
                changes.append(change | {"action": "check"} if self._dry_run else change)
        for (item, change), result in zip(sent, send(self._server, self._scope, self._origin, changes), strict=True):
            self._take(item, change, result)
            advance()

    def _wants_approval(self, item: Item) -> bool:
        return self._request_review and item.record.status == "active"

    def _change_of(self, item: Item) -> Json | None:
        record, entry = item.record, item.memory
        if not entry:
            content = record.content | {"source": record.source}
            return {"action": "create", "content": content, "request_review": self._wants_approval(item)}
        if not item.owns_memory or (entry["status"] in ("retired", "superseded") and not record.exported_id):
            return None
        if change := self._reviser.edit(item, entry):
            return change | {"request_review": self._wants_approval(item)}
        is_unmarked = self._sync and not (entry.get("is_imported") or record.exported_id)
        return change_to(entry, "adopt") if is_unmarked else None

    def _repair_of(self, item: Item, entry: Json) -> Json | None:
        waiting = endings.open_request(entry)
        if item.record.exported_id or not (item.owns_memory or item.is_gone):
            return None
        if item.record.status != "active":
            is_stale = waiting == "restore" and entry["review"].get("batch_id")
            return change_to(entry, "withdraw", review_id=entry["review"]["id"]) if is_stale else None
        if endings.is_ending(entry) or (entry["status"] in ("retired", "superseded") and not waiting):
            return self._reviser.repair(item, entry)
        return None

    def _repair(self) -> None:
        plan = [(i, change) for i in self.items if i.memory and (change := self._repair_of(i, i.memory))]
        self._send(plan)
        for item, change in plan:
            if item.action in ("failed", "unchanged"):
                continue
            if change["action"] == "withdraw":
                self._note(item, "An earlier import's request about it no longer holds, and is withdrawn.")
            elif item.memory and item.memory["status"] == "active":  # a personal memory needs no review
                item.action = "updated"
            elif item.memory and not self._inventory.says(item.memory, item.record):
                self._note(item, "It has changed too. Once its memory is restored, import it again.")

    def write(self, advance: Callable[[], None]) -> None:
        for item in self.items:
            if item.memory:
                self._show_review(item, item.memory)
        self._repair()
        plan = [(item, change) for item in self.items if item.action != "failed" and (change := self._change_of(item))]
        for _ in range(len(self.items) - len(plan)):
            advance()
        self._send(plan, advance)

    def write_instead(self, records: dict[Item, Record], may_store: bool) -> list[Item]:
        """For items that were refused. Returns those that would need storing, where that is not allowed."""
        plan = []
        for item, record in records.items():
            item.record, item.action = record, "unchanged"
            if change := self._change_of(item):
                plan.append((item, change))
        if may_store:
            self._send(plan)
        return [] if may_store else [item for item, change in plan if "content" in change]

    def _targets(self) -> Iterator[Target]:
        """This run's memories, then those of earlier imports from the same repository."""
        for record, item in self._twins.items():
            if item.memory and not record.exported_id:
                yield Target(item.memory["id"], record.path.as_posix(), record.part, record.kind, record.body)
        for entry in self._inventory.entries:
            is_other = entry["id"] not in self._reviser.found and entry["status"] == "active" and is_known_import(entry)
            if is_other and (path := self._sources.path_of(entry["source"])):
                yield Target(entry["id"], path.as_posix(), entry["source"].partition("#")[2], entry["kind"])

    def refer(self) -> None:
        """Records the links between files. After `write`, when every file has its memory."""
        linking = [
            (item, item.memory, links)
            for item in self.items
            if item.memory and item.is_its_files and (links := links_in(item.record.body))
        ]
        references, plan = References(self._targets() if linking else (), self._origin.repository), []
        for item, entry, links in linking:
            known = {entry["id"], *entry.get("refers_to", ())}
            new = [other for other in references.meant_by(links, item.record.path.as_posix()) if other not in known]
            if new := new[: max(MAX_REFERENCES + 1 - len(known), 0)]:
                plan.append((item, change_to(entry, "refer", refers_to=new)))
        self._send(plan)

    def request_reviews(self, advance: Callable[[], None]) -> None:
        self._ask_approval([item for item in self.items if item.record.status == "active"], advance)

    def _ask_approval(self, items: Sequence[Item], advance: Callable[[], None] = lambda: None) -> None:
        plan = []
        for item in items:
            entry = item.memory
            if not entry or entry["status"] != "active" or item.action == "failed" or item.batch_url:
                continue
            waiting = endings.open_request(entry)
            if waiting == "approve" or not (waiting or entry.get("approved_revision")):
                plan.append((item, change_to(entry, "review")))
        self._send(plan, advance)

    def _is_to_end(self, item: Item) -> bool:
        record, entry = item.record, item.memory
        if not entry or record.status == "active" or entry["status"] != "active" or item.action == "failed":
            return False
        if item.owns_memory and record.exported_id:  # it may have been restored since
            return False
        return not endings.is_kept_by_a_person(entry, record.status_reason)

    def _successor_of(self, item: Item, entry: Json) -> Item | None:
        """A request would not outlast its successor's own ending, so it names the one that stays in force."""
        for successor in item.chain if entry.get("approved_revision") else item.chain[:1]:
            is_active = successor.memory and successor.memory["status"] == "active" and successor.memory is not entry
            if is_active and not (entry.get("approved_revision") and self._is_to_end(successor)):
                return successor
        return None

    def end_old_ones(self) -> None:
        """The oldest of a chain goes first, since a successor must be active when it is named."""
        plan, to_approve = [], []
        for item in sorted((i for i in self.items if i.record.status != "active"), key=lambda i: -len(i.chain)):
            record, entry = item.record, item.memory
            if entry and self._is_to_end(item):
                change = change_to(entry, "end", reason=record.status_reason, superseded=record.status == "superseded")
                if (successor := self._successor_of(item, entry)) and successor.memory:
                    change["superseded_by"] = successor.memory["id"]
                    to_approve += [successor] if entry.get("approved_revision") else []
                # An edit of the successor moved the request to a new review, which has yet to join a batch.
                if not endings.is_asked(entry, change) or (successor and successor.action == "updated"):
                    plan.append((item, change))
            elif entry and entry["status"] == "active" and endings.is_kept_by_a_person(entry, record.status_reason):
                self._note(item, f"A maintainer chose to keep {entry['id']} in force, so it is not {record.status}.")
        self._ask_approval(list(dict.fromkeys(to_approve)))  # a batch approves a successor only for itself
        self._send(plan)
        for item, _ in plan:
            is_request = bool(item.memory and item.memory.get("approved_revision"))
            if item.action == "unchanged":
                item.action = "end_requested" if is_request else "ended" if item.is_gone else "updated"
            if is_request and item.review_url and not item.is_gone:
                self._note(item, f"It is approved, so a maintainer decides if it is {item.record.status}.")
