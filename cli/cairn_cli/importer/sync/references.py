"""Records which memories a page links to."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import unquote

from cairn_cli.importer.record import Record
from cairn_cli.importer.sync.inventory import Inventory
from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.matching import is_known_import
from cairn_cli.importer.sync.sources import Sources
from cairn_cli.importer.sync.upload import Plan, change_to
from cairn_cli.output import Json
from cairn_core.text.page_links import References, Target

_CODE = re.compile(r"^[ \t>]*+(```+|~~~+)[^\n`]*+\n(?s:.*?)(?:^[ \t>]*+\1|\Z)", re.MULTILINE)
_TARGET = re.compile(
    r"\]\(\s*+(?:<(?P<spaced>[^<>\n]{1,500}+)>|(?P<inline>[^\s()]{1,500}+))"
    r"|^ {0,3}\[[^][\n]{1,200}+\]:[ \t]*+<?(?P<defined>[^\s>]{1,500}+)"
    r"|\[\[(?P<wiki>[^][|\n]{1,200}+)"
    r"|:(?P<role>doc|ref):`(?:[^`<]{0,300}+<)?(?P<named>[^`<>\n]{1,300}+)>?`"
    r"|<(?P<embedded>[^<>\s]{1,500}+)>`_",
    re.MULTILINE,
)
_RECORD_NUMBER = re.compile(r"ADR[ _#-]?0*(\d{1,6})\b")
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LABEL = re.compile(r"^\.\. _([^:\n]{1,300}+):[ \t]*+$", re.MULTILINE)
_MAX_REFERENCES = 100  # of one revision, as the server has it


def links_in(body: str) -> list[tuple[str, str]]:
    """Returns each link's form (path, wiki, ref or number) and its target."""
    if not any(mark in body for mark in ("]", ":`", ">`_", "ADR")):
        return []
    prose = _CODE.sub("", body) if "```" in body or "~~~" in body else body
    found = []
    for link in _TARGET.finditer(prose):
        form = "ref" if link["role"] == "ref" else "wiki" if link["wiki"] else "path"
        found.append((form, link[link.lastgroup or 0].strip()))
    return list(dict.fromkeys(found + [("number", number) for number in _RECORD_NUMBER.findall(prose)]))


def targets(items: Mapping[Record, Item], inventory: Inventory, places: Sources) -> Iterator[Target]:
    """This run's memories, then those of earlier imports from the same repository."""
    found = set()
    for record, item in items.items():
        if item.memory and not record.exported_id:
            found.add(item.memory["id"])
            yield Target(
                item.memory["id"],
                record.path.as_posix(),
                record.part,
                record.kind,
                _LABEL.findall(record.body),
                (record.title, *record.aliases),
                record.address,
            )
    for entry in inventory.entries:
        is_other = entry["id"] not in found and entry["status"] == "active" and is_known_import(entry)
        if is_other and (path := places.path_of(entry["source"])):
            yield Target(
                entry["id"],
                path.as_posix(),
                entry["source"].partition("#")[2],
                entry["kind"],
                names=[entry["title"]],
                address=entry.get("address", ""),
            )


def _linking(item: Item, entry: Json, meant: Iterable[str]) -> Plan:
    known = set(entry.get("refers_to", ()))
    new = [other for other in dict.fromkeys(meant) if other not in known and other != entry["id"]]
    new = new[: max(_MAX_REFERENCES - len(known), 0)]
    return [(item, change_to(entry, "refer", refers_to=new))] if new else []


def plan(items: Sequence[Item], known_targets: Iterable[Target], repository: str) -> Plan:
    """Adds the links between files that their memories do not have yet."""
    linking = [
        (i, i.memory, links) for i in items if i.memory and i.is_its_files and (links := links_in(i.record.body))
    ]
    references, changes = References(known_targets if linking else (), repository), []
    for item, entry, links in linking:
        changes += _linking(item, entry, references.meant_by(links, item.record.path.as_posix()))
    return changes


def plan_for_export(items: Mapping[Record, Item], places: Sources) -> Plan:
    """Links copies as their originals were linked. Where an export lists no links, the text is searched."""
    copies = {r: (item, item.memory) for r, item in items.items() if r.exported_id and item.memory}
    copy_of = {record.exported_id: entry["id"] for record, (_, entry) in copies.items()}
    files = {
        record: Target(entry["id"], f"/{unquote(link)}", part, record.kind, _LABEL.findall(record.body), [record.title])
        for record, (_, entry) in copies.items()
        for link, _, part in [places.identity(record.source).rpartition("://")[2].lstrip("/").partition("#")]
    }
    references, changes = References((file for file in files.values() if file.path != "/"), ""), []
    for record, (item, entry) in copies.items():
        if item.action in ("created", "updated") or not (item.owns_memory or item.action == "failed"):
            named = [copy_of.get(one, one) for one in (*record.exported_links, *_ID.findall(record.body))]
            found = [] if record.exported_links else references.meant_by(links_in(record.body), files[record].path)
            changes += _linking(item, entry, [*filter(_ID.fullmatch, named), *found])
    return changes
