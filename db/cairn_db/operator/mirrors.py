"""Adds, lists, removes and resumes git mirrors. The database must be open as its owner."""

from cairn_core.errors import InvalidArgument, InvalidState, NotFound
from cairn_core.scopes import PERSONAL, scope_path, unknown_scope
from cairn_db.database import Database, Row, Transaction
from cairn_db.queries import load_queries

_SQL = load_queries(__file__, "mirrors.sql")


async def add_mirror(db: Database, typed_path: str, remote: str, descendants: bool = False, ssh_key: str = "") -> None:
    """Adds a mirror. Check the remote with `cairn_mirror.addresses.checked_remote` first."""
    if (path := scope_path(typed_path)) == PERSONAL:
        raise InvalidArgument("Personal scopes are never mirrored. Name a shared scope.")
    async with db.transaction(None) as tx:
        if not (scope := await tx.row(_SQL["shared_scope"], path=path)):
            raise unknown_scope(path)
        added = await tx.value(_SQL["add_mirror"], **scope, descendants=descendants, remote=remote, ssh_key=ssh_key)
        if not added:
            raise InvalidState(f"{remote} already has a mirror, and can have only one: see `cairn admin mirror list`.")
        await tx.rows(_SQL["announce_mirror"], id=added, action="mirror.added")


async def list_mirrors(db: Database) -> list[Row]:
    return await db.session(None).rows(_SQL["list_mirrors"])


async def _lock_mirror(tx: Transaction, typed_path: str, remote: str) -> Row:
    found = await tx.rows(_SQL["lock_mirrors"], path=scope_path(typed_path), remote=remote)
    if not found:
        raise NotFound(f"{typed_path} has no such mirror: see `cairn admin mirror list`.")
    if len(found) > 1:
        raise InvalidArgument(f"{typed_path} has several mirrors. Name one: {', '.join(m['remote'] for m in found)}.")
    return found[0]


async def end_mirror(tx: Transaction, mirror_id: int) -> None:
    await tx.rows(_SQL["remove_mirror"], id=mirror_id)
    await tx.rows(_SQL["announce_mirror"], id=mirror_id, action="mirror.removed")


async def remove_mirror(db: Database, typed_path: str, remote: str = "") -> str:
    """Stops mirroring, and returns the remote's address. The remote itself is not changed."""
    async with db.transaction(None) as tx:
        mirror = await _lock_mirror(tx, typed_path, remote)
        await end_mirror(tx, mirror["id"])
        return str(mirror["remote"])


async def resume_mirror(db: Database, typed_path: str, remote: str = "") -> str:
    """Restarts a stopped mirror. It continues from its cursors, on top of whatever the branch now holds."""
    async with db.transaction(None) as tx:
        mirror = await _lock_mirror(tx, typed_path, remote)
        if not await tx.rows(_SQL["resume_mirror"], id=mirror["id"]):
            raise InvalidState(f"The mirror to {mirror['remote']} is not stopped.")
        await tx.rows(_SQL["announce_mirror"], id=mirror["id"], action="mirror.resumed")
        return str(mirror["remote"])
