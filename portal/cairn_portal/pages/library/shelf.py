"""The imported files of one scope."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cairn_api.v1 import imports_pb2 as pb
from cairn_portal.text.imported_files import ImportedFile, imported_file
from cairn_portal.visitor import Visit

_MAX_DEPTH = 20
_FIRST_NAMES = ("readme", "index", "_index", "intro", "introduction")


@dataclass
class Document:
    """A file, with the memories that came from it, in its order."""

    file: ImportedFile
    parts: list[pb.LibraryPart] = field(default_factory=list)

    @property
    def url(self) -> str:
        return f"/library/{self.parts[0].id}"

    @property
    def title(self) -> str:
        return self.parts[0].title if len(self.parts) == 1 else self.file.name


@dataclass
class Folder:
    documents: list[Document] = field(default_factory=list)
    folders: dict[str, "Folder"] = field(default_factory=dict)


def _reading_order(document: Document) -> tuple[str, list[str], bool, str]:
    *folders, name = document.file.path.casefold().split("/")
    return document.file.key[0], folders, name.partition(".")[0] not in _FIRST_NAMES, name


async def list_documents(visit: Visit, scope: str, with_labels: bool = False) -> list[Document]:
    """By repository and folder, with a folder's own page first."""
    request, parts = pb.ListLibraryPartsRequest(scope=scope, with_labels=with_labels), list[pb.LibraryPart]()
    while not parts or request.cursor:
        page = await visit.call(visit.services.imports.ListLibraryParts, request)
        if not page.parts:
            break
        parts += page.parts
        request.cursor = page.next_cursor
    documents: dict[tuple[str, str], Document] = {}
    for part in sorted(parts, key=lambda part: (part.position, part.created_at)):
        if file := imported_file(part.source):
            documents.setdefault(file.key, Document(file)).parts.append(part)
    return sorted(documents.values(), key=_reading_order)


def _joined(name: str, folder: Folder) -> tuple[str, Folder]:
    """A folder that holds only another is shown with it, as one."""
    while not folder.documents and len(folder.folders) == 1:
        ((inner, folder),) = folder.folders.items()
        name = f"{name}/{inner}"
    return name, _shortened(folder)


def _shortened(folder: Folder) -> Folder:
    return Folder(folder.documents, dict(_joined(*inner) for inner in folder.folders.items()))


def as_trees(documents: Iterable[Document]) -> dict[str, Folder]:
    """By the address of each repository."""
    trees: dict[str, tuple[str, Folder]] = {}
    for document in documents:
        _, folder = trees.setdefault(document.file.key[0], (document.file.repository, Folder()))
        for name in document.file.path.rsplit("/", _MAX_DEPTH)[:-1]:
            folder = folder.folders.setdefault(name, Folder())
        folder.documents.append(document)
    return {repository: _shortened(top) for repository, top in trees.values()}
