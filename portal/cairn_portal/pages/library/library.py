"""A scope's imported files as a tree, and each file as one page."""

import asyncio
import posixpath
from collections.abc import Sequence

from fastapi import APIRouter, Response

from cairn_api.v1 import imports_pb2 as pb
from cairn_api.v1.types_pb2 import Memory
from cairn_core.errors import NotFound
from cairn_core.scopes import PERSONAL
from cairn_portal.forms import Asked, see
from cairn_portal.pages.library.shelf import as_trees, list_documents
from cairn_portal.pages.library.texts import read_file, uses_labels
from cairn_portal.pages.memories.lookups import get_memory
from cairn_portal.scope_tree import list_scopes
from cairn_portal.text.imported_files import imported_file
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_PAGE_SECTIONS, _PAGE_CHARS = 200, 200_000
_MAX_UNFOLDED_FILES = 150
_NEIGHBOURS = 15  # on each side


@router.get("/library")
async def library(visit: Visitor, asked: Asked) -> Response:
    scopes, libraries = await asyncio.gather(
        list_scopes(visit), visit.call(visit.services.imports.ListLibraries, pb.ListLibrariesRequest())
    )
    holding = sorted(libraries.scopes, key=lambda path: (path == PERSONAL, path))
    form = asked.only("scope", "path")
    if form["scope"] and form["scope"] not in (scope.path for scope in scopes):
        raise NotFound("There is no such scope, or you cannot read it.")
    scope = form["scope"] or next(iter(holding), "")
    wanted = form["path"].strip().removeprefix("./").casefold()
    documents = await list_documents(visit, scope) if scope else []
    documents = [one for one in documents if wanted in one.file.path.casefold() or wanted in one.title.casefold()]
    return visit.page(
        "library/library.html",
        scope=scope,
        holding=holding,
        trees=as_trees(documents),
        count=len(documents),
        is_unfolded=len(documents) <= _MAX_UNFOLDED_FILES,
        form=form,
    )


async def _one_page(visit: Visit, parts: Sequence[pb.LibraryPart]) -> list[Memory]:
    names = [pb.RevisionName(id=part.id, revision=part.revision) for part in parts[:_PAGE_SECTIONS]]
    reply = await visit.call(visit.services.imports.GetRevisions, pb.GetRevisionsRequest(revisions=names))
    memories, chars = [], 0
    for memory in reply.memories:
        if chars < _PAGE_CHARS:
            memories.append(memory)
        chars += len(memory.body)
    return memories


@router.get("/library/{memory_id}")
async def file_page(visit: Visitor, memory_id: str) -> Response:
    """The file that this memory is part of. One that is not in the library opens by itself."""
    asked = await get_memory(visit, memory_id)
    documents = await list_documents(visit, asked.scope, uses_labels(asked)) if imported_file(asked.source) else []
    document = next((one for one in documents if any(part.id == asked.id for part in one.parts)), None)
    if not document:
        return see(f"/memories/{asked.id}")
    start, memories = 0, await _one_page(visit, document.parts)
    if asked.id not in (memory.id for memory in memories):
        start = [part.id for part in document.parts].index(asked.id)
        memories = await _one_page(visit, document.parts[start:]) or [asked]
    in_repository = [one for one in documents if one.file.key[0] == document.file.key[0]]
    at, folder = in_repository.index(document), posixpath.dirname(document.file.path)
    nearby = in_repository[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]
    return visit.page(
        "library/file.html",
        scope=asked.scope,
        document=document,
        folder=folder,
        memories=memories,
        reading=await read_file(memories, documents, document.title),
        start=start,
        later=document.parts[start + len(memories) :],
        neighbours=[one for one in nearby if posixpath.dirname(one.file.path) == folder],
        previous=in_repository[at - 1] if at else None,
        following=next(iter(in_repository[at + 1 :]), None),
        at_source=imported_file(max(memories, key=lambda memory: memory.updated_at).source),
    )
