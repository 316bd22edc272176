"""The parts of a migration that run once the routines are in place, in the same transaction.

`-- step: once`                   any statements, such as a change of data that must call a routine or fire a trigger

Release 2 ran its steps beside the calls, and its migrations have three more kinds:

`-- step: index`                  one CREATE INDEX CONCURRENTLY
`-- step: backfill TABLE.COLUMN`  one statement, for that unique column's values from $1 to $2
`-- step: role SERVICE`           grants and policies, which are passed over since the routines now hold them
"""

import re
from dataclasses import replace

from psycopg import AsyncRawCursor, sql

from cairn_db.database import Connection, Transaction
from cairn_db.queries import load_queries
from cairn_db.upgrade.versions import Step, has_table, known_migrations

_SQL = load_queries(__file__, "steps.sql")
_INDEX_NAME = re.compile(r"INDEX CONCURRENTLY (\w+)")


async def unfinished_steps(connection: Connection) -> list[Step]:
    """Returns the steps that an interrupted upgrade to release 2 left undone."""
    if not await has_table(connection, "migration_steps"):
        return []
    rows = await Transaction(connection).rows(_SQL["unfinished"])
    steps = {migration.name: migration.steps for migration in known_migrations()}
    return [replace(steps[row["migration"]][row["number"] - 1], done_to=row["position"]) for row in rows]


async def run_step(connection: Connection, step: Step) -> None:
    if step.kind == "once":
        await connection.execute(step.sql)
    elif step.kind == "index":
        (name,) = _INDEX_NAME.findall(step.sql)
        await connection.execute(f"DROP INDEX IF EXISTS {name}")  # a build that was cut short leaves an invalid one
        await connection.execute(_INDEX_NAME.sub(r"INDEX \1", step.sql))
    elif step.kind == "backfill":
        await _backfill(connection, step)
    await run_deferred_triggers(connection)


async def run_deferred_triggers(connection: Connection) -> None:
    await connection.execute(_SQL["run_deferred_triggers"])


async def _backfill(connection: Connection, step: Step) -> None:
    table, column = map(sql.Identifier, step.subject.split("."))
    query = sql.SQL(_SQL["keys_left"]).format(table=table, column=column)
    (keys,) = await Transaction(connection).rows(query.as_string(), done_to=step.done_to)
    await AsyncRawCursor(connection).execute(step.sql, [keys["first"], keys["last"]])
