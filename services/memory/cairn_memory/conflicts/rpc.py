"""Conflicts, over gRPC."""

from cairn_api.v1 import upkeep_pb2 as pb
from cairn_api.v1.upkeep_pb2_grpc import UpkeepServiceServicer
from cairn_core.content import Content
from cairn_core.errors import require_one_of
from cairn_core.scopes import scope_path
from cairn_memory.conflicts import actions, store
from cairn_memory.conflicts.policy import OUTCOMES, ConflictFilter
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of


class ConflictCalls(Servicer, UpkeepServiceServicer):
    async def ListConflicts(self, request: pb.ListConflictsRequest, context: Context) -> pb.ListConflictsResponse:
        asked = ConflictFilter(
            id=parse_id(request.id, "conflict") if request.id else None,
            memory_id=parse_id(request.memory_id) if request.memory_id and not request.id else None,
            scope=scope_path(request.scope),
            limit=self.page_rows(request.limit),
            offset=max(request.offset, 0),
        )
        return to_message(pb.ListConflictsResponse, await store.list_conflicts(self.session(context), asked))

    async def SettleConflict(self, request: pb.SettleConflictRequest, context: Context) -> pb.SettleConflictResponse:
        settled = await actions.settle_conflict(
            self.db,
            proof_of(context),
            parse_id(request.id, "conflict"),
            require_one_of("outcome", request.outcome, OUTCOMES),
            request.keep_id,
            await self.intake.content(Content.of(request.merged)),
            self.intake.note("reason", request.reason),
        )
        self.written.set()
        return to_message(pb.SettleConflictResponse, settled)
