"""The parts of a migration that run after the upgrade's one transaction, in order. Each is recorded when done.

`-- step: index`                  one CREATE INDEX CONCURRENTLY, which names its index
`-- step: backfill TABLE.COLUMN`  one statement, run for each batch of that unique column's values, from $1 to $2
`-- step: once`                   a transaction of its own, such as VALIDATE CONSTRAINT after a backfill
`-- step: role SERVICE`           grants and policies for cairn_SERVICE, put off for as long as that role is missing
"""

import re
from functools import partial

from psycopg import AsyncRawCursor, sql

from cairn_core.errors import SetupError
from cairn_db.database import Connection, Transaction
from cairn_db.lock_waits import Patience
from cairn_db.queries import load_queries
from cairn_db.upgrade.versions import Step

BATCH_ROWS = 500

_SQL = load_queries(__file__, "steps.sql")
_INDEX_NAME = re.compile(r"^CREATE (?:UNIQUE )?INDEX CONCURRENTLY (\w+)\s+ON\b", re.MULTILINE)


async def run_step(connection: Connection, patience: Patience, step: Step) -> None:
    """The connection must be the owner's, and outside a transaction."""
    if step.kind == "index":
        await _build_index(connection, step)
    elif step.kind == "backfill":
        while await patience.transact(partial(_fill_batch, connection, step)):
            pass
    await patience.transact(partial(_finish, connection, step))


async def _build_index(connection: Connection, step: Step) -> None:
    """Its waits hold up no call, so they have no limit."""
    if len(names := _INDEX_NAME.findall(step.sql)) != 1:
        raise SetupError(f"Step {step.number} of {step.migration} must be one `CREATE INDEX CONCURRENTLY name ON`.")
    if not await Transaction(connection).value(_SQL["is_index_valid"], name=names[0]):
        # A build that was cut short leaves an invalid index.
        await connection.execute(sql.SQL("DROP INDEX CONCURRENTLY IF EXISTS {}").format(sql.Identifier(names[0])))
        await connection.execute(step.sql)


async def _fill_batch(connection: Connection, step: Step) -> bool:
    """Returns whether there was one. Its work and its place in the ledger commit together."""
    tx, (table, column) = Transaction(connection), map(sql.Identifier, step.subject.split("."))
    after = await tx.value(_SQL["position"], migration=step.migration, number=step.number)
    batch = sql.SQL(_SQL["next_batch"]).format(
        table=table, column=column, test=sql.SQL("IS NOT NULL" if after is None else "> %(after)s")
    )
    if not (keys := [row["value"] for row in await tx.rows(batch.as_string(), after=after, rows=BATCH_ROWS)]):
        return False
    await AsyncRawCursor(connection).execute(step.sql, [keys[0], keys[-1]])
    await tx.rows(_SQL["advance"], migration=step.migration, number=step.number, position=keys[-1])
    return True


async def _admit(connection: Connection, role: str) -> None:
    await connection.execute(sql.SQL(_SQL["admit"]).format(role=sql.Identifier(role)))
    if schema := await Transaction(connection).value(_SQL["closed_vector_schema"], role=role):
        await connection.execute(sql.SQL("GRANT USAGE ON SCHEMA {} TO {}").format(*map(sql.Identifier, (schema, role))))


async def _finish(connection: Connection, step: Step) -> None:
    if step.service:
        await _admit(connection, f"cairn_{step.service}")
    if step.kind in ("once", "role"):
        await connection.execute(step.sql)
    await Transaction(connection).rows(_SQL["finish"], migration=step.migration, number=step.number)
