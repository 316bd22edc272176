"""The list of tables, and a table's rows to filter, sort and sum."""

import asyncio
import json
from collections.abc import AsyncIterator
from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from cairn_api.v1 import memory_pb2
from cairn_api.v1 import tables_pb2 as pb
from cairn_api.v1.types_pb2 import Filter
from cairn_core.errors import InvalidArgument, Unavailable
from cairn_core.kinds.ready_made_tables import READY_MADE
from cairn_core.kinds.tables import METRICS, OWN_TABLES
from cairn_core.sheets.writing import csv_header, csv_line, exported_types
from cairn_portal.forms import Asked
from cairn_portal.pages.tables import questions
from cairn_portal.pages.tables.lookups import address, query, types_of
from cairn_portal.scope_tree import list_scopes, writable
from cairn_portal.visitor import Visitor

router = APIRouter()

_PAGE_ROWS = 50


@router.get("/tables")
async def tables(visit: Visitor, asked: Asked) -> Response:
    request = memory_pb2.ListMemoriesRequest(
        filter=Filter(kinds=["table"], scope=asked["scope"]), sort="title", limit=_PAGE_ROWS, cursor=asked["cursor"]
    )
    found, scopes = await asyncio.gather(visit.call(visit.services.memory.ListMemories, request), list_scopes(visit))
    return visit.page(
        "tables/tables.html",
        found=found,
        scopes=[scope.path for scope in scopes],
        form=asked.only("scope"),
        address=address,
        own_tables=OWN_TABLES,
        ready_made=READY_MADE,
    )


@router.get("/tables/{name}")
async def grid(visit: Visitor, name: str, asked: Asked) -> Response:
    question, scopes, error = questions.question_in(asked), await list_scopes(visit), None
    request = questions.as_query(name, question)
    request.limit, request.offset = _PAGE_ROWS, asked.number("offset", 0)
    try:
        found = await visit.call(visit.services.tables.QueryTable, request)
    except (InvalidArgument, Unavailable) as refusal:
        error = type(refusal)(refusal.message.replace("In `where`, t", "T").replace(" `allowed` lists them.", ""))
        found = await query(visit, table=name, scope=request.scope, only_scope=request.only_scope, metric="count")
    keys = {table.scope: table.primary_key for table in found.tables}
    return visit.page(
        "tables/grid.html",
        name=name,
        here=address(name),
        answer=questions.Answer(request, found),
        conditions=len(questions.conditions_in(question)),
        key_of=lambda row: json.dumps({field: row[field] for field in keys[row["_scope"]]}, ensure_ascii=False),
        scopes=[scope.path for scope in scopes],
        writable=writable(scopes),
        ops=[*questions.OPS_IN_WORDS.values(), questions.NOT_EMPTY],
        metrics=METRICS,
        page_rows=_PAGE_ROWS,
        form=question,
        error=error,
    )


@router.get("/tables/{name}/rows.csv")
async def download(visit: Visitor, name: str, asked: Asked) -> Response:
    found = await query(visit, table=name, scope=asked["scope"], only_scope=bool(asked["only"]), metric="count")
    if not found.tables:
        raise InvalidArgument("`cairn table export` writes out Cairn's own tables.")
    types = exported_types(types_of(found), len(found.tables) > 1)

    async def lines() -> AsyncIterator[str]:
        yield "\ufeff" + csv_header(list(types))  # by the mark, Excel knows UTF-8
        for table in found.tables:
            request = pb.ReadRowsRequest(id=table.id)
            while (page := await visit.call(visit.services.tables.ReadRows, request)).rows:
                yield "".join(csv_line(types, json.loads(row)) for row in page.rows)
                request.after = page.next_after

    saved_as = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}.csv"}
    return StreamingResponse(lines(), media_type="text/csv", headers=saved_as)
