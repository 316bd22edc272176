"""What a scope already holds. The client keeps no record of earlier imports."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from cairn_cli.importer.record import CONTENT_FIELDS, Record
from cairn_cli.memories.revisions import Name, get_revisions
from cairn_cli.output import Json
from cairn_client.files import with_lf
from cairn_client.transport import Server
from cairn_core.content import FIELDS, Content
from cairn_core.errors import NotFound

_ABSENT: Json = {"source": "", "review": {}}


def _tidied(text: str) -> str:
    """Evens out line ends and trailing spaces, so that an editor's changes to them make no new revision."""
    return "\n".join(map(str.rstrip, with_lf(text).strip().split("\n")))


def _comparable(shape: str, value: Any) -> object:
    if shape == "files":
        return tuple(tuple(file.values()) for file in FIELDS["files"].plain(value)) or ""
    if shape == "spec":
        return FIELDS["spec"].as_text(FIELDS["spec"].plain(value or {}))
    if not isinstance(value, str):
        return tuple(sorted({item.strip() for item in value} - {""})) or ""
    if shape == "date":
        return value.strip()[:10]
    return _tidied(value) if shape == "text" else " ".join(value.split())


def comparable(fields: Json, record: Record | None = None) -> Json:
    """The fields in a form that can be compared. Triggers are included only if the record sets them."""
    found = {name: _comparable(FIELDS[name].shape, fields.get(name) or "") for name in CONTENT_FIELDS}
    if record and record.triggers is not None:
        found["triggers"] = Content.of(fields).triggers
    return found


@cache
def _fingerprint(record: Record, source: str) -> str:
    return Content(**record.content, source=source).fingerprint[:16].hex()


def is_exactly(record: Record, entry: Json) -> bool:
    """Whether the newest revision equals the record, by its fingerprint. If not, `comparable` may still agree."""
    return bool(_fingerprint(record, entry["source"]) == entry["fingerprint"])


class Inventory:
    def __init__(self, server: Server, scope: str) -> None:
        self._server, self._scope = server, scope
        self._fetched: dict[Name, Json] = {}
        self.load()

    def load(self) -> None:
        page: Json = {"next_cursor": ""}
        self.entries: list[Json] = []  # with the fields of the message InventoryEntry, oldest first
        while "next_cursor" in page:
            page = self._server.call("import_inventory", scope=self._scope, cursor=page["next_cursor"])
            self.entries += [_ABSENT | entry for entry in page["entries"]]
        self.entries.sort(key=lambda entry: entry["created_at"])
        self.by_id = {entry["id"]: entry for entry in self.entries}
        self.syncs: list[Json] = page.get("syncs", [])
        self.portal_url: str = page["portal_url"]

    def fetch(self, names: Iterable[Name]) -> None:
        """Loads many revisions at once, so that `revision` need not make a call for each."""
        self._fetched |= get_revisions(self._server, (name for name in names if name not in self._fetched))

    def revision(self, entry: Json, number: int = 0) -> Json:
        """Returns a revision of the entry, by default the newest."""
        self.fetch([name := (entry["id"], number or entry["latest_revision"])])
        if name not in self._fetched:
            raise NotFound(f"The memory {entry['id']} went away during the import. Run it again.")
        return self._fetched[name]

    def says(self, entry: Json, record: Record) -> bool:
        if is_exactly(record, entry):
            return True
        return comparable(self.revision(entry), record) == comparable(record.content, record)
