"""Brings a database to this release's schema.

Tables and routines change in one transaction, all or nothing, while calls wait. From its commit on, services of any
other release are refused. Search terms are rebuilt afterwards, and the embedder finishes those that are left.
"""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.resources import files

import psycopg

from cairn_core.errors import SetupError
from cairn_db.database import Connection, Transaction, connect
from cairn_db.lock_waits import Patience
from cairn_db.queries import load_queries
from cairn_db.readiness import SERVICES
from cairn_db.upgrade import versions
from cairn_db.upgrade.fence import fence_early_releases
from cairn_db.upgrade.routines import replace_routines
from cairn_db.upgrade.steps import run_deferred_triggers, run_step, unfinished_steps
from cairn_db.upgrade.terms import refresh_terms

_SQL = load_queries(__file__, "migrate.sql")
_BASICS = "00_basics"
_TERMS_S = 20
_OLDEST_PGVECTOR = [0, 7]  # the first with halfvec, binary_quantize and the Hamming distance


async def migrate(url: str, report: Callable[[str], None] = lambda _: None, patience_s: float = 300) -> list[str]:
    """Returns the names of the migrations that it applied. A newer database is refused untouched.

    `report` is told what takes long, and what the operator should mend. `patience_s` bounds the wait for any one lock.
    """
    async with await connect(url) as connection:
        session, patience = Transaction(connection), Patience(connection, report, patience_s)
        await _wait_for_turn(session, report)
        await _require_pgvector(session)
        await fence_early_releases(connection, report, patience_s)
        pending = await patience.transact(partial(_change_schema, connection))
        if database := await session.value(_SQL["database_open_to_temp"]):
            report(
                "Every login may make temporary tables, which weakens the database's guards: "
                f"have its owner run `REVOKE TEMP ON DATABASE {database} FROM PUBLIC`."
            )
        await _refresh_some_terms(session, report)
    return [migration.name for migration in pending]


async def _refresh_some_terms(session: Transaction, report: Callable[[str], None]) -> None:
    """Rebuilds search terms for a limited time, and never fails.

    The old services are refused by now, and the new ones wait for this command.
    """
    try:
        async with asyncio.timeout(_TERMS_S):
            if count := await refresh_terms(session):
                report(f"Rebuilt the search terms of {count:,} revisions.")
    except Exception as failure:
        cause = "" if isinstance(failure, TimeoutError) else f" ({type(failure).__name__})"
        report(
            f"Some search terms are not rebuilt yet{cause}. The embedder goes on with them once it starts, "
            "and until then a search can miss a word."
        )


async def _require_pgvector(session: Transaction) -> None:
    version = await session.value(_SQL["pgvector_version"])
    if version and [int(part) for part in re.findall(r"\d+", version)] < _OLDEST_PGVECTOR:
        raise SetupError(
            f"Cairn needs pgvector 0.7 or later, and this database has {version}. Nothing was changed: install a newer "
            "one on the server, have a superuser run `ALTER EXTENSION vector UPDATE`, and migrate again."
        )


async def _wait_for_turn(session: Transaction, report: Callable[[str], None]) -> None:
    """Polls until no other migration runs.

    A waiting statement would hold a snapshot, and vacuum could not remove the other run's dead rows.
    """
    if not await session.value(_SQL["try_lock"]):
        report("Waiting for another migration to finish.")
        while not await session.value(_SQL["try_lock"]):  # noqa: ASYNC110
            await asyncio.sleep(0.2)


async def _add_roles(connection: Connection) -> None:
    """Creates the roles that a later release added.

    Roles belong to the cluster, so another database may be creating the same one.
    """
    missing = await Transaction(connection).value(_SQL["missing_roles"], roles=[f"cairn_{name}" for name in SERVICES])
    commands = [f"CREATE ROLE {role} NOLOGIN" for role in missing]
    try:
        for command in commands:
            with suppress(psycopg.errors.DuplicateObject, psycopg.errors.UniqueViolation):
                async with connection.transaction():
                    await connection.execute(command)
    except psycopg.errors.InsufficientPrivilege:
        raise SetupError(
            f"This release needs new database roles, and nothing was changed: have a superuser run "
            f"`{'; '.join(commands)}`, and migrate again."
        ) from None


async def _hold_tables(connection: Connection) -> None:
    """Locks every table before any work starts. Locks that were taken along the way would deadlock with calls."""
    tables = await Transaction(connection).value(_SQL["tables"])
    try:
        await connection.execute(_SQL["hold_tables"].format(tables=tables))
    except psycopg.errors.QueryCanceled:
        raise psycopg.errors.LockNotAvailable from None


async def _prepare(connection: Connection) -> list[versions.Migration]:
    """Becomes the owner, and returns the migrations to apply."""
    if connection.info.server_version < 170_000:
        raise SetupError("Cairn needs PostgreSQL 17 or later.")
    try:
        if not await Transaction(connection).value(_SQL["is_bootstrapped"]):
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
    await connection.execute(_SQL["create_ledger"])
    return await versions.pending_migrations(connection)


async def _apply(connection: Connection, migrations: list[versions.Migration]) -> list[versions.Step]:
    """Applies the migrations, and returns their steps, which have yet to run."""
    for migration in migrations:
        await connection.execute(migration.top)
        await run_deferred_triggers(connection)
        await Transaction(connection).rows(_SQL["record"], name=migration.name, checksum=migration.checksum)
    return [step for migration in migrations for step in migration.steps]


async def _change_schema(connection: Connection) -> list[versions.Migration]:
    pending, routines = await _prepare(connection), versions.known_routines()
    if not pending and await versions.has_known_version(connection):
        return []
    await _hold_tables(connection)

    # Release 2's schema comes first, whole, so its steps find the routines that they were written for.
    steps = await unfinished_steps(connection)
    steps += await _apply(connection, [migration for migration in pending if migration.holds_routines])
    for step in steps:
        await run_step(connection, step)

    # A later migration then does the same whichever release came before, and no policy or view is in its way.
    await replace_routines(connection, {_BASICS: routines[_BASICS]})
    steps = await _apply(connection, [migration for migration in pending if not migration.holds_routines])
    await replace_routines(connection, routines)
    for step in steps:
        await run_step(connection, step)
    await Transaction(connection).rows(_SQL["set_version"], digest=versions.known_version())
    return pending
