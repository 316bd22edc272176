"""Runs the mirror's statements on the session that it is given."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict

from psycopg.types.json import Jsonb

from cairn_db.database import Session, Transaction
from cairn_db.queries import load_queries
from cairn_mirror.policy import VERBS, Cursor, Event, Mirror

_SQL = load_queries(__file__)


async def due_mirrors(session: Session, check_s: float = 30) -> list[int]:
    return [row["id"] for row in await session.rows(_SQL["due_mirrors"], check_s=check_s)]


async def mirrors_of_scopes(session: Session, scope_ids: Collection[int]) -> dict[int, int]:
    """Maps each mirror that covers any of these scopes to one that it covers."""
    rows = await session.rows(_SQL["mirrors_of_scopes"], scope_ids=list(scope_ids))
    return {row["id"]: row["scope_id"] for row in rows}


async def find_mirror(session: Session, mirror_id: int) -> Mirror | None:
    row = await session.row(_SQL["find_mirror"], id=mirror_id)
    return Mirror(**row) if row else None


async def lock_mirror(tx: Transaction, mirror: Mirror) -> bool:
    """Locks the mirror. Returns False if its head has moved since it was read, so that what was read is out of date."""
    return bool(await tx.rows(_SQL["lock_mirror"], id=mirror.id, head=mirror.head))


async def next_events(session: Session, mirror: Mirror, limit: int) -> tuple[list[Cursor], list[Event]]:
    """The scopes that were deleted, and the events that follow."""
    rows = await session.rows(_SQL["next_events"], id=mirror.id, limit=limit, committed=list(VERBS))
    deleted = [Cursor(row["scope_id"], row["scope"], None) for row in rows if row["seq"] is None]
    return deleted, [Event(**row) for row in rows if row["seq"] is not None]


async def trees(session: Session, mirror: Mirror, folders: Collection[str]) -> dict[str, bytes]:
    rows = await session.rows(_SQL["trees"], id=mirror.id, folders=list(folders))
    return {row["folder"]: row["content"] for row in rows}


async def file_bytes(session: Session, events: Sequence[Event]) -> dict[str, bytes]:
    """Returns the bytes of the events' files, by hash. Files that were purged meanwhile are left out."""
    hashes = list({file["sha256"] for event in events for file in event.files})
    rows = await session.rows(_SQL["file_bytes"], hashes=hashes) if hashes else []
    return {row["sha256"]: row["bytes"] for row in rows if row["bytes"] is not None}


async def record_push(
    tx: Transaction, mirror: Mirror, head: str, cursors: Sequence[Cursor], trees: Mapping[str, bytes]
) -> None:
    await tx.rows(
        _SQL["record_push"],
        id=mirror.id,
        head=head,
        cursors=Jsonb(list(map(asdict, cursors))),
        folders=list(trees),
        trees=list(trees.values()),
    )


async def push_heads(session: Session, mirror: Mirror) -> list[str]:
    return [row["head"] for row in await session.rows(_SQL["push_heads"], id=mirror.id)]


async def move_cursors(tx: Transaction, mirror: Mirror, cursors: Sequence[Cursor]) -> None:
    await tx.rows(_SQL["move_cursors"], id=mirror.id, cursors=Jsonb(list(map(asdict, cursors))))


async def apply_push(tx: Transaction, mirror: Mirror, head: str) -> bool:
    """Applies the recorded push that ends at this commit. Returns False if there is none."""
    if (cursors := await tx.value(_SQL["apply_push_trees"], id=mirror.id, head=head)) is None:
        return False
    await move_cursors(tx, mirror, [Cursor(**cursor) for cursor in cursors])
    return True


async def replace_trees(tx: Transaction, mirror: Mirror, trees: Mapping[str, bytes]) -> None:
    await tx.rows(_SQL["drop_trees"], id=mirror.id)
    await tx.rows(_SQL["add_trees"], id=mirror.id, folders=list(trees), trees=list(trees.values()))


async def move_head(tx: Transaction, mirror: Mirror, head: str, *, was_pushed: bool) -> None:
    await tx.rows(_SQL["move_head"], id=mirror.id, head=head, was_pushed=was_pushed)


async def mark_idle(session: Session, mirror: Mirror) -> None:
    await session.rows(_SQL["mark_idle"], id=mirror.id)


async def record_failure(session: Session, mirror: Mirror, error: str, *, is_stopped: bool) -> bool:
    """Records an error, and returns whether it differs from the last one."""
    return bool(await session.rows(_SQL["record_failure"], id=mirror.id, error=error, is_stopped=is_stopped))
