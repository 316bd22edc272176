"""Decides which requests start unticked in a bulk approval, and records those that are left unticked."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from cairn_api.v1 import imports_pb2 as pb
from cairn_portal.forms import REFUSALS
from cairn_portal.visitor import Visit


async def doubts_of(visit: Visit, review_ids: Iterable[str]) -> dict[str, list[pb.Doubt]]:
    found = await visit.call(visit.services.imports.ListDoubts, pb.ListDoubtsRequest(review_ids=review_ids))
    by_review = defaultdict(list)
    for doubt in found.doubts:
        by_review[doubt.review_id].append(doubt)
    return by_review


async def leave_out(visit: Visit, listed: Iterable[str], ticked: Collection[str]) -> None:
    """Records which requests were left unticked, so that they also start unticked after an edit."""
    if review_ids := [review_id for review_id in listed if review_id not in ticked]:
        with suppress(*REFUSALS):  # the decision stands, whether or not this answers
            await visit.call(visit.services.imports.LeaveOut, pb.LeaveOutRequest(review_ids=review_ids))
