"""Short ids, over gRPC."""

from cairn_api.v1 import short_ids_pb2 as pb
from cairn_api.v1.short_ids_pb2_grpc import ShortIdServiceServicer
from cairn_core.errors import InvalidArgument
from cairn_memory.notes.policy.lifecycle import not_found
from cairn_memory.servicer import Servicer
from cairn_memory.short_ids import store
from cairn_runtime.rpc import Context

_MAX_NAMED = 5


class ShortIdCalls(Servicer, ShortIdServiceServicer):
    async def ResolveShortId(self, request: pb.ResolveShortIdRequest, context: Context) -> pb.ResolveShortIdResponse:
        ids = await store.ids_starting_with(self.session(context), request.short_id, _MAX_NAMED)
        if not ids:
            raise not_found()
        if len(ids) > 1:
            raise InvalidArgument(f"Several ids start like that: {', '.join(ids)}. Give more of the id.", ids=ids)
        return pb.ResolveShortIdResponse(id=ids[0])
