"""A scope's overview, and saved views as its tiles."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from fastapi import APIRouter, Response

from cairn_api.v1 import memory_pb2 as pb
from cairn_core.errors import CairnError, InvalidDestination, NotFound
from cairn_core.scopes import PERSONAL, scope_path
from cairn_portal.forms import REFUSALS, Asked, Fields, Posted, blaming, see
from cairn_portal.pages.dashboard.standing_rules import overflows
from cairn_portal.pages.memories.filters import QUESTION_FIELDS, Answer, answer, as_listing, question_of
from cairn_portal.pages.tables.tiles import shown_tiles
from cairn_portal.scope_tree import list_scopes, maintained, writable
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_MAX_TILES = 24
_TILE_ROWS = 5
_TILES_AT_ONCE = 3
_WAITS_DAYS = (("Under a day", range(1)), ("1 to 6 days", range(1, 7)), ("7 to 29 days", range(7, 30)))


@dataclass(frozen=True)
class Tile:
    view: pb.View
    question: Fields
    answer: Answer | None = None
    problem: str = ""


def _by_wait(backlog: Mapping[int, int]) -> list[tuple[str, int]]:
    bars = [(label, sum(count for days, count in backlog.items() if days in span)) for label, span in _WAITS_DAYS]
    return [*bars, ("30 days or more", sum(backlog.values()) - sum(count for _, count in bars))]


async def _tile(visit: Visit, view: pb.View, turns: asyncio.Semaphore) -> Tile:
    question, problem = question_of(view), "This view shows a scope that is not open to you."
    if not view.is_out_of_reach:
        try:
            async with turns:
                return Tile(view, question, await answer(visit, question, _TILE_ROWS))
        except InvalidDestination:
            pass
        except REFUSALS as refusal:
            problem = refusal.message
    return Tile(view, question, problem=problem)


@router.get("/dashboard")
async def dashboard(visit: Visitor, asked: Asked) -> Response:
    scope, memory = scope_path(asked["scope"]), visit.services.memory
    overview, saved, scopes = await asyncio.gather(
        visit.call(memory.GetOverview, pb.GetOverviewRequest(scope=scope)),
        visit.call(memory.ListViews, pb.ListViewsRequest(kept_in=scope)),
        list_scopes(visit),
    )
    pinned, turns = [view for view in saved.views if view.is_pinned][:_MAX_TILES], asyncio.Semaphore(_TILES_AT_ONCE)
    return visit.page(
        "dashboard/dashboard.html",
        scope=scope,
        scopes=[scope.path for scope in scopes],
        overview=overview,
        overflows=await overflows(visit, [path for path in maintained(scopes) if scope in ("", path)]),
        table_tiles=await shown_tiles(visit, scope),
        waits=_by_wait(overview.backlog),
        tiles=await asyncio.gather(*(_tile(visit, view, turns) for view in pinned)),
        others=[Tile(view, question_of(view)) for view in saved.views if view not in pinned],
    )


async def _save_page(visit: Visit, form: Fields, error: CairnError | None = None) -> Response:
    scopes, question = writable(await list_scopes(visit)), form.only(*QUESTION_FIELDS)
    return visit.page("dashboard/save_view.html", scopes=scopes, question=question, form=form, error=error)


@router.get("/dashboard/views")
async def offer_to_save(visit: Visitor, asked: Asked) -> Response:
    return await _save_page(visit, Fields(asked.only(*QUESTION_FIELDS), kept_in=PERSONAL, pinned="yes"))


async def _ensure_pinned(visit: Visit, view_id: str, kept_in: str) -> None:
    """Needed because saving a view that already exists does not pin it."""
    kept = await visit.call(visit.services.memory.ListViews, pb.ListViewsRequest(kept_in=kept_in or PERSONAL))
    if not any(view.is_pinned for view in kept.views if view.id == view_id):
        await visit.call(visit.services.memory.PinView, pb.PinViewRequest(id=view_id, is_pinned=True))


@router.post("/dashboard/views")
async def save_view(visit: Visitor, form: Posted) -> Response:
    try:
        request = pb.SaveViewRequest(
            kept_in=form["kept_in"],
            title=form["title"],
            query=form["query"],
            listing=as_listing(form),
            is_pinned=bool(form["pinned"]),
        )
        saved = await visit.call(visit.services.memory.SaveView, request)
        if request.is_pinned:
            await _ensure_pinned(visit, saved.id, request.kept_in)
    except REFUSALS as refusal:
        is_about_shown = refusal.details.get("destination") == form["scope"] != form["kept_in"]
        return await _save_page(visit, form, blaming(refusal, "scope" if is_about_shown else "kept_in"))
    return see("/dashboard", scope=form["kept_in"], done="saved")


@router.post("/dashboard/views/{view_id}/pin")
async def pin_view(visit: Visitor, view_id: str, form: Posted) -> Response:
    await visit.call(visit.services.memory.PinView, pb.PinViewRequest(id=view_id, is_pinned=bool(form["pinned"])))
    return see("/dashboard", scope=form["scope"], done="pinned" if form["pinned"] else "unpinned")


@router.post("/dashboard/views/{view_id}/delete")
async def delete_view(visit: Visitor, view_id: str, form: Posted) -> Response:
    try:
        await visit.call(visit.services.memory.DeleteView, pb.DeleteViewRequest(id=view_id))
    except NotFound:
        return see("/dashboard", scope=form["scope"], done="gone")
    return see("/dashboard", scope=form["scope"], done="deleted")
