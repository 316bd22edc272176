"""Which imported file a link means. A link that could mean two files means neither."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import unquote

from cairn_core.text.normal_forms import normalized

_NUMBERED = re.compile(r"(?:adr[_-]?)?0*(\d{1,6})(?![\d]|-\d\d-\d\d)", re.IGNORECASE)
_ENDING = re.compile(r"(?:\.(?:md|markdown|mdx|mdc|rst|adoc|asciidoc|html?|erb))+$", re.IGNORECASE)
_INDEX = re.compile(r"/(?:_?index|readme)$", re.IGNORECASE)
_ON_A_BRANCH = re.compile(r"/(?:-/blob|blob|tree|src/branch|src/commit|src)/[^/]+(/.*)")
_MAX_WIKI_DEPTH = 6
_ORDER_PREFIX = re.compile(r"/\d{1,3}[-_]")
_MAX_DEPTH = 30


@dataclass(frozen=True)
class Target:
    memory_id: str
    path: str  # absolute, with forward slashes
    part: str
    kind: str
    labels: Sequence[str] = ()  # by which reStructuredText refers to a place in it
    names: Sequence[str] = ()  # its title and aliases
    address: str = ""  # what its front matter calls it on its site: from the site's root, or from its folder


def _page(path: str) -> str:
    """Reduces a page's address or its file's path to the part that the two share."""
    return _INDEX.sub("", _ENDING.sub("", normalized("NFC", path)))


def _wiki_name(name: str) -> str:
    """A code host's wiki writes a hyphen for each space in a page's name."""
    return " ".join(normalized("NFC", name).lower().replace("-", " ").split()).strip("/")


def page_name(stem: str) -> str:
    """Logseq spells the slash in a page's name in two ways."""
    return unquote(stem.replace("___", "/")) if "___" in stem or "%2F" in stem else stem


def _endings(page: str) -> list[str]:
    """The longest first."""
    return [page[slash.start() :] for slash in list(re.finditer("/", page))[-_MAX_DEPTH:]]


def _address(target: Target, page: str) -> str:
    """Sites leave out the numbers that put files in order."""
    if target.address:
        page = _page(posixpath.normpath(posixpath.join(posixpath.dirname(target.path), target.address)))
    return _ORDER_PREFIX.sub("/", page)


class References:
    def __init__(self, targets: Iterable[Target], repository: str) -> None:
        self._repository = repository.lower()
        self._by_page: dict[str, list[Target]] = defaultdict(list)
        self._named: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)  # pages, by form and words
        for target in targets:
            self._by_page[page := _page(target.path)].append(target)
            names = [("ending", ending) for ending in _endings(page)]
            names += [("wiki", _wiki_name(page_name(ending))) for _, ending in names[-_MAX_WIKI_DEPTH:]]
            names += [("alias", _wiki_name(name)) for name in target.names if not target.part]
            names += [("ref", label.lower()) for label in target.labels]
            if (address := _address(target, page)) != page:
                names += [("address", address), *(("address ending", ending) for ending in _endings(address))]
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
            page = _page(posixpath.normpath(address))
            found_page = self._only("ending", page) or self._only("address ending", page) or self._by_address([page])
            roots = reversed(PurePosixPath(origin).parents[:_MAX_DEPTH])
            above = next((f"{root}{page}" for root in roots if f"{root}{page}" in self._by_page), "")
            return found_page or self._only("alias", _wiki_name(address)) or above
        # A site that serves each page as a folder counts from one level further down.
        pages = [_page(posixpath.normpath(f"{base}/{address}")) for base in (posixpath.dirname(origin), _page(origin))]
        return next((page for page in pages if page in self._by_page), "") or self._by_address(pages)

    def _by_address(self, pages: Iterable[str]) -> str:
        """A site's root may be any folder."""
        endings = (ending for page in pages for ending in _endings(_ORDER_PREFIX.sub("/", page)))
        return next(filter(None, (self._only("address", ending) for ending in endings)), "")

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
