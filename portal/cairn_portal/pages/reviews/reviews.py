"""The review queue, a review's page, and approving several at once."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Request, Response

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.imports_pb2 import ListBatchesRequest, ListBatchesResponse
from cairn_api.v1.types_pb2 import Review
from cairn_core.errors import CairnError, Conflict, NotFound, require_at_most, require_one_of
from cairn_portal.forms import (
    REFUSALS,
    Asked,
    Fields,
    Posted,
    already_done,
    at_own_address,
    blaming,
    read_form,
    see,
    submit,
)
from cairn_portal.pages.conflicts.pairs import get_pair
from cairn_portal.pages.files.folder import AMONG_OTHERS_BYTES
from cairn_portal.pages.imports.doubts import doubts_of, leave_out
from cairn_portal.pages.memories import restoring
from cairn_portal.pages.reviews.details import ReviewDetails, gather_details, get_review, what_changed
from cairn_portal.resubmission import require_own_decision
from cairn_portal.text.triggers import try_line
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_PAGE_ROWS = 20
_GATHERED_AT_ONCE = 4
_CONFLICTS_IN_FULL = 2
_FILTERS = ("scope", "type", "raised_by", "all")
_REQUESTS = ("approve", "retire", "supersede", "promote", "restore")


async def _list_queue(visit: Visit, asked: Fields, types: Sequence[str], offset: int = 0) -> pb.ListQueueResponse:
    request = pb.ListQueueRequest(
        scope=asked["scope"],
        raised_by=asked["raised_by"],
        types=[asked["type"]] if asked["type"] else types,
        limit=_PAGE_ROWS,
        offset=offset,
        as_overview=bool(asked["all"]),
    )
    return await visit.call(visit.services.memory.ListQueue, request)


@router.get("/reviews")
async def queue(visit: Visitor, asked: Asked) -> Response:
    found, offset, error = pb.ListQueueResponse(), asked.number("offset", 0), None
    imports = ListBatchesResponse()
    try:
        found, imports = await asyncio.gather(
            _list_queue(visit, asked, (), offset), visit.call(visit.services.imports.ListBatches, ListBatchesRequest())
        )
    except REFUSALS as refusal:
        error = blaming(refusal)
    return visit.page(
        "reviews/queue.html",
        queue=found,
        imports=imports,
        error=error,
        form=asked.only(*_FILTERS),
        offset=offset,
        page_rows=_PAGE_ROWS,
    )


@router.get("/reviews/together")
async def bulk_approval(visit: Visitor, request: Request, asked: Asked) -> Response:
    """Approving in bulk starts here and not in the queue, so that nobody approves a title alone."""
    review_ids = asked.ticked("review")
    require_at_most("review", len(review_ids), _PAGE_ROWS, "items")
    if not review_ids:
        waiting = await _list_queue(visit, asked, _REQUESTS)
        review_ids = [item.review_id for item in waiting.items if item.review_id]
    if elsewhere := at_own_address(request, review=review_ids):
        return elsewhere
    turns = asyncio.Semaphore(_GATHERED_AT_ONCE)

    async def gather(review_id: str) -> ReviewDetails | None:
        async with turns:
            with suppress(NotFound):
                return await gather_details(visit, review_id, AMONG_OTHERS_BYTES)
            return None

    reviews = await asyncio.gather(*map(gather, review_ids))
    undecided = [details for details in reviews if details and details.can_decide and details.review.state == "open"]
    doubts = await doubts_of(visit, [details.review.id for details in undecided])
    return visit.page(
        "reviews/bulk_approval.html", reviews=undecided, doubts=doubts, left_out=len(reviews) - len(undecided)
    )


async def _decide(visit: Visit, decision: pb.DecideReviewRequest) -> Review:
    decided = (await visit.call(visit.services.memory.DecideReview, decision)).review
    require_own_decision(visit, decided, decision.reason)
    return decided


@router.post("/reviews/together")
async def approve_in_bulk(visit: Visitor, request: Request) -> Response:
    """Skips a review that changed after the page was shown, and still approves the others."""
    form = await read_form(request)
    shown = form.ticked_revisions("shown", _PAGE_ROWS)
    decisions = [pb.DecideReviewRequest(id=review_id, revision=revision, approve=True) for review_id, revision in shown]
    approved: list[Review] = []
    refused: list[tuple[Review | None, CairnError]] = []
    for decision in decisions:
        try:
            approved.append(await _decide(visit, decision))
        except REFUSALS as refusal:
            refused.append((await _review_if_visible(visit, decision.id), refusal))
    if approved:
        await leave_out(visit, form["listed"].split()[:_PAGE_ROWS], dict(shown))
    return visit.page("reviews/bulk_approved.html", 409 if refused else 200, approved=approved, refused=refused)


async def _review_if_visible(visit: Visit, review_id: str) -> Review | None:
    with suppress(*REFUSALS):
        return (await get_review(visit, review_id)).review
    return None


async def _review_page(
    visit: Visit, review_id: str, asked: Fields, form: Fields, error: CairnError | None = None
) -> Response:
    details = await gather_details(visit, review_id)
    in_full = (
        details.conflicts[:_CONFLICTS_IN_FULL] if details.review.action == "approve" and details.can_decide else ()
    )
    return visit.page(
        "reviews/review.html",
        details=details,
        pairs=[(await get_pair(visit, conflict.id)).led_by(details.review.memory_id) for conflict in in_full],
        change=await what_changed(visit, details.review) if details.review.state == "void" else None,
        previous=await _review_if_visible(visit, asked["after"]) if asked["after"] else None,
        trial=details.subject and await try_line(details.subject.memory, asked["line"], asked["path"]),
        filters=asked.only(*_FILTERS),
        error=error,
        form=form,
    )


@router.get("/reviews/{review_id}")
async def review(visit: Visitor, review_id: str, asked: Asked) -> Response:
    return await _review_page(visit, review_id, asked, Fields(go_on="yes"))


async def _next_review_id(visit: Visit, asked: Fields) -> str:
    with suppress(*REFUSALS):  # the decision stands, whether or not the queue answers
        waiting = await _list_queue(visit, asked.only("scope", "type", "raised_by"), _REQUESTS)
        return next((item.review_id for item in waiting.items if item.review_id), "")
    return ""


@router.post("/reviews/{review_id}")
async def decide(visit: Visitor, review_id: str, asked: Asked, form: Posted) -> Response:
    try:
        request = pb.DecideReviewRequest(
            id=review_id,
            revision=form.number("revision"),
            approve=require_one_of("decision", form["decision"], ("approve", "reject")) == "approve",
            reason=form["reason"],
        )
        if request.approve and "replacement_id" in form:
            await restoring.with_choice(visit, request, form, (await get_review(visit, review_id)).replacement)
        decided = await _decide(visit, request)
    except REFUSALS as refusal:
        return await _review_page(visit, review_id, asked, form, refusal)
    if form["go_on"] and (next_id := await _next_review_id(visit, asked)):
        return see(f"/reviews/{next_id}", after=decided.id, done="decided", **asked.only(*_FILTERS))
    return see(f"/reviews/{decided.id}", done="decided")


@router.post("/reviews/{review_id}/take-back")
async def take_back(visit: Visitor, review_id: str, form: Posted) -> Response:
    async def change() -> Response:
        ended = (
            await visit.call(visit.services.memory.WithdrawRequest, pb.WithdrawRequestRequest(id=review_id))
        ).review
        if ended.state != "void":
            raise already_done(ended.decided_by, f"{ended.state} this")
        if ended.moved_to:
            raise Conflict("This request has moved to another review, so nothing was taken back.")
        return see(f"/reviews/{ended.id}", done="decided")

    return await submit(change, partial(_review_page, visit, review_id, Fields(), form))
