"""A table's query as a dashboard's tile. It always runs as the viewer."""

from dataclasses import dataclass

from fastapi import APIRouter, Response

from cairn_api.v1 import tiles_pb2 as pb
from cairn_core.errors import CairnError, InvalidDestination, NotFound
from cairn_core.kinds.tiles import MAX_TILES
from cairn_core.scopes import PERSONAL
from cairn_portal.forms import REFUSALS, Asked, Fields, Posted, see, submit, url
from cairn_portal.pages.tables import questions
from cairn_portal.pages.tables.lookups import address
from cairn_portal.scope_tree import list_scopes, writable
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_TABLE_ROWS = 10
_BARS = 20


@dataclass(frozen=True)
class ShownTile:
    tile: pb.Tile
    answer: questions.Answer | None = None
    problem: str = ""

    @property
    def title(self) -> str:
        """Describes the query only if the viewer could run it, since that reveals a table's name and fields."""
        return self.tile.title or (questions.title_of(self.tile.query) if self.answer else "Tile")

    @property
    def filters(self) -> str:
        return questions.filters_in_words(self.tile.query)

    @property
    def link(self) -> str:
        return url(address(self.tile.query.table), questions.question_of(self.tile.query))


async def _shown(visit: Visit, tile: pb.Tile) -> ShownTile:
    problem = "You cannot read this tile's data, or it is gone."
    if tile.HasField("query"):
        query = tile.query
        query.limit = query.limit or {"table": _TABLE_ROWS, "number": 1}.get(tile.shape, 0)
        if tile.shape == "bar" and len(query.group_by) == 1:
            query.limit = query.limit or _BARS
        try:
            return ShownTile(tile, questions.Answer(query, await visit.call(visit.services.tables.QueryTable, query)))
        except (InvalidDestination, NotFound):
            pass
        except REFUSALS as refusal:
            is_about_field = "allowed" in refusal.details
            problem = (
                "It asks for a field that is gone, or that you cannot read." if is_about_field else refusal.message
            )
    return ShownTile(tile, problem=problem)


async def shown_tiles(visit: Visit, scope: str) -> tuple[list[ShownTile], int]:
    """Also returns how many tiles did not fit. Queries run one at a time, as the service would run them anyway."""
    try:
        tiles = (await visit.call(visit.services.tiles.ListTiles, pb.ListTilesRequest(scope=scope))).tiles
    except InvalidDestination:
        return [], 0
    return [await _shown(visit, tile) for tile in tiles[:MAX_TILES]], len(tiles[MAX_TILES:])


async def _pin_page(visit: Visit, name: str, form: Fields, error: CairnError | None = None) -> Response:
    query = questions.as_query(name, question := questions.question_in(form))
    return visit.page(
        "tables/pin.html",
        here=address(name),
        question=question,
        title=questions.title_of(query),
        filters=questions.filters_in_words(query),
        shapes=questions.shapes_of(query),
        scopes=writable(await list_scopes(visit)),
        form=form,
        error=error,
    )


@router.get("/tables/{name}/pin")
async def offer_to_pin(visit: Visitor, name: str, asked: Asked) -> Response:
    return await _pin_page(visit, name, Fields(questions.question_in(asked), dashboard=PERSONAL))


@router.post("/tables/{name}/pin")
async def pin(visit: Visitor, name: str, form: Posted) -> Response:
    async def change() -> Response:
        query = questions.as_query(name, questions.question_in(form))
        await visit.call(visit.services.tables.QueryTable, query)
        request = pb.PinTileRequest(
            scope=form["dashboard"], title=form["title"], shape=form["shape"], query=query, wide=bool(form["wide"])
        )
        pinned = await visit.call(visit.services.tiles.PinTile, request)
        return see("/dashboard", scope=pinned.tile.scope, done="pinned")

    return await submit(change, lambda refusal: _pin_page(visit, name, form, refusal), "dashboard")


@router.post("/dashboard/tiles/{tile_id}")
async def arrange(visit: Visitor, tile_id: str, form: Posted) -> Response:
    wide = form["wide"] == "yes" if form["wide"] else None
    request = pb.ArrangeTileRequest(id=tile_id, position=form.number("position", 0), wide=wide)
    tile = (await visit.call(visit.services.tiles.ArrangeTile, request)).tile
    return see(f"{url('/dashboard', scope=form['scope'])}#tile-{tile.id}")


@router.post("/dashboard/tiles/{tile_id}/unpin")
async def unpin(visit: Visitor, tile_id: str, form: Posted) -> Response:
    try:
        await visit.call(visit.services.tiles.UnpinTile, pb.UnpinTileRequest(id=tile_id))
    except NotFound:
        return see("/dashboard", scope=form["scope"], done="tile-gone")
    return see("/dashboard", scope=form["scope"], done="unpinned")
