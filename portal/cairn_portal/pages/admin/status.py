"""Backlogs and mirrors, for an admin."""

from fastapi import APIRouter, Response

from cairn_api.v1 import status_pb2
from cairn_portal.visitor import Visitor

router = APIRouter()


@router.get("/status")
async def status(visit: Visitor) -> Response:
    found = await visit.call(visit.services.status.GetStatus, status_pb2.GetStatusRequest())
    return visit.page("admin/status.html", found=found)
