"""Clears deleted text out of PostgreSQL's files and statistics, where a DELETE and a plain VACUUM leave it."""

import asyncio
import time
from dataclasses import dataclass, field
from functools import partial

from psycopg import sql

from cairn_db.database import Connection, Database, Transaction
from cairn_db.lock_waits import Patience, StillLocked
from cairn_db.queries import load_queries

# A table is closed to every call while it is rewritten. Up to this size, that takes seconds.
QUICK_TABLE_BYTES = 256 * 2**20

_SQL = load_queries(__file__, "scrubbing.sql")


@dataclass
class Unscrubbed:
    """What may still hold deleted text, besides the write-ahead log and whatever was copied from the database."""

    large_tables: list[str] = field(default_factory=list)
    is_held_up: bool = False  # by an older transaction, a standby or a lock
    needs_superuser: bool = False  # for the catalog of statistics


async def _outlive_old_snapshots(tx: Transaction, patience_s: float) -> None:
    """A rewrite keeps any deleted row that someone could still see."""
    now, deadline = await tx.value(_SQL["new_transaction_id"]), time.monotonic() + patience_s
    while await tx.value(_SQL["has_older_snapshot"], xid=now):
        if time.monotonic() > deadline:
            raise StillLocked("An older transaction is still open.")
        await asyncio.sleep(0.05)


async def _resample(connection: Connection, name: str, is_superuser: bool) -> None:
    if is_superuser:  # ANALYZE leaves the statistics of a table that is now empty
        await Transaction(connection).rows(_SQL["forget_statistics"], name=name)
    await connection.execute(sql.SQL("ANALYZE {}").format(sql.Identifier("cairn", name)))


async def _scrub(connection: Connection, left: Unscrubbed, max_table_bytes: int | None, patience_s: float) -> None:
    tx, patience = Transaction(connection), Patience(connection, lambda _: None, patience_s)
    is_superuser = await tx.value(_SQL["is_superuser"])
    left.needs_superuser = not is_superuser
    if is_superuser:
        await connection.execute("RESET ROLE")
    tables = await tx.rows(_SQL["tables"])
    for table in tables:
        await patience.transact(partial(_resample, connection, table["name"], is_superuser))
    await _outlive_old_snapshots(tx, patience_s)
    for table in tables:
        if max_table_bytes is not None and table["bytes"] > max_table_bytes:
            left.large_tables.append(table["name"])
            continue
        # The second marks the new pages as visible to all, without which a search cannot read indexes alone.
        for command in ("VACUUM FULL {}", "VACUUM {}"):
            statement = sql.SQL(command).format(sql.Identifier("cairn", table["name"]))
            await patience.run(partial(connection.execute, statement, prepare=False))
    if is_superuser:
        await patience.run(partial(connection.execute, "VACUUM FULL pg_catalog.pg_statistic", prepare=False))


async def scrub(db: Database, max_table_bytes: int | None = None, patience_s: float = 30) -> Unscrubbed:
    """Resamples and rewrites every table but the audit log, which holds no text. It must be open as its owner."""
    left = Unscrubbed()
    async with db.connection() as connection:
        try:
            await connection.execute("SET statement_timeout = 0")
            await _scrub(connection, left, max_table_bytes, patience_s)
        except StillLocked:
            left.is_held_up = True
        finally:
            await connection.execute("SET ROLE cairn_owner")
    return left
