"""Which memories a page links to. A link that could mean two files means neither."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from cairn_cli.importer.formats.aliases import page_name
from cairn_cli.importer.record import Record
from cairn_cli.importer.sync.inventory import Inventory
from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.matching import is_known_import
from cairn_cli.importer.sync.sources import Sources
from cairn_cli.importer.sync.upload import Plan, change_to
from cairn_cli.output import Json
from cairn_core.text.normal_forms import normalized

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
_NUMBERED = re.compile(r"(?:adr[_-]?)?0*(\d{1,6})(?![\d]|-\d\d-\d\d)", re.IGNORECASE)
_ENDING = re.compile(r"(?:\.(?:md|markdown|mdx|mdc|rst|adoc|asciidoc|html?|erb))+$", re.IGNORECASE)
_INDEX = re.compile(r"/(?:_?index|readme)$", re.IGNORECASE)
_ON_A_BRANCH = re.compile(r"/(?:-/blob|blob|tree|src/branch|src/commit|src)/[^/]+(/.*)")
_MAX_WIKI_DEPTH = 6
_MAX_REFERENCES = 100  # of one revision, as the server has it


@dataclass(frozen=True)
class Target:
    memory_id: str
    path: str  # absolute, with forward slashes
    part: str
    kind: str
    body: str = ""  # for its labels, where this run has read it
    names: Sequence[str] = ()  # its title and aliases


def _page(path: str) -> str:
    """What a site's address for the page has in common with its file."""
    return _INDEX.sub("", _ENDING.sub("", normalized("NFC", path)))


def _wiki_name(name: str) -> str:
    """A code host's wiki writes a hyphen for each space in a page's name."""
    return " ".join(normalized("NFC", name).lower().replace("-", " ").split()).strip("/")


def links_in(body: str) -> list[tuple[str, str]]:
    """Each as its form (path, wiki, ref or number) and its words."""
    if not any(mark in body for mark in ("]", ":`", ">`_", "ADR")):
        return []
    prose = _CODE.sub("", body) if "```" in body or "~~~" in body else body
    found = []
    for link in _TARGET.finditer(prose):
        form = "ref" if link["role"] == "ref" else "wiki" if link["wiki"] else "path"
        found.append((form, link[link.lastgroup or 0].strip()))
    return list(dict.fromkeys(found + [("number", number) for number in _RECORD_NUMBER.findall(prose)]))


class References:
    def __init__(self, targets: Iterable[Target], repository: str) -> None:
        self._repository = repository.lower()
        self._by_page: dict[str, list[Target]] = defaultdict(list)
        self._named: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)  # pages, by form and words
        for target in targets:
            self._by_page[page := _page(target.path)].append(target)
            names = [("ending", page[slash.start() :]) for slash in re.finditer("/", page)]
            names += [("wiki", _wiki_name(page_name(ending))) for _, ending in names[-_MAX_WIKI_DEPTH:]]
            names += [("alias", _wiki_name(name)) for name in target.names if not target.part]
            names += [("ref", label.lower()) for label in _LABEL.findall(target.body)]
            if target.kind == "decision" and (numbered := _NUMBERED.match(page.rpartition("/")[2])):
                names += [("number", numbered[1]), ("number", f"{page.rpartition('/')[0]}/{numbered[1]}")]
            for name in names:
                self._named[name][page] = None

    def _only(self, form: str, words: str) -> str:
        pages = self._named.get((form, words), ())
        return next(iter(pages)) if len(pages) == 1 else ""

    def _by_path(self, address: str, origin: str) -> str:
        if self._repository and address.lower().startswith(f"{self._repository}/"):
            address = found[1] if (found := _ON_A_BRANCH.match(address, len(self._repository))) else ""
        if not address or re.match(r"[A-Za-z][\w+.-]*:|//", address):
            return ""
        if address.startswith("/"):  # from the root of the repository, or of a site inside it
            return self._only("ending", _page(posixpath.normpath(address))) or self._only("alias", _wiki_name(address))
        # A site that serves each page as a folder counts from one level further down.
        pages = (_page(posixpath.normpath(f"{base}/{address}")) for base in (posixpath.dirname(origin), _page(origin)))
        return next((page for page in pages if page in self._by_page), "")

    def _by_wiki_name(self, address: str, origin: str) -> str:
        """By the end of its path, or else beside the linking page, or else by a title or an alias."""
        name = _wiki_name(_ENDING.sub("", address))
        return self._only("wiki", name) or self._by_path(address, origin) or self._only("alias", name)

    def _meant(self, form: str, words: str, origin: str) -> Iterator[str]:
        address, _, part = words.partition("#")
        if form == "path":
            page = self._by_path(address := unquote(address.partition("?")[0]), origin)
            if not page and re.fullmatch(r"[^.:/][^:]*\.md", address):  # Obsidian writes the shortest path that tells
                page = self._only("ending", _page(f"/{address}"))
        elif form == "wiki":
            page = self._by_wiki_name(address.rstrip("\\").strip(), origin)  # a table escapes the bar that follows
        elif form == "number":
            page = self._only(form, f"{posixpath.dirname(_page(origin))}/{words}") or self._only(form, words)
        else:
            page = self._only(form, _page(address).lower())
        if targets := self._by_page.get(page):
            yield next((target for target in targets if target.part == part), targets[0]).memory_id

    def meant_by(self, links: Iterable[tuple[str, str]], origin: str) -> list[str]:
        return list(dict.fromkeys(memory_id for link in links for memory_id in self._meant(*link, origin)))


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
                record.body,
                (record.title, *record.aliases),
            )
    for entry in inventory.entries:
        is_other = entry["id"] not in found and entry["status"] == "active" and is_known_import(entry)
        if is_other and (path := places.path_of(entry["source"])):
            yield Target(
                entry["id"], path.as_posix(), entry["source"].partition("#")[2], entry["kind"], names=[entry["title"]]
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
    """Links the copies as the originals were. The mirror and earlier exports list no links, so the texts count too."""
    copies = {r: (item, item.memory) for r, item in items.items() if r.exported_id and item.memory}
    copy_of = {record.exported_id: entry["id"] for record, (_, entry) in copies.items()}
    files = {
        record: Target(entry["id"], f"/{unquote(link)}", part, record.kind, record.body, [record.title])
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
