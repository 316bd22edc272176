"""Finds each record's memory: by its source, or else by its text."""

import re
from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256

from cairn_cli.importer.record import Record
from cairn_cli.importer.sync import sources
from cairn_cli.importer.sync.inventory import Inventory, comparable, is_exactly
from cairn_cli.output import Json

_ALIKE = 0.4  # the share of words that two versions of one text have in common, at least


def are_alike(one: str, other: str) -> bool:
    words, others = (set(re.findall(r"\w+", text.lower())) for text in (one, other))
    return len(words & others) >= _ALIKE * len(words | others)


def is_known_import(entry: Json) -> bool:
    """Whether an import made it. Old memories carry no mark, but only an import has a `file:` source."""
    return bool(entry.get("is_imported")) or entry["source"].startswith("file:")


def _copy_key(record: Record) -> str:
    return sha256(record.exported_id.encode()).hexdigest()[:16]


class Matcher:
    def __init__(self, inventory: Inventory, places: sources.Sources, records: Sequence[Record]) -> None:
        self._inventory, self._places = inventory, places
        self._identities = {record: places.identity(record.source) for record in records}
        self.by_identity: dict[str, list[Json]] = defaultdict(list)
        self._by_title: dict[str, list[Json]] = defaultdict(list)
        self._sections_of: dict[str, list[Json]] = defaultdict(list)
        self._by_key = {entry.get("file_key"): entry for entry in inventory.entries}
        self._keys = set(self._by_key)
        present = set(self._identities.values())
        for entry in inventory.entries:
            self._by_title[" ".join(entry["title"].split())].append(entry)
            known = set()
            for source in filter(None, (entry["source"], entry.get("served_source"))):
                known.add(same if (same := places.identity(source)) in present else places.after_renames(source))
            for identity in known:
                self.by_identity[identity].append(entry)
                if "#" in identity and identity not in present and entry["status"] == "active":
                    self._sections_of[identity.partition("#")[0]].append(entry)

    def _candidates(self, record: Record) -> list[Json]:
        if record.exported_id:
            return [entry] if (entry := self._inventory.by_id.get(record.exported_id)) else []
        names = (self._identities[record], sources.local(record.path, record.part))
        if found := next(filter(None, map(self.by_identity.get, names)), None):
            return found
        # A page that was once taken for an instruction file goes on in the memory of its first section.
        sections = [] if record.kind == "convention" else self._sections_of.get(names[0], [])
        return [entry for entry in sections if is_known_import(entry)][:1]

    def _own(self, record: Record) -> Json | None:
        """Finds the memory that this record made before. A person's note may cite the same file, and is left alone."""
        candidates = self._candidates(record)
        if record.exported_id:
            return next(iter(candidates), None)
        if sure := [
            entry
            for entry in candidates
            if is_known_import(entry) or (entry["title"], entry["kind"]) == (record.title, record.kind)
        ]:

            def fit(entry: Json) -> tuple[bool, ...]:
                is_marked = bool(entry.get("is_imported"))
                return is_marked and entry["status"] == "active", is_exactly(record, entry), is_marked

            return max(sure, key=fit) if len(sure) > 1 else sure[0]
        for number in (1, 0):
            for entry in candidates:
                if are_alike(self._inventory.revision(entry, number)["body"], record.body):
                    return entry
        return None

    def own_memories(self, records: Sequence[Record]) -> list[Json | None]:
        self._inventory.fetch(
            (entry["id"], number)
            for record in records
            for entry in self._candidates(record)
            if not is_exactly(record, entry)
            for number in (entry["latest_revision"], entry["same_source_since"], 1)
        )
        return [self._own(record) for record in records]

    def stands_beside_an_import(self, entry: Json, found: set[str]) -> bool:
        """Whether it is a person's note: its source has an imported memory with another title."""
        others = [] if entry.get("is_imported") else self.by_identity.get(self._places.identity(entry["source"]), [])
        return any((o.get("is_imported") or o["id"] in found) and o["title"] != entry["title"] for o in others)

    def with_same_text(self, records: Sequence[Record], taken: set[str]) -> dict[Record, list[Json]]:
        """For each record, the memories that say just what it says, in force or awaiting review."""
        titles = {" ".join(record.title.split()) for record in records}
        entries = [entry for title in titles for entry in self._by_title.get(title, []) if entry["id"] not in taken]
        names = [(e, n) for e in entries for n in {e["latest_revision"], e.get("approved_revision", 0)} if n]
        self._inventory.fetch((entry["id"], number) for entry, number in names)
        by_text = defaultdict(list)
        for entry, number in names:
            by_text[tuple(comparable(self._inventory.revision(entry, number)).values())].append(entry)
        return {record: by_text.get(tuple(comparable(record.content).values()), []) for record in records if by_text}

    def new_file_key(self, record: Record) -> str:
        """A key that every import of this file would choose, so that two at once create only one memory."""
        key = re.sub("^https://[^/]*", "", self._identities[record])  # whatever alias the host has
        while (key := sha256(key.encode()).hexdigest()[:16]) in self._keys:  # a file that has since moved had it
            pass
        self._keys.add(key)
        return key

    def copy_of(self, record: Record) -> Json | None:
        """What an earlier export of this memory became in this scope."""
        return self._by_key.get(_copy_key(record))

    def new_copy_key(self, record: Record) -> str:
        """The key for a copy of an exported memory. Empty if another copy has it."""
        if (key := _copy_key(record)) in self._keys:
            return ""
        self._keys.add(key)
        return key

    def namesake(self, record: Record, taken: set[str]) -> Json | None:
        """Finds an imported memory with this file name and title but another source, perhaps another clone."""
        name = self._identities[record].rpartition("/")[2]
        for entry in self._by_title.get(record.title, []):
            is_free = entry["id"] not in taken and entry["status"] == "active" and is_known_import(entry)
            if is_free and self._places.identity(entry["source"]).rpartition("/")[2] == name:
                return entry
        return None
