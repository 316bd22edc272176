"""The brief, over gRPC."""

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.memory_pb2_grpc import MemoryServiceServicer
from cairn_core.errors import require_at_most
from cairn_core.scopes import scope_path
from cairn_core.text.validation import clean_list
from cairn_memory.briefs import actions
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of

_MAX_BRIEF_PATHS = 200


class BriefCalls(Servicer, MemoryServiceServicer):
    async def Brief(self, request: pb.BriefRequest, context: Context) -> pb.BriefResponse:
        require_at_most("paths", len(request.paths), _MAX_BRIEF_PATHS, "items")
        require_at_most("paths", max(map(len, request.paths), default=0), 1000, "characters in one path")
        paths = clean_list("paths", request.paths)
        limit = min(max(request.limit, 1), self.intake.limits.max_list_rows)
        brief = await actions.get_brief(
            self.db,
            proof_of(context),
            scope_path(request.scope),
            paths,
            limit,
            request.rule_chars,
            request.only_anchored,
        )
        return to_message(pb.BriefResponse, vars(brief))
