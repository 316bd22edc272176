"""Uploads and their parts."""

import json
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from cairn_core.errors import CairnError, NotFound
from cairn_core.kinds.tables import key_fields
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries

_SQL = load_queries(__file__)


@dataclass(frozen=True)
class Upload:
    id: UUID
    scope: str
    memory_id: UUID | None
    title: str
    description: str
    spec: dict[str, Any]
    outcome: dict[str, Any] | None  # the fields of the message RowChanges, or of an error


async def count_uploads(session: Session) -> int:
    """Counts the caller's uploads that have not ended."""
    return int(await session.value(_SQL["count_uploads"]))


async def begin_upload(session: Session, spec: dict[str, Any], **columns: Any) -> UUID:
    begun: UUID = await session.value(_SQL["begin_upload"], spec=json.dumps(spec), **columns)
    return begun


async def get_upload(session: Session, upload_id: UUID) -> Upload:
    if (row := await session.row(_SQL["get_upload"], id=upload_id)) is None:
        raise NotFound("No such upload is open to you. After an hour without use, an upload ends and writes nothing.")
    return Upload(**row)


async def stage_rows(session: Session, upload: Upload, rows_before: int, row_count: int, rows: str) -> bool:
    """Stores one part. Returns False if different rows are already staged at that offset."""
    part = {"id": upload.id, "rows_before": rows_before, "row_count": row_count, "rows": rows}
    return bool(await session.value(_SQL["stage_rows"], **part) or await session.value(_SQL["is_staged"], **part))


async def is_idle(session: Session, upload: Upload) -> bool:
    """Whether it is open, and no replica is committing it."""
    return bool(await session.value(_SQL["is_idle"], id=upload.id))


async def staged_rows(session: Session, upload: Upload) -> int | None:
    total: int | None = await session.value(_SQL["staged_rows"], id=upload.id)
    return total


async def first_repeat(session: Session, upload: Upload) -> Row | None:
    return await session.row(_SQL["first_repeat"], id=upload.id, key=key_fields(upload.spec))


async def commit_upload(session: Session, upload: Upload, memory_id: UUID) -> None:
    await session.rows(_SQL["commit_upload"], id=upload.id, memory_id=memory_id)


async def fail_upload(session: Session, upload: Upload, error: CairnError) -> None:
    await session.rows(_SQL["fail_upload"], id=upload.id, error=json.dumps(error.as_json()))


async def cancel_upload(session: Session, upload_id: UUID) -> bool:
    return bool(await session.value(_SQL["cancel_upload"], id=upload_id))
