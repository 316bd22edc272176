"""Writes rows, restores past ones, and deletes old history."""

import asyncio
import secrets
from collections.abc import Sequence

from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.kinds.tables import MAX_WRITTEN_ROWS
from cairn_core.proofs import Proof
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_core.scopes import PERSONAL
from cairn_db.database import Database, Row, Session
from cairn_memory.notes.policy.lifecycle import require_writer
from cairn_memory.tables.actions.reads import table_in
from cairn_memory.tables.policy.rows import CheckedRows, RowChecker, read_rows
from cairn_memory.tables.policy.span import Table
from cairn_memory.tables.store import row_store
from cairn_runtime.events import log_failure
from cairn_runtime.telemetry import metrics

_EXPIRY_S = 300
_PAUSE_S = 0.1


async def _writable_table(session: Session, name: str, scope: str) -> Table:
    destination = await row_store.destination(session, scope or PERSONAL)
    require_writer(destination)
    return await table_in(session, name, destination.scope_id, destination.scope)


def _checked(
    table: Table, rows: str, delete: str, seed: str, scanner: SecretScanner
) -> tuple[CheckedRows, CheckedRows]:
    given, doomed = read_rows("rows", rows, MAX_WRITTEN_ROWS), read_rows("delete", delete, MAX_WRITTEN_ROWS)
    if not given and not doomed:
        raise InvalidArgument("Nothing to write: give `rows` or `delete`.", field="rows")
    require_at_most("rows", len(given) + len(doomed), MAX_WRITTEN_ROWS, "rows, with those of `delete`")
    checker = RowChecker(table.spec, "rows", advice=", whose edit awaits review" if table.has_pending_edit else "")
    written, deleted = checker.rows(given, seed), RowChecker(table.spec, "delete").keys(doomed)
    if both := min((number for key, number in written.keys.items() if key in deleted.keys), default=0):
        raise InvalidArgument(f"Row {both} of `rows` is in `delete` too. Nothing was written.", field="rows", row=both)
    checker.refuse_secrets(given, scanner)
    return written, deleted


async def write_rows(
    db: Database, proof: Proof, scanner: SecretScanner, name: str, scope: str, rows: str, delete: str, request_id: str
) -> Row:
    table = await _writable_table(db.session(proof), name, scope)
    # Another caller's id, or this one's for other rows, must not lead to the same keys.
    seed = f"{proof} {request_id} {rows}" if request_id else secrets.token_hex()
    written, deleted = await asyncio.to_thread(_checked, table, rows, delete, seed, scanner)
    async with row_store.writing(db, proof) as tx:
        return await row_store.write_rows(tx, table, written.json, deleted.json)


async def restore_rows(db: Database, proof: Proof, name: str, scope: str, versions: Sequence[int]) -> Row:
    if not versions:
        raise InvalidArgument("`versions` is required: the table's history lists them.", field="versions")
    require_at_most("versions", len(versions), MAX_WRITTEN_ROWS, "items")
    async with row_store.writing(db, proof) as tx:
        return await row_store.restore_rows(tx, await _writable_table(tx, name, scope), sorted(set(versions)))


async def expire_rows(db: Database) -> None:
    """Deletes expired past rows and uploads, until it is cancelled."""
    metrics.LIMITED_CALLS.add(0, "table_query")  # a rate cannot see a series' first step
    while True:
        try:
            has_more = await row_store.expire(db.session(None))
        except Exception as failure:
            has_more = False
            log_failure("Erasing past rows and old uploads", failure)
        await asyncio.sleep(_PAUSE_S if has_more else _EXPIRY_S)
