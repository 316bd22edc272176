"""Reading and writing rows."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any
from uuid import UUID

import psycopg

from cairn_core.errors import Conflict, InvalidArgument, Unavailable
from cairn_core.proofs import Proof
from cairn_core.scopes import unknown_scope
from cairn_db.database import Database, Row, Session, Transaction
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import Destination
from cairn_memory.notes.store.storage_cap import explained_when_full
from cairn_memory.tables.policy.span import Table
from cairn_memory.tables.store.statement import Statement
from cairn_runtime.telemetry import metrics

QUERY_TIMEOUT_S = 5.0

_SQL = load_queries(__file__)
_TABLE_CHANGED = "CATB2"
_LAST_VERSION = 2**63 - 1


def _table_changed() -> Conflict:
    return Conflict("The table's fields or status changed meanwhile, so nothing was done. Read it, and try again.")


@asynccontextmanager
async def writing(db: Database, proof: Proof) -> AsyncIterator[Transaction]:
    async with db.transaction(proof) as tx:
        try:
            with explained_when_full():
                yield tx
        except psycopg.errors.LockNotAvailable:
            raise Unavailable("The table is busy with a large write. It is safe to try again.") from None
        except psycopg.Error as failure:
            if failure.sqlstate == _TABLE_CHANGED:
                raise _table_changed() from None
            raise


async def tables_named(session: Session, name: str) -> list[Table]:
    return [Table(**row) for row in await session.rows(_SQL["tables_named"], name=name)]


async def table_names(session: Session) -> list[str]:
    return list(await session.value(_SQL["table_names"]))


async def destination(session: Session, path: str) -> Destination:
    if (row := await session.row(_SQL["destination"], path=path)) is None:
        raise unknown_scope(path)
    return Destination(**row)


async def run_query(tx: Transaction, statement: Statement) -> Row:
    await tx.rows(_SQL["limit_query"], timeout_ms=str(round(QUERY_TIMEOUT_S * 1000)))
    try:
        return (await tx.unprepared(statement.sql, statement.params))[0]
    except psycopg.errors.QueryCanceled:
        metrics.LIMITED_CALLS.add(1, "table_query")
        raise InvalidArgument(
            f"The query took over {QUERY_TIMEOUT_S:g} seconds. Narrow it with `where` or `scope`.", field="where"
        ) from None
    except psycopg.errors.InvalidParameterValue:  # a field that was a number a moment ago
        raise _table_changed() from None


async def write_rows(tx: Transaction, table: Table, rows: str, deleted: str) -> Row:
    """Returns the fields of the gRPC message RowChanges."""
    spec = json.dumps(table.spec)
    return dict(await tx.value(_SQL["write_rows"], id=table.id, spec=spec, rows=rows, deleted=deleted))


async def restore_rows(tx: Transaction, table: Table, versions: Sequence[int]) -> Row:
    return dict(await tx.value(_SQL["restore_rows"], id=table.id, spec=json.dumps(table.spec), versions=versions))


async def spec_of(session: Session, table_id: UUID) -> dict[str, Any] | None:
    spec: dict[str, Any] | None = await session.value(_SQL["spec_of"], id=table_id)
    return spec


async def read_rows(session: Session, table_id: UUID, after: int) -> list[Row]:
    """Returns the next rows, up to about a megabyte."""
    return await session.rows(_SQL["read_rows"], id=table_id, after=after)


async def list_past_rows(session: Session, table: Table, key: Sequence[str], before: int, limit: int) -> list[Row]:
    statement = _SQL["list_past_of_row" if key else "list_past_rows"]
    return await session.rows(statement, id=table.id, key=",".join(key), before=before or _LAST_VERSION, limit=limit)


async def expire(session: Session) -> bool:
    """Deletes one batch of expired uploads or past rows. Returns whether there was any."""
    return bool(await session.value(_SQL["expire"]))
