"""Importing a file, with the reader that `cairn table import` has."""

import asyncio
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import Any

from fastapi import APIRouter, Response
from starlette.datastructures import UploadFile

from cairn_api.v1 import tables_pb2 as pb
from cairn_api.v1.types_pb2 import Spec
from cairn_core.errors import CairnError, InvalidArgument, NotFound
from cairn_core.kinds.ready_made_tables import usual_types
from cairn_core.kinds.tables import upload_parts
from cairn_core.scopes import PERSONAL
from cairn_core.sheets.reading import Sheet
from cairn_core.sheets.source import DATE_ORDERS, DECIMAL_MARKS, Choices, Source
from cairn_portal.forms import Asked, Fields, Posted, submit
from cairn_portal.pages.tables.lookups import address, query, table_in, types_of
from cairn_portal.scope_tree import list_scopes, writable
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_UNPACKED_TIMES = 30  # the size of a request. A real workbook unpacks to about ten times its size
_POLL_S = 0.5
_reader = ThreadPoolExecutor(1)  # so that files take turns, and pages are still served


async def _page(visit: Visit, form: Fields, error: CairnError | None = None) -> Response:
    return visit.page(
        "tables/upload.html",
        scopes=writable(await list_scopes(visit)),
        orders=DATE_ORDERS,
        marks=DECIMAL_MARKS,
        max_bytes=visit.settings.max_request_bytes,
        form=form,
        error=error,
    )


@router.get("/import-table")
async def offer(visit: Visitor, asked: Asked) -> Response:
    scope = asked["scope"] if asked["scope"] in writable(await list_scopes(visit)) else PERSONAL
    return await _page(visit, Fields(scope=scope, name=asked["name"]))


def _choices(form: Fields) -> Choices:
    def listed(name: str) -> list[str]:
        return [part.strip() for part in form[name].split(",") if part.strip()]

    types = {name.strip(): kind.strip() for name, _, kind in (part.partition("=") for part in listed("type"))}
    named = {name: form[name].strip() for name in ("dates", "decimal", "sheet", "encoding")}
    return Choices(key=listed("key"), types=types, header_row=form.number("header-row", 0), **named)


async def _known(visit: Visit, name: str, scope: str) -> tuple[dict[str, Any] | None, dict[str, str]]:
    """The table's spec if it exists. Otherwise, the field types of other tables with that name."""
    with suppress(NotFound):
        return (await table_in(visit, name, scope)).spec, {}
    with suppress(NotFound):
        return None, types_of(await query(visit, table=name, metric="count"))
    return None, usual_types(name)


def _next_part(parts: Iterator[list[dict[str, Any]]]) -> tuple[int, str]:
    return len(part := next(parts, [])), json.dumps(part)


async def _store(visit: Visit, sheet: Sheet, begin: pb.BeginUploadRequest) -> pb.RowChanges:
    tables, parts, total = visit.services.tables, upload_parts(sheet.rows()), 0
    upload = (await visit.call(tables.BeginUpload, begin)).upload
    try:
        while (part := await asyncio.wrap_future(_reader.submit(_next_part, parts)))[0]:
            await visit.call(tables.StageRows, pb.StageRowsRequest(upload=upload, offset=total, rows=part[1]))
            total += part[0]
        commit = pb.CommitUploadRequest(upload=upload, total=total)
        while not (reply := await visit.call(tables.CommitUpload, commit)).done:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_S)
    except CairnError as refusal:
        with suppress(CairnError):
            await visit.call(tables.CancelUpload, pb.CancelUploadRequest(upload=upload))
        raise await asyncio.wrap_future(_reader.submit(sheet.located, refusal)) from None
    return reply.changes


@router.post("/import-table")
async def import_file(visit: Visitor, form: Posted) -> Response:
    async def change() -> Response:
        sent = (await visit.request.form()).get("file")
        if not isinstance(sent, UploadFile) or not sent.filename:
            raise InvalidArgument("Choose a file.", field="file")
        name = form["name"].strip() or PurePath(sent.filename).stem
        most = _UNPACKED_TIMES * visit.settings.max_request_bytes
        source = Source(sent.file, sent.filename, _choices(form), "“{}”", most)
        with TemporaryFile() as spool:
            sheet = Sheet(source, spool, *await _known(visit, name, form["scope"]))
            await asyncio.wrap_future(_reader.submit(sheet.read))
            begin = pb.BeginUploadRequest(
                table=name,
                scope=form["scope"],
                description=form["description"].strip() or sheet.description(name),
                spec=Spec(**sheet.spec),
                replace=bool(form["replace"]),
            )
            changes = await _store(visit, sheet, begin)
        notes = sheet.remarks({"inserted": changes.inserted, "total": changes.total})
        return visit.page(
            "tables/imported.html", name=name, here=address(name), sheet=sheet, changes=changes, notes=notes
        )

    return await submit(change, lambda refusal: _page(visit, form, refusal), title="name", body="description")
