"""Gathers all that a maintainer should see before deciding."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.learning_pb2 import GetEvidenceRequest, GetEvidenceResponse
from cairn_api.v1.types_pb2 import Memory, Rejection, Review
from cairn_api.v1.upkeep_pb2 import MemoryConflict
from cairn_core.errors import NotFound
from cairn_portal.pages.conflicts.pairs import conflicts_of
from cairn_portal.pages.files.folder import ALONE_BYTES, Folder, folder_of, needs_reading
from cairn_portal.pages.memories.lookups import find_similar, get_history, get_memory
from cairn_portal.text.exact import Exact, exact
from cairn_portal.visitor import Visit

_MAX_MOVES = 10


@dataclass(frozen=True)
class ReviewDetails:
    review: Review
    can_decide: bool
    subject: Exact | None  # what the decision approves or ends; none for a void promotion
    replaced: Exact | None  # what a successor supersedes
    similar: list[Memory] | None  # none where search did not answer
    flags: Sequence[pb.Flag] = ()  # with their reasons, for whoever decides
    replacement: pb.Replacement = field(default_factory=pb.Replacement)
    conflicts: Sequence[MemoryConflict] = ()  # of the subject
    rejected_before: Rejection = field(default_factory=Rejection)
    folder: Folder | None = None

    @property
    def has_files_to_read(self) -> bool:
        puts_in_force = self.review.action in ("approve", "promote", "restore") or self.replaced
        return bool(self.subject and puts_in_force and needs_reading(self.subject.memory))

    evidence: GetEvidenceResponse = field(default_factory=GetEvidenceResponse)


@dataclass(frozen=True)
class Change:
    """What voided a review."""

    events: list[pb.Event]
    newer_text: Exact | None
    open_review: Review | None  # where its request is now, which may be decided too


async def get_review(visit: Visit, review_id: str) -> pb.GetReviewResponse:
    return await visit.call(visit.services.memory.GetReview, pb.GetReviewRequest(id=review_id))


async def gather_details(visit: Visit, review_id: str, file_bytes: int = ALONE_BYTES) -> ReviewDetails:
    found = await get_review(visit, review_id)
    review, is_open = found.review, found.review.state == "open"
    if not found.memory.id:
        return ReviewDetails(review, found.can_decide, None, None, [])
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
    return ReviewDetails(
        review,
        found.can_decide,
        shown,
        replaced,
        similar,
        found.open_flags,
        found.replacement,
        conflicts,
        found.rejected_before,
        await folder_of(visit, subject, before, file_bytes),
        await visit.call(visit.services.learning.GetEvidence, GetEvidenceRequest(id=subject.id)),
    )


async def _follow(visit: Visit, void: Review) -> Review | None:
    reached = void
    with suppress(NotFound):
        for _ in range(_MAX_MOVES):
            if reached.moved_to:
                reached = (await get_review(visit, reached.moved_to)).review
    return None if reached is void else reached


async def what_changed(visit: Visit, review: Review) -> Change:
    """Empty if the visitor cannot read the memory, as can happen to whoever decides its promotion."""
    events: list[pb.Event] = []
    newer_text, moved_to = None, await _follow(visit, review)
    sides = ((review.memory_id, review.revision), (review.successor_id, review.successor_revision))
    for memory_id, shown in filter(all, sides):
        with suppress(NotFound):
            now = await get_history(visit, memory_id)
            events += [event for event in now.events if event.at >= review.decided_at]
            if now.review.state == "open" and not (moved_to or review.reason):  # the first release stored neither
                moved_to = now.review
            if (head := now.memory.pending_revision or now.memory.revision) > shown:
                newer_text = await exact(*[await get_memory(visit, memory_id, number) for number in (head, shown)])
    return Change(sorted(events, key=lambda event: event.at)[:10], newer_text, moved_to)
