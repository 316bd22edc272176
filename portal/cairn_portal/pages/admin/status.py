"""Backlogs and mirrors, for an admin."""

from fastapi import APIRouter, Response

from cairn_api.v1 import status_pb2, status_pb2_grpc
from cairn_portal.visitor import Visitor

router = APIRouter()


@router.get("/status")
async def status(visit: Visitor) -> Response:
    _, memory, *_ = visit.services.channels
    found = await visit.call(status_pb2_grpc.StatusServiceStub(memory).GetStatus, status_pb2.GetStatusRequest())
    return visit.page("admin/status.html", found=found)
