"""A memory's page, and what can be done from it."""

from dataclasses import replace
from functools import partial
from typing import Any

import grpc
from fastapi import APIRouter, Response

from cairn_api.v1 import memory_pb2 as pb
from cairn_core.errors import CairnError, Conflict
from cairn_core.scopes import PERSONAL
from cairn_portal import resubmission
from cairn_portal.forms import REFUSALS, Asked, Fields, Posted, see, submit
from cairn_portal.pages.dashboard.standing_rules import overflows
from cairn_portal.pages.files.folder import folder_of
from cairn_portal.pages.library.texts import read_memory
from cairn_portal.pages.memories import restoring
from cairn_portal.pages.memories.lookups import find_similar, get_memory
from cairn_portal.scope_tree import list_scopes, writable
from cairn_portal.text.exact import exact, readable
from cairn_portal.text.triggers import try_line
from cairn_portal.visitor import Visit, Visitor
from cairn_runtime import rpc
from cairn_runtime.catalogue import BUILTIN

router = APIRouter()


async def _page(visit: Visit, memory_id: str, asked: Fields, form: Fields, error: CairnError | None = None) -> Response:
    request = pb.GetMemoryRequest(
        id=memory_id, revision=asked.number("revision", 0), as_of=asked["as_of"], open_flags=not asked["as_of"]
    )
    found = await visit.call(visit.services.memory.GetMemory, request)
    memory = found.memory
    if memory.trust == BUILTIN:
        return visit.page("memories/builtin.html", memory=memory, readable=await readable(memory))
    is_live = memory.status == "active" and not asked["as_of"]
    is_pending = memory.revision == memory.pending_revision
    served = memory if not request.revision else await get_memory(visit, memory_id)
    is_served = memory.revision == served.revision
    is_approvable = is_live and memory.scope != PERSONAL and memory.trust != "approved" and (is_pending or is_served)
    is_blocked = bool(found.open_reviews) and all(review.action != "approve" for review in found.open_reviews)
    can_approve = is_approvable and found.role == "maintainer" and not is_blocked
    before = served if is_pending and is_live else None
    if isinstance(error, Conflict) and 0 < form.number("revision", 0) < memory.revision and not before:
        before = await get_memory(visit, memory_id, form.number("revision"))
    keeps_approved = is_live and is_served and found.role == "maintainer" and memory.trust == "approved"
    then_served = None
    if keeps_approved and memory.pending_revision:
        then_served = await exact(await get_memory(visit, memory_id, memory.pending_revision), memory)
    return visit.page(
        "memories/memory.html",
        found=found,
        memory=memory,
        exact=await exact(memory, before),
        folder=await folder_of(visit, memory, before),
        # Whoever can approve gets the exact text, since Markdown hides some of it.
        reading=None if can_approve or before else await read_memory(visit, memory),
        similar=await find_similar(visit, memory, memory.scope, by_meaning=False) if can_approve else [],
        share_to=writable(await list_scopes(visit)) if is_live and memory.scope == PERSONAL else [],
        then_served=then_served,
        trial=await try_line(memory, asked["line"], asked["path"]),
        like=asked["like"],
        overflows=await overflows(visit, [memory.scope] if keeps_approved and memory.pinned else []),
        drawn_from=resubmission.state_of(served),
        is_live=is_live,
        is_served=is_served,
        is_approvable=is_approvable,
        can_approve=can_approve,
        as_of=asked["as_of"],
        form=form,
        error=error,
    )


@router.get("/memories/{memory_id}")
async def memory(visit: Visitor, memory_id: str, asked: Asked) -> Response:
    return await _page(visit, memory_id, asked, Fields())


async def _refused(visit: Visit, memory_id: str, form: Fields, refusal: CairnError) -> Response:
    now, asked = await get_memory(visit, memory_id), Fields()
    if isinstance(refusal, Conflict):
        asked["revision"] = str(now.pending_revision)
        refusal = Conflict("This memory changed after you opened it, so nothing was done. Here it is as it stands.")
    is_about_status = isinstance(refusal, Conflict) or "status" in refusal.details
    has_changed = is_about_status and not form["drawn_from"].startswith(now.status)
    if has_changed and (ended := await resubmission.last_event(visit, memory_id, now.status)):
        refusal = type(refusal)(f"{ended.actor.name} has already {now.status} this memory, so nothing was done.")
    return await _page(visit, memory_id, asked, form, refusal)


async def _act(
    visit: Visit,
    memory_id: str,
    form: Fields,
    method: "grpc.aio.UnaryUnaryMultiCallable[rpc.Request, Any]",
    request: rpc.Request,
    outcome: resubmission.Outcome | str,
    **renamed: str,
) -> Response:
    """Runs an action from the memory's page. With a plain string as `outcome`, it skips the check for who did it."""
    typed = form["why"] or form["note"]

    async def change() -> Response:
        if form["drawn_from"] and not isinstance(outcome, str):
            now = await get_memory(visit, memory_id)
            if form["drawn_from"] != resubmission.state_of(now) and not outcome.holds(now):
                raise Conflict("The memory changed.")
        reply = await visit.call(method, request)
        if (review := getattr(reply, "review", None)) and review.id:
            resubmission.require_own_request(visit, review, typed)
            return see(f"/memories/{review.memory_id}", done="requested")
        if isinstance(outcome, str):
            return see(f"/memories/{reply.memory.id}", done=outcome)
        await resubmission.require_own_change(visit, reply.memory, outcome, typed)
        return see(f"/memories/{reply.memory.id}", done=outcome.done)

    return await submit(change, partial(_refused, visit, memory_id, form), **renamed)


@router.post("/memories/{memory_id}/approve")
async def approve(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.ApproveMemoryRequest(id=memory_id, revision=form.number("revision"))
    return await _act(visit, memory_id, form, visit.services.memory.ApproveMemory, request, resubmission.APPROVED)


@router.post("/memories/{memory_id}/ask")
async def ask_for_review(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.RequestApprovalRequest(id=memory_id, revision=form.number("revision"), note=form["note"])
    return await _act(visit, memory_id, form, visit.services.memory.RequestApproval, request, "requested")


@router.post("/memories/{memory_id}/withdraw")
async def withdraw(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.WithdrawApprovalRequest(
        id=memory_id, revision=form.number("revision"), then_served=form.number("then_served_revision", 0)
    )
    return await _act(visit, memory_id, form, visit.services.memory.WithdrawApproval, request, resubmission.WITHDRAWN)


@router.post("/memories/{memory_id}/promote")
async def promote(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.PromoteMemoryRequest(id=memory_id, revision=form.number("revision"), scope=form["scope"])
    return await _act(visit, memory_id, form, visit.services.memory.PromoteMemory, request, "shared")


@router.post("/memories/{memory_id}/retire")
async def retire(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.RetireMemoryRequest(id=memory_id, expected_revision=form.number("revision"), reason=form["why"])
    method = visit.services.memory.RetireMemory
    return await _act(visit, memory_id, form, method, request, resubmission.RETIRED, reason="why")


@router.post("/memories/{memory_id}/restore")
async def restore(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.RestoreMemoryRequest(id=memory_id, expected_revision=form.number("revision"))
    found = await visit.call(visit.services.memory.GetMemory, pb.GetMemoryRequest(id=memory_id, open_flags=True))
    try:
        await restoring.with_choice(visit, request, form, found.replacement)
    except REFUSALS as refusal:
        return await _page(visit, memory_id, Fields(), form, refusal)
    outcome = resubmission.RESTORED
    if found.replacement.memory.id:
        outcome = replace(outcome, done="restored-instead" if request.retire_replacement else "restored-beside")
    return await _act(visit, memory_id, form, visit.services.memory.RestoreMemory, request, outcome)


@router.post("/memories/{memory_id}/ask-to-restore")
async def ask_to_restore(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.RequestRestoreRequest(id=memory_id, expected_revision=form.number("revision"), reason=form["note"])
    method = visit.services.memory.RequestRestore
    return await _act(visit, memory_id, form, method, request, resubmission.RESTORED, reason="note")


@router.post("/memories/{memory_id}/pin")
async def pin(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.PinMemoryRequest(id=memory_id, revision=form.number("revision"), pinned=bool(form["pinned"]))
    outcome = resubmission.PINNED if request.pinned else resubmission.UNPINNED
    return await _act(visit, memory_id, form, visit.services.memory.PinMemory, request, outcome)


@router.post("/memories/{memory_id}/enable")
async def enable(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.EnableMemoryRequest(id=memory_id, revision=form.number("revision"))
    return await _act(visit, memory_id, form, visit.services.memory.EnableMemory, request, resubmission.ENABLED)


@router.post("/memories/{memory_id}/flag")
async def flag(visit: Visitor, memory_id: str, form: Posted) -> Response:
    request = pb.FlagMemoryRequest(id=memory_id, revision=form.number("revision"), reason=form["reason"])
    return await _act(visit, memory_id, form, visit.services.memory.FlagMemory, request, "flagged")


@router.post("/memories/{memory_id}/resolve")
async def resolve(visit: Visitor, memory_id: str, form: Posted) -> Response:
    """Names the flags that were shown, so that one raised since stays open."""
    request = pb.ResolveFlagsRequest(id=memory_id, flag_ids=form["flags"].split(" "))
    return await _act(visit, memory_id, form, visit.services.memory.ResolveFlags, request, resubmission.RESOLVED)
