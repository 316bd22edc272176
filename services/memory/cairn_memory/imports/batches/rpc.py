"""Batches, over gRPC."""

from cairn_api.v1 import imports_pb2 as pb
from cairn_api.v1.imports_pb2_grpc import ImportServiceServicer
from cairn_core.errors import require_at_most
from cairn_memory.imports.batches import actions, store
from cairn_memory.imports.policy import MAX_NAMES, MAX_REVIEW_IDS
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of


class BatchCalls(Servicer, ImportServiceServicer):
    async def ListBatches(self, request: pb.ListBatchesRequest, context: Context) -> pb.ListBatchesResponse:
        return to_message(pb.ListBatchesResponse, await store.list_batches(self.session(context)))

    async def GetBatch(self, request: pb.GetBatchRequest, context: Context) -> pb.GetBatchResponse:
        offset, limit = max(request.offset, 0), min(max(request.limit, 0), MAX_REVIEW_IDS)
        page = await store.get_batch(self.session(context), parse_id(request.id, "batch"), offset, limit)
        return to_message(pb.GetBatchResponse, page)

    async def GetBatchItems(self, request: pb.GetBatchItemsRequest, context: Context) -> pb.GetBatchItemsResponse:
        require_at_most("review_ids", len(request.review_ids), MAX_NAMES, "items")
        batch_id, review_ids = parse_id(request.id, "batch"), [parse_id(id_, "review") for id_ in request.review_ids]
        items, answered = await store.get_batch_items(self.session(context), batch_id, review_ids)
        return to_message(pb.GetBatchItemsResponse, {"items": items, "answered": answered})

    async def DecideBatch(self, request: pb.DecideBatchRequest, context: Context) -> pb.DecideBatchResponse:
        require_at_most("reviews", len(request.reviews), MAX_NAMES, "items")
        shown = {parse_id(name.id, "review"): name.revision for name in request.reviews}
        reason = self.intake.note("reason", request.reason)
        reviews = await actions.decide_batch(
            self.db, proof_of(context), parse_id(request.id, "batch"), shown, request.approve, reason
        )
        self.written.set()
        return to_message(pb.DecideBatchResponse, {"reviews": reviews})

    async def ListDoubts(self, request: pb.ListDoubtsRequest, context: Context) -> pb.ListDoubtsResponse:
        require_at_most("review_ids", len(request.review_ids), MAX_NAMES, "items")
        doubts = await store.list_doubts(self.session(context), [parse_id(id_, "review") for id_ in request.review_ids])
        return to_message(pb.ListDoubtsResponse, {"doubts": doubts})

    async def LeaveOut(self, request: pb.LeaveOutRequest, context: Context) -> pb.LeaveOutResponse:
        require_at_most("review_ids", len(request.review_ids), MAX_REVIEW_IDS, "items")
        await store.leave_out(self.session(context), [parse_id(id_, "review") for id_ in request.review_ids])
        return pb.LeaveOutResponse()
