"""Writing more rows than one call holds, all or nothing."""

import asyncio
from contextlib import suppress
from uuid import UUID

from cairn_core.content import Content
from cairn_core.errors import CairnError, InvalidArgument, InvalidState, NotFound, Unavailable, require_at_most
from cairn_core.kinds.tables import MAX_ROWS, MAX_STAGED_ROWS
from cairn_core.proofs import Proof
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_core.scopes import PERSONAL
from cairn_db.database import Database, Row
from cairn_memory.notes.actions.writes import create_memory
from cairn_memory.notes.intake import Intake
from cairn_memory.notes.policy.content import completed
from cairn_memory.notes.policy.lifecycle import require_writer
from cairn_memory.tables.actions.reads import table_in
from cairn_memory.tables.policy.rows import CheckedRows, RowChecker, read_rows, repeated_key
from cairn_memory.tables.store import row_store, upload_store
from cairn_memory.tables.store.upload_store import Upload
from cairn_runtime.events import log_failure
from cairn_runtime.rpc import report_bug

_MAX_OPEN_UPLOADS = 20  # for each principal
_WAIT_S = 4  # for a commit, in one call


async def begin_upload(db: Database, proof: Proof, intake: Intake, scope: str, new: Content, replaces: bool) -> Row:
    """Begins an upload. `new` is the table to create if the scope has none with its title."""
    session, memory_id = db.session(proof), None
    require_writer(destination := await row_store.destination(session, scope or PERSONAL))
    try:
        table = await table_in(session, new.title, destination.scope_id, destination.scope)
        memory_id, new = table.id, Content(spec=table.spec)
    except NotFound:
        if not new.spec:
            raise
        new = completed(await intake.content(new))
    if await upload_store.count_uploads(session) >= _MAX_OPEN_UPLOADS:
        raise InvalidState(f"You have {_MAX_OPEN_UPLOADS} uploads open. An upload ends after an hour without use.")
    columns = {"scope_id": destination.scope_id, "memory_id": memory_id, "title": new.title, "description": new.body}
    upload_id = await upload_store.begin_upload(session, new.spec, replaces=replaces, **columns)
    return {"upload": str(upload_id), "spec": new.spec, "is_new": memory_id is None}


def _checked(upload: Upload, rows_before: int, rows: str, keep_newer: bool, scanner: SecretScanner) -> CheckedRows:
    given = read_rows("rows", rows, MAX_STAGED_ROWS)
    require_at_most("rows", rows_before + len(given), MAX_ROWS, "rows, with those before them")
    checker = RowChecker(upload.spec, "rows", rows_before, keep_newer=keep_newer)
    checked = checker.rows(given, str(upload.id))
    checker.refuse_secrets(given, scanner)
    return checked


async def stage_rows(
    db: Database, proof: Proof, scanner: SecretScanner, upload_id: UUID, rows_before: int, rows: str, keep_newer: bool
) -> None:
    upload = await upload_store.get_upload(db.session(proof), upload_id)
    checked = await asyncio.to_thread(_checked, upload, rows_before, rows, keep_newer, scanner)
    async with row_store.writing(db, proof) as tx:
        if checked.keys and not await upload_store.stage_rows(tx, upload, rows_before, len(checked.keys), checked.json):
            raise InvalidArgument("Other rows are staged at this `offset`.", field="offset")


async def cancel_upload(db: Database, proof: Proof, upload_id: UUID) -> None:
    session = db.session(proof)
    if not await upload_store.cancel_upload(session, upload_id):
        with suppress(NotFound):
            await upload_store.get_upload(session, upload_id)
            raise InvalidState("This upload is being committed, and can no longer be cancelled.")


async def _commit(db: Database, proof: Proof, upload: Upload, total: int) -> None:
    """Checks the staged rows, and writes them.

    A new table is created only after its rows have passed every check. That has a transaction of its own, because it
    locks the scope, which must not stay locked while the rows are written.
    """
    session = db.session(proof)
    if not await upload_store.is_idle(session, upload):
        return
    if await upload_store.staged_rows(session, upload) != total:
        raise InvalidArgument(f"The staged parts do not make up {total:,} rows. Nothing was written.", field="total")
    if repeat := await upload_store.first_repeat(session, upload):
        raise repeated_key("rows", repeat["later"], repeat["earlier"])
    if (memory_id := upload.memory_id) is None:
        new = Content(title=upload.title, body=upload.description, kind="table", spec=upload.spec)
        made = await create_memory(db, proof, upload.scope, new, request_id=str(upload.id))
        assert made.memory
        memory_id = UUID(made.memory["id"])
    async with row_store.writing(db, proof) as tx:
        await upload_store.commit_upload(tx, upload, memory_id)


class Commits:
    """Runs uploads' commits in the background, since one may take longer than a call.

    The outcome is kept in PostgreSQL, where any replica finds it. If this replica stops, nothing is written, and the
    next call starts the commit again.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._running: dict[UUID, asyncio.Task[None]] = {}
        self._turn = asyncio.Lock()  # so that they take one connection and one core

    async def _run(self, proof: Proof, upload: Upload, total: int) -> None:
        try:
            async with self._turn:
                await _commit(self._db, proof, upload, total)
        except Unavailable as outage:
            if outage.details.get("cause") == "disk_full":  # which another try would only fill again
                await self._fail(proof, upload, outage)
        except Exception as failure:
            await self._fail(proof, upload, failure if isinstance(failure, CairnError) else report_bug("An upload"))
        finally:
            del self._running[upload.id]

    async def _fail(self, proof: Proof, upload: Upload, error: CairnError) -> None:
        try:
            await upload_store.fail_upload(self._db.session(proof), upload, error)
        except Exception as failure:
            log_failure("Ending an upload", failure)

    async def commit(self, proof: Proof, upload_id: UUID, total: int) -> Row | None:
        """Returns the fields of the gRPC message RowChanges, or None while the commit is still running."""
        upload = await upload_store.get_upload(self._db.session(proof), upload_id)
        if upload.outcome is None:
            if upload.id not in self._running:
                self._running[upload.id] = asyncio.create_task(self._run(proof, upload, total))
            await asyncio.wait([self._running[upload.id]], timeout=_WAIT_S)
            upload = await upload_store.get_upload(self._db.session(proof), upload_id)
        if upload.outcome and "error" in upload.outcome:
            raise CairnError.from_json(upload.outcome)
        return upload.outcome
