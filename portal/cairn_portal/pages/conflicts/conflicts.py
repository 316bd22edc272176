"""The queue of conflicts, and settling one."""

from functools import partial

from fastapi import APIRouter, Response

from cairn_api.v1 import upkeep_pb2 as pb
from cairn_core.errors import CairnError, Conflict, InvalidArgument, InvalidState, require_one_of
from cairn_portal.forms import Asked, Fields, Posted, already_done, see, submit
from cairn_portal.pages.conflicts.pairs import ends_of, get_conflict, get_pair, standing_of
from cairn_portal.pages.memories.content_forms import as_change, as_form, changed_in, cleared
from cairn_portal.pages.memories.lookups import get_memory
from cairn_portal.pages.memories.trigger_forms import with_triggers
from cairn_portal.scope_tree import list_scopes, maintained
from cairn_portal.text.exact import exact
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_PAGE_ROWS = 20
_STATES = {"keep_both": "dismissed", "confirm": "confirmed", "replace": "settled"}


@router.get("/conflicts")
async def queue(visit: Visitor, asked: Asked) -> Response:
    form, offset = asked.only("scope", "memory_id"), asked.number("offset", 0)
    request = pb.ListConflictsRequest(scope=form["scope"], memory_id=form["memory_id"], limit=_PAGE_ROWS, offset=offset)
    found = await visit.call(visit.services.upkeep.ListConflicts, request)
    scopes = maintained(await list_scopes(visit))
    return visit.page(
        "conflicts/queue.html", found=found, scopes=scopes, form=form, offset=offset, page_rows=_PAGE_ROWS
    )


async def _page(visit: Visit, conflict_id: str, form: Fields, error: CairnError | None = None) -> Response:
    """If the form has a body, the page shows the editor for a merge."""
    pair = (await get_pair(visit, conflict_id)).led_by(form["keep_id"])
    is_merging = "body" in form and pair.is_open
    kept = [side.memory for side in pair.sides if side.memory.status == "active" and pair.conflict.state == "settled"]
    in_force = [await exact(await get_memory(visit, memory.id)) for memory in kept]
    return visit.page(
        "conflicts/conflict.html", pair=pair, is_merging=is_merging, in_force=in_force, form=form, error=error
    )


@router.get("/conflicts/{conflict_id}")
async def conflict(visit: Visitor, conflict_id: str) -> Response:
    return await _page(visit, conflict_id, Fields())


def _kept(conflict: pb.MemoryConflict, keep_id: str) -> pb.ConflictEnd:
    ends = {end.memory.id: end for end in ends_of(conflict)}
    return ends[require_one_of("keep_id", keep_id, ends)]


@router.get("/conflicts/{conflict_id}/merge")
async def offer_to_merge(visit: Visitor, conflict_id: str, asked: Asked) -> Response:
    kept = _kept(await get_conflict(visit, conflict_id), asked["keep_id"]).memory
    return await _page(visit, conflict_id, Fields(as_form(kept), keep_id=kept.id))


async def _is_own_retry(visit: Visit, now: pb.MemoryConflict, request: pb.SettleConflictRequest, form: Fields) -> bool:
    if (now.decided_by, now.state) != (visit.caller.name, _STATES.get(request.outcome, "settled")):
        return False
    if now.state != "settled":
        return True
    shown, served = _kept(now, request.keep_id).memory, await get_memory(visit, request.keep_id)
    is_in_force = (served.status, served.trust) == ("active", "approved") and served.revision >= shown.revision
    return is_in_force and all(
        as_form(served)[name].strip() == text.strip() for name, text in changed_in(form, shown).items()
    )


async def _settle(visit: Visit, request: pb.SettleConflictRequest, form: Fields) -> Response:
    before = await get_conflict(visit, request.id)
    if before.state in ("suspected", "reported", "confirmed") and form["drawn_from"] not in ("", standing_of(before)):
        raise Conflict("The approval of one of the two has changed since you opened the page, so nothing was done.")
    try:
        await visit.call(visit.services.upkeep.SettleConflict, request)
    except InvalidState:
        now = await get_conflict(visit, request.id)
        if now.state not in ("dismissed", "settled"):
            raise
        if not await _is_own_retry(visit, now, request, form):
            raise already_done(now.decided_by, f"{now.state} this conflict") from None
    if request.outcome == "keep_both" and form["review_id"].replace("-", "").isalnum():
        return see(f"/reviews/{form['review_id']}", done="kept-both")
    return see(f"/conflicts/{before.id}", done="decided")


@router.post("/conflicts/{conflict_id}")
async def settle(visit: Visitor, conflict_id: str, form: Posted) -> Response:
    async def change() -> Response:
        outcome = require_one_of("decision", form["decision"], _STATES)
        return await _settle(
            visit, pb.SettleConflictRequest(id=conflict_id, outcome=outcome, keep_id=form["keep_id"]), form
        )

    return await submit(change, partial(_page, visit, conflict_id, form.only("keep_id")))


@router.post("/conflicts/{conflict_id}/merge")
async def merge(visit: Visitor, conflict_id: str, posted: Posted) -> Response:
    form = with_triggers(posted)

    async def change() -> Response:
        kept = _kept(await get_conflict(visit, conflict_id), form["keep_id"]).memory
        changed = changed_in(form, kept)
        if emptied := cleared(changed) or ["body"] * (changed.get("body") == ""):
            raise InvalidArgument(
                f"A merge cannot empty `{emptied[0]}`. Fill it in, and edit it afterwards.", field=emptied[0]
            )
        request = pb.SettleConflictRequest(
            id=conflict_id,
            outcome="merge" if changed else "replace",
            keep_id=form["keep_id"],
            merged=as_change(form, kept),
        )
        return await _settle(visit, request, form)

    return await submit(change, partial(_page, visit, conflict_id, form))
