"""An organization's backlogs and mirrors, over gRPC."""

from dataclasses import dataclass

from google.protobuf.json_format import ParseDict

from cairn_api.v1 import status_pb2 as pb
from cairn_api.v1 import status_pb2_grpc
from cairn_core.errors import Forbidden
from cairn_core.scopes import scope_path
from cairn_db.database import Database
from cairn_runtime.rpc import Context, proof_of


@dataclass
class StatusService(status_pb2_grpc.StatusServiceServicer):
    db: Database

    async def GetStatus(self, request: pb.GetStatusRequest, context: Context) -> pb.GetStatusResponse:
        status = await self.db.session(proof_of(context)).value("SELECT full_org_status() || org_erasures()")
        if status is None:
            raise Forbidden("Only an admin of the organization sees its status, in the browser.")
        return ParseDict(status, pb.GetStatusResponse(), ignore_unknown_fields=True)  # from a newer schema

    async def GetAdvice(self, request: pb.GetAdviceRequest, context: Context) -> pb.GetAdviceResponse:
        session = self.db.session(proof_of(context), request.scope and scope_path(request.scope))
        return pb.GetAdviceResponse(wants_multilingual=await session.value("SELECT caller_wants_multilingual()"))
