"""Memories' texts for reading, with their links and images."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup

from cairn_api.v1.types_pb2 import Memory
from cairn_core.attachments import stored_path
from cairn_core.text.page_links import References, Target
from cairn_core.text.sections import Layout
from cairn_portal.forms import url
from cairn_portal.pages.files.links import file_url
from cairn_portal.pages.library.shelf import Document, list_documents
from cairn_portal.text import markdown_page
from cairn_portal.text.imported_files import ImportedFile, imported_file
from cairn_portal.text.reading import MAX_PARSED_CHARS, Heading, Link, Links, Outline, Writer, anchor, is_on_the_web
from cairn_portal.visitor import Visit

_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//")
_MAY_LINK_NEARBY = re.compile(r"\](?:\(|: *+)(?!https?:)|\[\[|\{(?:doc|ref|toctree)\}")
_LINES = re.compile(r"#L\d")
_DEFINITION = re.compile(r"^(\[[^][\n]{1,200}+\]):[ \t]*+\S{1,2000}+[ \t]*+$", re.MULTILINE)
_MARKDOWN_SIGN = re.compile(r"^(?:#{1,6} \w|```\w)|\w\]\(\S", re.MULTILINE)
_MAX_DEFINITIONS = 200
_TOP = "/repository/"  # a README goes by its folder, so the top one needs a name too


class _Repository:
    """The imported files that a link in one of them can mean."""

    def __init__(self, documents: Sequence[Document], file: ImportedFile) -> None:
        self._address = file.repository
        self.documents = {one.parts[0].id: one for one in documents if one.file.key[0] == file.key[0]}

    @cached_property
    def references(self) -> References:
        targets = (
            Target(name, _TOP + one.file.path, "", "", list(one.parts[0].labels), [one.title], one.parts[0].address)
            for name, one in self.documents.items()
        )
        return References(targets, self._address)


class _MemoryLinks(Links):
    """To a stored file, or else to an imported page, or else to the code host, at the text's own commit."""

    def __init__(self, memory: Memory, repository: _Repository | None, rest_of_file: str = "") -> None:
        self._stored = {file.path: file for file in memory.files}
        self._file, self._repository, self._rest_of_file = imported_file(memory.source), repository, rest_of_file
        self.is_in_file = bool(self._file)

    def image(self, target: str) -> str:
        file = self._stored.get(stored_path(target) or "")
        return file_url(file) if file else ""

    def _to_page(self, target: str, form: str) -> Link | None:
        if not (self._file and self._repository) or _LINES.search(target):
            return None
        if not (meant := self._repository.references.meant_by([(form, target)], _TOP + self._file.path)):
            return None
        page = self._repository.documents[meant[0]]
        place = target if form == "ref" else target.partition("#")[2]
        title = page.parts[0].labels.get(target.lower(), "") if form == "ref" else page.title
        return Link(f"{page.url}#{anchor(place)}" if place else page.url, title.replace("`", ""))

    def to(self, target: str, form: str = "path") -> Link:
        if target.startswith("#"):
            return Link(self._rest_of_file + super().to(target).url)
        if form == "path" and (file := self._stored.get(stored_path(target) or "")):
            is_page = file.path.lower().endswith(".md")
            return Link(url(f"/files/{file.sha256}", {"path": file.path}) if is_page else file_url(file))
        if link := self._to_page(target, form):
            return link
        if is_on_the_web(target) or target.startswith("//"):
            return Link(f"https:{target}" if target.startswith("//") else target)
        is_relative = form == "path" and not _ELSEWHERE.match(target)
        return Link(self._file.at_source(target) if self._file and is_relative else "")


def _is_restructured_text(memory: Memory) -> bool:
    """A note in Markdown may cite such a file as its source."""
    if not ((file := imported_file(memory.source)) and file.is_restructured_text):
        return False
    return not _MARKDOWN_SIGN.search(memory.body) or Layout(memory.body).is_rst


def uses_labels(memory: Memory) -> bool:
    return ":ref:`" in memory.body or "{ref}`" in memory.body


def _rendered(memory: Memory, text: str, links: Links, outline: Outline) -> Markup | None:
    if len(text) > MAX_PARSED_CHARS:
        return None
    if _is_restructured_text(memory):
        from cairn_portal.text import restructured_text  # docutils is large, and few portals need it

        return restructured_text.rendered(text, Writer(text, links, outline))
    return markdown_page.rendered(text, Writer(text, links, outline))


def _with_definitions(memories: Sequence[Memory]) -> Iterator[str]:
    """Adds the link definitions from the file's other sections. An approved text takes them only from approved ones."""
    found = [(line, other) for other in memories for line in _DEFINITION.finditer(other.body)][:_MAX_DEFINITIONS]
    for memory in memories:
        lower = memory.body.lower()
        borrowed = [
            line[0]
            for line, other in found
            if other is not memory
            and line[1].lower() in lower
            and (other.trust == "approved" or memory.trust != "approved")
        ]
        yield "\n\n".join([memory.body, *borrowed])


@dataclass(frozen=True)
class Reading:
    texts: list[Markup | None]  # None for one that must be shown as written
    outline: list[Heading]


def _read(memories: Sequence[Memory], documents: Sequence[Document], title: str, rest_of_file: str = "") -> Reading:
    file, outline = imported_file(memories[0].source), Outline(title)
    repository = _Repository(documents, file) if file else None
    texts = [
        _rendered(memory, text, _MemoryLinks(memory, repository, rest_of_file), outline)
        for memory, text in zip(memories, _with_definitions(memories), strict=True)
    ]
    return Reading(texts, outline.entries)


async def read_file(memories: Sequence[Memory], documents: Sequence[Document], title: str) -> Reading:
    return await asyncio.to_thread(_read, memories, documents, title)


async def read_memory(visit: Visit, memory: Memory) -> Reading:
    """Formats one memory for its details page."""
    file, documents = imported_file(memory.source), []
    if file and (file.is_restructured_text or _MAY_LINK_NEARBY.search(memory.body)):
        documents = await list_documents(visit, memory.scope, uses_labels(memory))
    is_one_of_several = any(part.id == memory.id for one in documents if one.parts[1:] for part in one.parts)
    rest_of_file = f"/library/{memory.id}" if is_one_of_several else ""
    return await asyncio.to_thread(_read, [memory], documents, "", rest_of_file)
