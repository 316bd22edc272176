"""A memory's revisions and events, and the memories before and after it."""

from contextlib import suppress

from fastapi import APIRouter, Response

from cairn_api.v1.types_pb2 import Memory
from cairn_core.errors import NotFound
from cairn_portal.forms import Asked
from cairn_portal.pages.memories.lookups import get_history, get_memory
from cairn_portal.text.exact import exact
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_PAGE_REVISIONS = 10
_MAX_LINKS_EACH_WAY = 20


async def _linked(visit: Visit, start: Memory, forward: bool) -> list[Memory]:
    """Nearest first. It ends at a memory that the visitor may not read."""
    reached, seen = [start], {start.id}
    for memory in reached:
        earlier = memory.supersedes_all or [memory.supersedes]
        for memory_id in [memory.superseded_by or memory.promoted_to] if forward else earlier:
            if memory_id and memory_id not in seen and len(seen) <= _MAX_LINKS_EACH_WAY:
                seen.add(memory_id)
                with suppress(NotFound):
                    reached.append(await get_memory(visit, memory_id))
    return reached[1:]


@router.get("/memories/{memory_id}/history")
async def history(visit: Visitor, memory_id: str, asked: Asked) -> Response:
    found = await get_history(visit, memory_id)
    memory = found.memory
    newest = min(asked.number("from", 0) or memory.latest_revision, memory.latest_revision)
    numbers = range(newest, max(newest - _PAGE_REVISIONS, 0), -1)
    revisions = {number: await get_memory(visit, memory_id, number) for number in (*numbers, numbers.stop) if number}
    return visit.page(
        "memories/history.html",
        memory=memory,
        revisions=[await exact(revisions[number], revisions.get(number - 1)) for number in numbers],
        written_at={revision.revision: revision.updated_at for revision in found.history},
        older=numbers.stop,
        events=found.events,
        is_audited=found.role == "maintainer",
        chain=[*reversed(await _linked(visit, memory, False)), memory, *await _linked(visit, memory, True)],
    )
