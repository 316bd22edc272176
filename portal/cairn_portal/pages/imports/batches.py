"""An import's page, where a maintainer decides on all of its reviews at once."""

from collections.abc import Sequence
from contextlib import suppress

from fastapi import APIRouter, Response

from cairn_api.v1 import imports_pb2 as pb
from cairn_api.v1.types_pb2 import Review
from cairn_core.errors import CairnError, Forbidden, InvalidArgument, require_one_of
from cairn_portal.forms import REFUSALS, Asked, Fields, Posted
from cairn_portal.pages.imports.doubts import leave_out
from cairn_portal.pages.imports.sheet import MAX_ITEMS, gather_sheet, get_batch
from cairn_portal.rendering import status_of
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_DECIDED_AT_ONCE = 100  # each such part holds the scope's lock


async def _batch_page(
    visit: Visit, batch_id: str, asked: Fields, form: Fields, error: CairnError | None = None
) -> Response:
    sheet = await gather_sheet(visit, batch_id, asked.number("offset", 0))
    # Someone who comes back after approving the others finds the ones that they doubted.
    is_begun = any(state in sheet.batch.states for state in ("approved", "rejected"))
    is_ticked = not error and (asked["ticked"] or ("none" if is_begun else "all")) == "all"
    return visit.page("imports/batch.html", sheet=sheet, is_ticked=is_ticked, form=form, error=error)


@router.get("/reviews/imports/{batch_id}")
async def batch(visit: Visitor, batch_id: str, asked: Asked) -> Response:
    return await _batch_page(visit, batch_id, asked, Fields())


def _ticked(form: Fields) -> list[pb.RevisionName]:
    if not (shown := form.ticked_revisions("shown", MAX_ITEMS)):
        raise InvalidArgument("Nothing was ticked, so nothing was decided.")
    return [pb.RevisionName(id=id_, revision=number) for id_, number in shown]


async def _waiting_ids(visit: Visit, batch_id: str, asked: Fields) -> list[str]:
    """The page's open reviews, for a form that did not send their ids."""
    return list((await get_batch(visit, batch_id, asked.number("offset", 0), MAX_ITEMS)).open_review_ids)


@router.post("/reviews/imports/{batch_id}")
async def decide_batch(visit: Visitor, batch_id: str, asked: Asked, form: Posted) -> Response:
    """Sent twice, it gives the same page twice."""
    answered: dict[str, Review] = {}
    refusals: list[CairnError] = []

    async def decide(names: Sequence[pb.RevisionName]) -> None:
        for start in range(0, len(names), _DECIDED_AT_ONCE):
            part = names[start : start + _DECIDED_AT_ONCE]
            request = pb.DecideBatchRequest(id=batch_id, reviews=part, approve=approve, reason=form["reason"])
            try:
                reply = await visit.call(visit.services.imports.DecideBatch, request)
            except Forbidden as refusal:  # every part is tried, so that one touch of a passkey covers them all
                refusals.append(refusal)
            else:
                answered.update((review.id, review) for review in reply.reviews)

    try:
        approve = require_one_of("decision", form["decision"], ("approve", "reject")) == "approve"
        ticked = _ticked(form)
        listed = form["listed"].split() or await _waiting_ids(visit, batch_id, asked)
        await decide(ticked)
        if approve and answered:
            await leave_out(visit, listed, {name.id for name in ticked})
        # A supersession waits for its successor's own approval, which may have been in a later part.
        await decide([name for name in ticked if name.id in answered and answered[name.id].state == "open"])
    except REFUSALS as refusal:
        refusals.append(refusal)
    error = next(iter(refusals), None)
    if error and not answered:
        return await _batch_page(visit, batch_id, asked, form, error)
    state, waiting = "approved" if approve else "rejected", None
    with suppress(*REFUSALS):  # the decision stands, whether or not this answers
        waiting = (await get_batch(visit, batch_id)).batch.states.get("open", 0)
    mine = {id_ for id_, review in answered.items() if (review.state, review.decided_by) == (state, visit.caller.name)}
    return visit.page(
        "imports/decided.html",
        status_of(error) if error or len(mine) == len(ticked) else 409,
        batch_id=batch_id,
        state=state,
        ticked=len(ticked),
        decided=[review.action for review in answered.values() if review.id in mine],
        others=[review for review in answered.values() if review.id not in mine],
        waiting=waiting,
        error=error,
    )
