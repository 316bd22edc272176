"""Tiles. A row has the fields of the message Tile."""

from uuid import UUID

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import not_found
from cairn_memory.tiles.policy import NewTile

_SQL = load_queries(__file__)


async def list_tiles(session: Session, scope: str) -> list[Row]:
    return await session.rows(_SQL["list_tiles"], scope=scope)


async def get_tile(session: Session, tile_id: UUID) -> Row:
    if (tile := await session.row(_SQL["get_tile"], id=tile_id)) is None:
        raise not_found("tile")
    return tile


async def find_twin(session: Session, scope_id: int, tile: NewTile) -> UUID | None:
    twin: UUID | None = await session.value(_SQL["find_twin"], scope_id=scope_id, **vars(tile))
    return twin


async def add_tile(session: Session, scope_id: int, tile: NewTile) -> UUID:
    added: UUID = await session.value(_SQL["add_tile"], scope_id=scope_id, **vars(tile))
    return added


async def ids_in(session: Session, scope_id: int) -> list[UUID]:
    return list(await session.value(_SQL["ids_in"], scope_id=scope_id))


async def put_in_order(session: Session, ids: list[UUID]) -> None:
    await session.rows(_SQL["put_in_order"], ids=ids)


async def set_wide(session: Session, tile_id: UUID, wide: bool) -> None:
    await session.rows(_SQL["set_wide"], id=tile_id, wide=wide)


async def remove_tile(session: Session, tile_id: UUID) -> bool:
    return bool(await session.value(_SQL["remove_tile"], id=tile_id))
