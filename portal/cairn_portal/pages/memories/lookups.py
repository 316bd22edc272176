"""Reads of a memory that several pages make."""

import asyncio

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1 import search_pb2
from cairn_api.v1.types_pb2 import Memory
from cairn_core.errors import Forbidden, InvalidDestination, Unavailable
from cairn_core.scopes import PERSONAL
from cairn_core.vocabulary import NOTE_KINDS
from cairn_portal.visitor import Visit

_SIMILAR_PER_LEVEL = 3


async def get_memory(visit: Visit, memory_id: str, revision: int = 0) -> Memory:
    request = pb.GetMemoryRequest(id=memory_id, revision=revision)
    return (await visit.call(visit.services.memory.GetMemory, request)).memory


async def get_to_change(visit: Visit, memory_id: str) -> Memory:
    """For a form's page, so that a reader is refused before typing."""
    found = await visit.call(visit.services.memory.GetMemory, pb.GetMemoryRequest(id=memory_id))
    if found.role == "reader":
        raise Forbidden(f"You can read {found.memory.scope} but not write there.", needs="writer")
    return found.memory


def _are_comparable(hit: Memory, memory: Memory) -> bool:
    """A task, a table or a secret can repeat only one of its own kind."""
    return hit.kind == memory.kind or {hit.kind, memory.kind} <= {*NOTE_KINDS, "skill"}


async def find_similar(visit: Visit, memory: Memory, scope: str, by_meaning: bool) -> list[Memory] | None:
    async def near(path: str) -> list[Memory]:
        request = search_pb2.FindSimilarRequest(
            scope=path,
            title=memory.title,
            body=memory.body,
            except_id=memory.id,
            limit=2 * _SIMILAR_PER_LEVEL,  # some may be left out below
            by_meaning=by_meaning,
        )
        hits = (await visit.call(visit.services.search.FindSimilar, request)).results
        return [hit for hit in hits if hit.scope != PERSONAL and _are_comparable(hit, memory)][:_SIMILAR_PER_LEVEL]

    # The ancestors are asked apart, so that a project's near twins cannot crowd out an organization's rule.
    parent = scope.rpartition("/")[0] if by_meaning else ""
    try:
        levels = await asyncio.gather(*(near(path) for path in (scope, parent) if path))
    except (Unavailable, InvalidDestination):
        return None
    return list({hit.id: hit for hits in levels for hit in hits}.values())


async def get_history(visit: Visit, memory_id: str) -> pb.GetMemoryResponse:
    """With its events, and the time of each revision."""
    request = pb.GetMemoryRequest(id=memory_id, history=True, lean_history=True)
    return await visit.call(visit.services.memory.GetMemory, request)
