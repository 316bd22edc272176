"""Brings a database to this release's schema while its services keep serving.

The schema changes in one transaction, all or nothing. What takes long follows in steps, and a run that is cut
short resumes there.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.resources import files

import psycopg
from psycopg import sql

from cairn_core.errors import SetupError
from cairn_core.text.analysis import ANALYZER_VERSION
from cairn_db.database import Connection, Transaction, connect
from cairn_db.lock_waits import Patience
from cairn_db.queries import load_queries
from cairn_db.upgrade.steps import run_step
from cairn_db.upgrade.terms import refresh_terms
from cairn_db.upgrade.versions import (
    Migration,
    applied_migrations,
    later_services,
    pending_migrations,
    unfinished_steps,
)

_SQL = load_queries(__file__, "migrate.sql")


async def migrate(url: str, report: Callable[[str], None] = lambda _: None, patience_s: float = 300) -> list[str]:
    """Returns the names of the migrations that it applied. A newer database is refused untouched.

    `report` is told what takes long, and what was left undone. `patience_s` bounds the wait for any one lock.
    """
    async with await connect(url) as connection:
        if connection.info.server_version < 170_000:
            raise SetupError("Cairn needs PostgreSQL 17 or later.")
        session, patience = Transaction(connection), Patience(connection, report, patience_s)
        await _wait_for_turn(session, report)
        pending = await patience.transact(partial(_change_schema, connection))
        if database := await session.value(_SQL["database_open_to_temp"]):
            report(
                "Every login may make temporary tables, which weakens the database's guards: "
                f"have its owner run `REVOKE TEMP ON DATABASE {database} FROM PUBLIC`."
            )
        for step in await unfinished_steps(connection):
            if step.service and not await session.value(_SQL["has_role"], role=f"cairn_{step.service}"):
                report(
                    f"The {step.service} stays off: have a superuser run `CREATE ROLE cairn_{step.service}`, "
                    "give it a login, and migrate again."
                )
            else:
                await run_step(connection, patience, step)
        if await session.value(_SQL["has_revisions"]) and (count := await refresh_terms(session)):
            report(f"Rebuilt the search terms of {count:,} revisions.")
        await session.rows(_SQL["set_analyzer_version"], version=ANALYZER_VERSION)
    return [migration.name for migration in pending]


async def _wait_for_turn(session: Transaction, report: Callable[[str], None]) -> None:
    """By polling: a statement that waited would hold a snapshot, for which the other run's index build waits."""
    if not await session.value(_SQL["try_lock"]):
        report("Waiting for another migration to finish.")
        while not await session.value(_SQL["try_lock"]):  # noqa: ASYNC110
            await asyncio.sleep(0.2)


async def _add_roles(connection: Connection) -> None:
    """Where this login may. Roles belong to the cluster, so another database may be making the same one."""
    errors = psycopg.errors
    for role in (f"cairn_{service}" for service in later_services()):
        if not await Transaction(connection).value(_SQL["has_role"], role=role):
            with suppress(errors.InsufficientPrivilege, errors.DuplicateObject, errors.UniqueViolation):
                async with connection.transaction():
                    await connection.execute(sql.SQL("CREATE ROLE {} NOLOGIN").format(sql.Identifier(role)))


async def _hold_tables(connection: Connection) -> None:
    """All at once, before any work: locks taken along the way would deadlock with calls."""
    tables = await Transaction(connection).value(_SQL["tables"])
    try:
        await connection.execute(_SQL["hold_tables"].format(tables=tables))
    except psycopg.errors.QueryCanceled:
        raise psycopg.errors.LockNotAvailable from None


async def _change_schema(connection: Connection) -> list[Migration]:
    tx = Transaction(connection)
    try:
        if not await tx.value(_SQL["is_bootstrapped"]):
            await connection.execute(files("cairn_db").joinpath("bootstrap.sql").read_bytes())
        await _add_roles(connection)
        await connection.execute(_SQL["become_owner"])
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.FeatureNotSupported) as failure:
        raise SetupError(
            f"Cannot set up the database ({failure.diag.message_primary}): the first migration needs a "
            "superuser and pgvector on the server, and later ones a member of cairn_owner."
        ) from None
    except psycopg.errors.RaiseException as failure:
        raise SetupError(f"Cannot set up the database: {failure.diag.message_primary}.") from None
    pending = pending_migrations(await applied_migrations(connection))
    await connection.execute(_SQL["create_ledger"])
    if pending:
        await _hold_tables(connection)
    for migration in pending:
        await connection.execute(migration.transactional_sql)
        await tx.rows(_SQL["record"], name=migration.name, checksum=migration.checksum)
        for step in migration.steps:
            await tx.rows(_SQL["plan_step"], migration=step.migration, number=step.number, service=step.service)
    return pending
