"""The brief, over gRPC."""

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.memory_pb2_grpc import MemoryServiceServicer
from cairn_core.briefs import MAX_SEEN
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
        require_at_most("seen", len(request.seen), MAX_SEEN, "items")
        asked = actions.Asked(
            scope=scope_path(request.scope),
            paths=clean_list("paths", request.paths),
            seen=clean_list("seen", request.seen),
            limit=min(max(request.limit, 1), self.intake.limits.max_list_rows),
            rule_chars=request.rule_chars,
            only_anchored=request.only_anchored,
        )
        return to_message(pb.BriefResponse, vars(await actions.get_brief(self.db, proof_of(context), asked)))
