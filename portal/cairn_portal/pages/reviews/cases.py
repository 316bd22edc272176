"""Gathers all that a maintainer should see before deciding."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1 import search_pb2
from cairn_api.v1.types_pb2 import Memory, Rejection, Review
from cairn_api.v1.upkeep_pb2 import MemoryConflict
from cairn_core.errors import InvalidDestination, NotFound, Unavailable
from cairn_core.scopes import PERSONAL
from cairn_portal.pages.upkeep.clashes import conflicts_of
from cairn_portal.text.exact import Exact, exact
from cairn_portal.visitor import Visit

_SIMILAR_PER_LEVEL = 3
_MAX_MOVES = 10


@dataclass(frozen=True)
class Case:
    review: Review
    can_decide: bool
    subject: Exact | None  # what the decision approves or ends; none for a void promotion
    replaced: Exact | None  # what a successor supersedes
    similar: list[Memory] | None  # none where search did not answer
    flags: Sequence[pb.Flag] = ()  # with their reasons, for whoever decides
    heir: pb.Heir = field(default_factory=pb.Heir)
    conflicts: Sequence[MemoryConflict] = ()  # of the subject
    rejected_before: Rejection = field(default_factory=Rejection)


@dataclass(frozen=True)
class Change:
    """What voided a review."""

    events: list[pb.Event]
    newer_text: Exact | None
    open_review: Review | None  # where its request is now, which may be decided too


async def get_memory(visit: Visit, memory_id: str, revision: int = 0) -> Memory:
    request = pb.GetMemoryRequest(id=memory_id, revision=revision)
    return (await visit.call(visit.services.memory.GetMemory, request)).memory


async def get_review(visit: Visit, review_id: str) -> pb.GetReviewResponse:
    return await visit.call(visit.services.memory.GetReview, pb.GetReviewRequest(id=review_id))


async def find_similar(visit: Visit, memory: Memory, scope: str, by_meaning: bool) -> list[Memory] | None:
    async def near(path: str) -> list[Memory]:
        request = search_pb2.FindSimilarRequest(
            scope=path,
            title=memory.title,
            body=memory.body,
            except_id=memory.id,
            limit=_SIMILAR_PER_LEVEL,
            by_meaning=by_meaning,
        )
        return list((await visit.call(visit.services.search.FindSimilar, request)).results)

    # The ancestors are asked apart, so that a project's near twins cannot crowd out an organization's rule.
    parent = scope.rpartition("/")[0] if by_meaning else ""
    try:
        levels = await asyncio.gather(*(near(path) for path in (scope, parent) if path))
    except (Unavailable, InvalidDestination):
        return None
    return list({hit.id: hit for hits in levels for hit in hits if hit.scope != PERSONAL}.values())


async def gather_case(visit: Visit, review_id: str) -> Case:
    found = await get_review(visit, review_id)
    review, is_open = found.review, found.review.state == "open"
    if not found.memory.id:
        return Case(review, found.can_decide, None, None, [])
    subject, before, replaced = found.memory, None, None
    if found.successor.id:
        subject, before, replaced = found.successor, found.memory, await exact(found.memory)
    elif is_open and found.in_force.id:
        before = found.in_force
    similar: list[Memory] | None = []
    conflicts: list[MemoryConflict] = []
    if is_open:
        similar, conflicts = await asyncio.gather(
            find_similar(visit, subject, review.deciding_scope, by_meaning=True),
            conflicts_of(visit, subject, but_with=review.memory_id if replaced else ""),  # replacing it settles that
        )
    similar = similar and [hit for hit in similar if hit.id != review.memory_id]
    shown = await exact(subject, before)
    return Case(
        review,
        found.can_decide,
        shown,
        replaced,
        similar,
        found.open_flags,
        found.heir,
        conflicts,
        found.rejected_before,
    )


async def _follow(visit: Visit, void: Review) -> Review | None:
    reached = void
    with suppress(NotFound):
        for _ in range(_MAX_MOVES):
            if reached.moved_to:
                reached = (await get_review(visit, reached.moved_to)).review
    return None if reached is void else reached


async def what_changed(visit: Visit, review: Review) -> Change:
    """Empty for the maintainer of a promotion's target who may not read its scope."""
    events: list[pb.Event] = []
    newer_text, moved_to = None, await _follow(visit, review)
    sides = ((review.memory_id, review.revision), (review.successor_id, review.successor_revision))
    for memory_id, shown in filter(all, sides):
        with suppress(NotFound):
            now = await visit.call(
                visit.services.memory.GetMemory, pb.GetMemoryRequest(id=memory_id, history=True, lean_history=True)
            )
            events += [event for event in now.events if event.at >= review.decided_at]
            if now.review.state == "open" and not (moved_to or review.reason):  # version 1 recorded neither
                moved_to = now.review
            if (head := now.memory.pending_revision or now.memory.revision) > shown:
                newer_text = await exact(*[await get_memory(visit, memory_id, number) for number in (head, shown)])
    return Change(sorted(events, key=lambda event: event.at)[:10], newer_text, moved_to)
