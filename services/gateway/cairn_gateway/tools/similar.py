"""The memories near a write's text. No failure here may turn a write into one."""

import asyncio
from contextlib import suppress

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1 import search_pb2, types_pb2
from cairn_core.errors import CairnError
from cairn_core.kinds.tasks import OUTCOMES
from cairn_core.scopes import PERSONAL
from cairn_gateway import replies
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit

Found = search_pb2.FindSimilarResponse | None  # None where the lookup failed

_TIMEOUT_S = 0.5
_SIMILAR = 3
_ASKED = 8  # since some are passed over
_APART = ("task", "table", "secret")
_MOST_UNCHECKED_CHARS = 4000


async def _find(visit: Visit, request: search_pb2.FindSimilarRequest) -> Found:
    with suppress(CairnError):
        return await visit.call(visit.services.search.FindSimilar, request, _TIMEOUT_S)
    return None


def _could_stand_for(hit: types_pb2.Memory, memory: types_pb2.Memory) -> bool:
    """The writer is told to keep one of two that say the same. A task is no lesson, and a finished one no new job."""
    if hit.kind in _APART or memory.kind in _APART:
        return hit.kind == memory.kind and hit.task_state not in OUTCOMES
    return True


def _told(visit: Visit, memory: types_pb2.Memory, found: Found) -> Json:
    if found is None:
        return {"similar": [], "degraded": "The memory is stored, but similar ones could not be looked up."}
    others = [hit for hit in found.results if hit.id != memory.id and _could_stand_for(hit, memory)][:_SIMILAR]
    similar = replies.fitting(map(replies.hit_json, others), visit.settings.max_reply_chars // 5)
    degraded = f"The memory is stored, but the list of similar ones may be incomplete. {found.degraded}"
    return {"similar": similar} | ({"degraded": degraded} if found.degraded else {})


async def similar_to(visit: Visit, memory: types_pb2.Memory) -> Json:
    request = search_pb2.FindSimilarRequest(
        scope=memory.scope, title=memory.title, body=memory.body, except_id=memory.id, limit=_ASKED
    )
    return _told(visit, memory, await _find(visit, request))


async def create_beside_similar(
    visit: Visit, request: pb.CreateMemoryRequest
) -> tuple[pb.CreateMemoryResponse, Json | None]:
    """The model takes as long as the write, so a short note's lookup runs beside it. None is for `similar_to`."""
    content, scope = request.content, request.scope or PERSONAL
    creating = visit.call(visit.services.memory.CreateMemory, request)
    if request.supersedes or content.files or len(content.title) + len(content.body) > _MOST_UNCHECKED_CHARS:
        return await creating, None
    early = search_pb2.FindSimilarRequest(
        scope=scope, title=content.title, body=content.body, limit=_ASKED, is_unscanned=True
    )
    found, made = await asyncio.gather(_find(visit, early), creating)
    if made.memory.scope != scope or (found and found.is_too_early):
        return made, None
    return made, _told(visit, made.memory, found)
