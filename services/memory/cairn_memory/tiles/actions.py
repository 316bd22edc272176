"""Pinning, arranging and unpinning tiles."""

from uuid import UUID

from cairn_core.errors import Forbidden, InvalidArgument
from cairn_core.kinds.tiles import MAX_TILES
from cairn_core.proofs import Proof
from cairn_core.scopes import PERSONAL
from cairn_db.database import Database, Row
from cairn_memory.notes.policy.lifecycle import require_writer
from cairn_memory.notes.store.write_store import lock_destination
from cairn_memory.tiles import store
from cairn_memory.tiles.policy import NewTile


async def pin_tile(db: Database, proof: Proof, scope: str, tile: NewTile) -> Row:
    """Returns the fields of the gRPC message PinTileResponse."""
    async with db.transaction(proof) as tx:
        require_writer(dashboard := await lock_destination(tx, scope or PERSONAL))
        twin = await store.find_twin(tx, dashboard.scope_id, tile)
        if not twin and len(await store.ids_in(tx, dashboard.scope_id)) >= MAX_TILES:
            message = f"{dashboard.scope} has {MAX_TILES} tiles already. Unpin one first."
            raise InvalidArgument(message, field="scope", limit=MAX_TILES)
        tile_id = twin or await store.add_tile(tx, dashboard.scope_id, tile)
        return {"tile": await store.get_tile(tx, tile_id), "created": not twin}


async def arrange_tile(db: Database, proof: Proof, tile_id: UUID, position: int, wide: bool | None) -> Row:
    async with db.transaction(proof) as tx:
        require_writer(dashboard := await lock_destination(tx, (await store.get_tile(tx, tile_id))["scope"]))
        if position > 0:
            ids = [other for other in await store.ids_in(tx, dashboard.scope_id) if other != tile_id]
            ids.insert(position - 1, tile_id)
            await store.put_in_order(tx, ids)
        if wide is not None:
            await store.set_wide(tx, tile_id, wide)
        return await store.get_tile(tx, tile_id)


async def unpin_tile(db: Database, proof: Proof, tile_id: UUID) -> None:
    if not await store.remove_tile(session := db.session(proof), tile_id):  # a policy refuses by matching no row
        await store.get_tile(session, tile_id)
        raise Forbidden("Only the writer who pinned a tile, or a maintainer, can unpin it.", needs="maintainer")
