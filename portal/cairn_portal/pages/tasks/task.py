"""A task's page, with its notes and runs, and what a person can do from it."""

import asyncio
from collections.abc import Awaitable
from functools import partial

from fastapi import APIRouter, Response

from cairn_api.v1 import tasks_pb2 as pb
from cairn_api.v1.memory_pb2 import GetMemoryRequest
from cairn_core.errors import CairnError, InvalidState
from cairn_core.kinds.tasks import OBSTACLES
from cairn_portal.forms import Fields, Posted, see, submit
from cairn_portal.pages.files.folder import folder_of
from cairn_portal.text.exact import exact, readable
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_LEASE_S = 86_400  # a person does not renew by the minute


async def _page(visit: Visit, task_id: str, form: Fields, error: CairnError | None = None) -> Response:
    progress, found = await asyncio.gather(
        visit.call(visit.services.tasks.GetTask, pb.GetTaskRequest(id=task_id)),
        visit.call(visit.services.memory.GetMemory, GetMemoryRequest(id=task_id)),
        return_exceptions=True,  # so that a missing task always gets the same answer
    )
    if isinstance(progress, BaseException):
        raise progress
    if isinstance(found, BaseException):
        raise found
    card = progress.card
    can_accept = card.obstacle == "unaccepted" and card.creator == visit.caller.name
    return visit.page(
        "tasks/task.html",
        task=found.memory,
        found=found,
        progress=progress,
        card=card,
        obstacle=OBSTACLES.get(card.obstacle, ""),
        can_accept=can_accept,
        exact=await exact(found.memory),
        folder=await folder_of(visit, found.memory, None),
        # Whoever lets it run gets the exact text, since Markdown hides some of it.
        readable=None if can_accept else await readable(found.memory),
        form=form,
        error=error,
    )


@router.get("/tasks/{task_id}")
async def task(visit: Visitor, task_id: str) -> Response:
    return await _page(visit, task_id, Fields())


async def _act(visit: Visit, task_id: str, form: Fields, call: Awaitable[object], done: str) -> Response:
    async def change() -> Response:
        await call
        return see(f"/tasks/{task_id}", done=done)

    return await submit(change, partial(_page, visit, task_id, form))


@router.post("/tasks/{task_id}/claim")
async def claim(visit: Visitor, task_id: str, form: Posted) -> Response:
    async def take() -> None:
        request = pb.ClaimTaskRequest(id=task_id, lease_s=_LEASE_S, request_id=form.sending_key)
        claimed = await visit.call(visit.services.tasks.ClaimTask, request)
        if claimed.claim.state != "working":
            raise InvalidState(claimed.remark or "The claim that this form made has ended. Claim the task again.")

    return await _act(visit, task_id, form, take(), "claimed")


@router.post("/tasks/{task_id}/report")
async def report(visit: Visitor, task_id: str, form: Posted) -> Response:
    state = form["decision"]
    request = pb.ReportTaskRequest(claim=form["claim_id"], state=state, note=form["note"], request_id=form.sending_key)
    return await _act(visit, task_id, form, visit.call(visit.services.tasks.ReportTask, request), state)


@router.post("/tasks/{task_id}/reopen")
async def reopen(visit: Visitor, task_id: str, form: Posted) -> Response:
    request = pb.ReopenTaskRequest(id=task_id, note=form["note"])
    return await _act(visit, task_id, form, visit.call(visit.services.tasks.ReopenTask, request), "reopened")


@router.post("/tasks/{task_id}/accept")
async def accept(visit: Visitor, task_id: str, form: Posted) -> Response:
    request = pb.AcceptTaskRequest(id=task_id, revision=form.number("revision"))
    return await _act(visit, task_id, form, visit.call(visit.services.tasks.AcceptTask, request), "accepted")
