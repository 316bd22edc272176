"""An organization's backlogs and mirrors, over gRPC."""

from cairn_api.v1 import status_pb2 as pb
from cairn_api.v1.status_pb2_grpc import StatusServiceServicer
from cairn_core.scopes import scope_path
from cairn_memory.servicer import Servicer
from cairn_memory.status import store
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context


class StatusCalls(Servicer, StatusServiceServicer):
    async def GetStatus(self, request: pb.GetStatusRequest, context: Context) -> pb.GetStatusResponse:
        return to_message(pb.GetStatusResponse, await store.get_status(self.session(context)))

    async def GetAdvice(self, request: pb.GetAdviceRequest, context: Context) -> pb.GetAdviceResponse:
        session = self.session(context, scope_path(request.scope))
        return pb.GetAdviceResponse(wants_multilingual=await store.wants_multilingual(session))
