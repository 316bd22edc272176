"""The review queue, overviews and the audit log, over gRPC."""

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.memory_pb2_grpc import MemoryServiceServicer
from cairn_core.errors import require_one_of
from cairn_core.scopes import scope_path
from cairn_core.text.validation import require_storable
from cairn_core.times import parse_time
from cairn_memory.oversight import store
from cairn_memory.oversight.policy import QUEUE_TYPES, AuditFilter, QueueFilter
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context

_MAX_AUDIT_ROWS = 2000


class OversightCalls(Servicer, MemoryServiceServicer):
    async def ListQueue(self, request: pb.ListQueueRequest, context: Context) -> pb.ListQueueResponse:
        asked = QueueFilter(
            scope=scope_path(request.scope),
            types=[require_one_of("type", name, QUEUE_TYPES) for name in request.types],
            raised_by=require_storable("raised_by", request.raised_by.strip().lower()),
            limit=min(max(request.limit, 1), self.intake.limits.max_list_rows),
            offset=max(request.offset, 0),
            as_overview=request.as_overview,
        )
        return to_message(pb.ListQueueResponse, await store.list_queue(self.session(context), asked))

    async def GetOverview(self, request: pb.GetOverviewRequest, context: Context) -> pb.GetOverviewResponse:
        scope = scope_path(request.scope)
        return to_message(pb.GetOverviewResponse, await store.get_overview(self.session(context), scope))

    async def ListAudit(self, request: pb.ListAuditRequest, context: Context) -> pb.ListAuditResponse:
        asked = AuditFilter(
            scope=scope_path(request.scope),
            actor=require_storable("actor", request.actor.strip().lower()),
            action=require_storable("action", request.action.strip().lower()),
            target=require_storable("target", request.target.strip().lower()),
            since=parse_time("since", request.since),
            before=parse_time("before", request.before),
            before_id=request.before_id or None,
            limit=min(max(request.limit, 1), _MAX_AUDIT_ROWS),
        )
        rows, has_more = await store.list_audit(self.session(context), asked)
        return to_message(pb.ListAuditResponse, {"entries": rows, "has_more": has_more})
