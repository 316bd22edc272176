"""The board of one scope, of all scopes, or of the visitor's own tasks."""

import asyncio

from fastapi import APIRouter, Response

from cairn_api.v1 import tasks_pb2 as pb
from cairn_core.scopes import scope_path
from cairn_portal.forms import Asked
from cairn_portal.scope_tree import list_scopes
from cairn_portal.visitor import Visitor

router = APIRouter()

_COLUMN_ROWS = 15
_PAGE_ROWS = 50


@router.get("/tasks")
async def board(visit: Visitor, asked: Asked) -> Response:
    """With `state`, all of one column, a page at a time."""
    scope, state = scope_path(asked["scope"]), asked["state"]
    request = pb.ListTasksRequest(
        scope=scope,
        only_named_scope=bool(scope),
        mine=bool(asked["mine"]),
        states=[state] if state else [],
        limit=_PAGE_ROWS if state else _COLUMN_ROWS,
        offset=asked.number("offset", 0) if state else 0,
        limit_each_state=not state,
    )
    found, scopes = await asyncio.gather(visit.call(visit.services.tasks.ListTasks, request), list_scopes(visit))
    return visit.page(
        "tasks/board.html",
        form=asked.only("scope", "mine", "state"),
        scopes=[one.path for one in scopes],
        cards=found.results,
        counts=dict(found.counts),
        offset=request.offset,
        page_rows=_PAGE_ROWS,
    )
