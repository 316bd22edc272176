"""Tiles, over gRPC."""

import json

from google.protobuf.json_format import MessageToDict

from cairn_api.v1 import tiles_pb2 as pb
from cairn_api.v1.tiles_pb2_grpc import TileServiceServicer
from cairn_core.scopes import scope_path
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.servicer import Servicer
from cairn_memory.tiles import actions, store
from cairn_memory.tiles.policy import NewTile, checked_tile
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of


class TileCalls(Servicer, TileServiceServicer):
    async def ListTiles(self, request: pb.ListTilesRequest, context: Context) -> pb.ListTilesResponse:
        tiles = await store.list_tiles(self.session(context), scope_path(request.scope))
        return to_message(pb.ListTilesResponse, {"tiles": tiles})

    async def PinTile(self, request: pb.PinTileRequest, context: Context) -> pb.PinTileResponse:
        query = request.query
        stored = MessageToDict(query, preserving_proto_field_name=True)
        data_scope = scope_path(stored.pop("scope", ""))
        tile = NewTile(request.title, request.shape, data_scope, json.dumps(stored, ensure_ascii=False), request.wide)
        tile = checked_tile(tile, bool(query.metric), len(set(query.group_by)), self.intake.limits.max_title_chars)
        values = "\n".join(f"{condition.field}: {condition.value}" for condition in query.where)
        self.intake.scanner.refuse_secrets({"title": tile.title, "search": query.search, "where": values})
        pinned = await actions.pin_tile(self.db, proof_of(context), scope_path(request.scope), tile)
        return to_message(pb.PinTileResponse, pinned)

    async def ArrangeTile(self, request: pb.ArrangeTileRequest, context: Context) -> pb.ArrangeTileResponse:
        tile_id, wide = parse_id(request.id, "tile"), request.wide if request.HasField("wide") else None
        tile = await actions.arrange_tile(self.db, proof_of(context), tile_id, request.position, wide)
        return to_message(pb.ArrangeTileResponse, {"tile": tile})

    async def UnpinTile(self, request: pb.UnpinTileRequest, context: Context) -> pb.UnpinTileResponse:
        await actions.unpin_tile(self.db, proof_of(context), parse_id(request.id, "tile"))
        return pb.UnpinTileResponse()
