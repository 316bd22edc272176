"""The audit log, and its export."""

import json
from collections.abc import AsyncIterator

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from cairn_api.v1 import memory_pb2 as pb
from cairn_portal.forms import REFUSALS, Asked, Fields, blaming
from cairn_portal.text.spreadsheet import csv_lines
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_FILTERS = ("scope", "actor", "action", "target", "since", "before")
_COLUMNS = ("at", "scope", "actor", "via", "client", "action", "target", "details", "title")
_PAGE_ROWS = 50
_EXPORT_BATCH_ROWS = 2000


async def _list_audit(visit: Visit, asked: Fields, before_id: int, limit: int) -> pb.ListAuditResponse:
    request = pb.ListAuditRequest(**asked.only(*_FILTERS), before_id=before_id, limit=limit)
    return await visit.call(visit.services.memory.ListAudit, request)


@router.get("/audit")
async def audit(visit: Visitor, asked: Asked) -> Response:
    """The URL keeps the start of each earlier page, so Previous works without counting a long log."""
    log, error = pb.ListAuditResponse(), None
    try:
        log = await _list_audit(visit, asked, asked.number("before_id", 0, bits=63), _PAGE_ROWS)
    except REFUSALS as refusal:
        error = blaming(refusal)
    return visit.page(
        "admin/audit.html",
        log=log,
        trail=asked.ticked("before_id"),
        page_rows=_PAGE_ROWS,
        form=asked.only(*_FILTERS),
        error=error,
    )


def _cells(entry: pb.AuditEntry) -> tuple[str, ...]:
    actor, details = entry.actor, json.dumps(dict(entry.details), ensure_ascii=False, sort_keys=True)
    who = actor.name, actor.via, actor.client
    return entry.at, entry.scope, *who, entry.action, entry.target, details, entry.title


@router.get("/audit.csv")
async def export(visit: Visitor, asked: Asked) -> Response:
    async def lines(batch: pb.ListAuditResponse) -> AsyncIterator[str]:
        yield "\ufeff" + csv_lines([_COLUMNS, *map(_cells, batch.entries)])  # the mark tells Excel that it is UTF-8
        while batch.has_more:
            batch = await _list_audit(visit, asked, batch.entries[-1].id, _EXPORT_BATCH_ROWS)
            yield csv_lines(map(_cells, batch.entries))

    first = await _list_audit(visit, asked, 0, _EXPORT_BATCH_ROWS)  # while a refusal can still be a page
    headers = {"Content-Disposition": 'attachment; filename="cairn-audit.csv"'}
    return StreamingResponse(lines(first), headers=headers, media_type="text/csv")
