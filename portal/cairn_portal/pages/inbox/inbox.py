"""The inbox: notes that may need a maintainer although nobody asked for a review, and retiring them in bulk."""

import asyncio
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Response

from cairn_api.v1 import upkeep_pb2 as pb
from cairn_api.v1.memory_pb2 import GetMemoryRequest, GetMemoryResponse, RetireMemoryRequest
from cairn_api.v1.types_pb2 import Memory
from cairn_core.errors import CairnError, Conflict, InvalidArgument, require_at_most
from cairn_portal import resubmission
from cairn_portal.forms import REFUSALS, Asked, Fields, Posted, see, submit
from cairn_portal.scope_tree import list_scopes, maintained
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_LIST_ROWS = 50
_CONFLICT_ROWS = 5


async def _page(visit: Visit, form: Fields, error: CairnError | None = None) -> Response:
    upkeep, scope = visit.services.upkeep, form["scope"]
    inbox, conflicts, scopes = await asyncio.gather(
        visit.call(upkeep.GetInbox, pb.GetInboxRequest(scope=scope, limit=_LIST_ROWS)),
        visit.call(upkeep.ListConflicts, pb.ListConflictsRequest(scope=scope, limit=_CONFLICT_ROWS)),
        list_scopes(visit),
    )
    return visit.page(
        "inbox/inbox.html",
        inbox=inbox,
        conflicts=conflicts,
        scopes=maintained(scopes),
        form=form,
        error=error,
    )


@router.get("/inbox")
async def inbox(visit: Visitor, asked: Asked) -> Response:
    return await _page(visit, asked.only("scope"))


async def _retire(visit: Visit, found: GetMemoryResponse, revision: int, reason: str) -> None:
    memory = found.memory
    if memory.status == "active" and found.open_reviews:
        raise Conflict(f"{found.open_reviews[0].requested_by.name} has asked for its review, so it is in the queue.")
    if memory.status == "active" and memory.trust == "approved":
        raise Conflict("It was approved after you opened the inbox.")
    if memory.latest_revision != revision:
        raise Conflict("It was edited after you opened the inbox.")
    request = RetireMemoryRequest(id=memory.id, expected_revision=revision, reason=reason)
    retired = (await visit.call(visit.services.memory.RetireMemory, request)).memory
    if retired.status != "retired":
        raise Conflict("It is approved by now, so its retirement waits for a review.")
    if memory.status == "retired":
        await resubmission.require_own_change(visit, retired, resubmission.RETIRED, reason)


@router.post("/inbox/retire")
async def retire(visit: Visitor, form: Posted) -> Response:
    """Skips a note that changed after the page was shown, and still retires the others."""

    async def change() -> Response:
        revisions = dict(form.ticked_revisions("unused" if form["decision"] == "unused" else "shown", 2 * _LIST_ROWS))
        require_at_most("reason", len(form["reason"]), visit.settings.max_note_chars, "characters")
        if not revisions:
            raise InvalidArgument("Nothing was retired: tick the notes first.")
        retired: list[Memory] = []
        refused: list[tuple[Memory | None, CairnError]] = []
        for memory_id, revision in revisions.items():
            memory = None
            try:
                found = await visit.call(visit.services.memory.GetMemory, GetMemoryRequest(id=memory_id))
                memory = found.memory
                await _retire(visit, found, revision, form["reason"])
                retired.append(memory)
            except REFUSALS as refusal:
                refused.append((memory, refusal))
        # A reason that was saved with the retired notes is not shown as lost.
        answering = replace(visit, posted=Fields() if retired else form.only("reason"))
        return answering.page(
            "inbox/bulk_retired.html", 409 if refused else 200, retired=retired, refused=refused, form=form
        )

    return await submit(change, partial(_page, visit, form))


@router.post("/inbox/questions")
async def keep_questions(visit: Visitor, form: Posted) -> Response:
    async def change() -> Response:
        request = pb.KeepQuestionsRequest(scope=form["of_scope"], keep=form["decision"] == "keep")
        await visit.call(visit.services.upkeep.KeepQuestions, request)
        return see("/inbox", scope=form["scope"], done="listening" if request.keep else "not-listening")

    return await submit(change, partial(_page, visit, form), "of_scope")
