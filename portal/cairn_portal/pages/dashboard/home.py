"""The first page, and how to connect a client."""

import asyncio

from fastapi import APIRouter, Response

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.imports_pb2 import ListBatchesRequest
from cairn_portal.forms import see
from cairn_portal.visitor import Visitor

router = APIRouter()


@router.get("/")
async def home(visit: Visitor) -> Response:
    """Whatever is most useful now: waiting work, or the dashboard, or on an empty instance the first steps."""
    memory = visit.services.memory
    queue, imports = await asyncio.gather(
        visit.call(memory.ListQueue, pb.ListQueueRequest(limit=1)),
        visit.call(visit.services.imports.ListBatches, ListBatchesRequest()),
    )
    if queue.total or imports.total:
        return see("/reviews")
    known = await visit.call(memory.ListMemories, pb.ListMemoriesRequest(status="any", limit=1))
    return see("/dashboard" if known.total else "/start")


@router.get("/start")
async def start(visit: Visitor) -> Response:
    return visit.page("dashboard/start.html", mcp_url=f"{visit.settings.public_url}/mcp")
