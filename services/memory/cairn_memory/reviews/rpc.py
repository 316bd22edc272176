"""Requests for review and maintainers' decisions, over gRPC."""

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.memory_pb2_grpc import MemoryServiceServicer
from cairn_core.errors import require_at_most
from cairn_core.scopes import scope_path
from cairn_memory.notes.actions import restores
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.reviews import actions, store
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of


def _replacement(request: pb.RestoreMemoryRequest | pb.DecideReviewRequest) -> restores.Replacement | None:
    return (
        restores.Replacement(parse_id(request.retire_replacement), request.replacement_revision)
        if request.retire_replacement
        else None
    )


class ReviewCalls(Servicer, MemoryServiceServicer):
    async def ListReviews(self, request: pb.ListReviewsRequest, context: Context) -> pb.ListReviewsResponse:
        require_at_most("limit", request.limit, self.intake.limits.max_list_rows, "rows")
        limit, offset = self.page_rows(request.limit), max(request.offset, 0)
        found = await store.list_reviews(self.session(context), scope_path(request.scope), limit, offset)
        return to_message(pb.ListReviewsResponse, found)

    async def RequestApproval(self, request: pb.RequestApprovalRequest, context: Context) -> pb.RequestApprovalResponse:
        note = self.intake.note("note", request.note)
        change = actions.request_approval(self.db, proof_of(context), parse_id(request.id), request.revision, note)
        return to_message(pb.RequestApprovalResponse, {"review": await self.committed(change)})

    async def PromoteMemory(self, request: pb.PromoteMemoryRequest, context: Context) -> pb.PromoteMemoryResponse:
        outcome = await self.committed(
            actions.promote_memory(
                self.db, proof_of(context), parse_id(request.id), request.revision, scope_path(request.scope)
            )
        )
        return to_message(pb.PromoteMemoryResponse, outcome.fields)

    async def WithdrawRequest(self, request: pb.WithdrawRequestRequest, context: Context) -> pb.WithdrawRequestResponse:
        change = actions.withdraw_request(self.db, proof_of(context), parse_id(request.id, "review"))
        return to_message(pb.WithdrawRequestResponse, {"review": await self.committed(change)})

    async def GetReview(self, request: pb.GetReviewRequest, context: Context) -> pb.GetReviewResponse:
        page = await actions.get_review(self.db, proof_of(context), parse_id(request.id, "review"))
        return to_message(pb.GetReviewResponse, vars(page))

    async def DecideReview(self, request: pb.DecideReviewRequest, context: Context) -> pb.DecideReviewResponse:
        reason = self.intake.note("reason", request.reason)
        change = actions.decide_review(
            self.db,
            proof_of(context),
            parse_id(request.id, "review"),
            request.revision,
            request.approve,
            reason,
            _replacement(request),
        )
        return to_message(pb.DecideReviewResponse, {"review": await self.committed(change)})

    async def ApproveMemory(self, request: pb.ApproveMemoryRequest, context: Context) -> pb.ApproveMemoryResponse:
        change = actions.approve_memory(self.db, proof_of(context), parse_id(request.id), request.revision)
        return to_message(pb.ApproveMemoryResponse, {"memory": await self.committed(change)})

    async def WithdrawApproval(
        self, request: pb.WithdrawApprovalRequest, context: Context
    ) -> pb.WithdrawApprovalResponse:
        change = actions.withdraw_approval(
            self.db, proof_of(context), parse_id(request.id), request.revision, request.then_served
        )
        return to_message(pb.WithdrawApprovalResponse, {"memory": await self.committed(change)})

    async def RestoreMemory(self, request: pb.RestoreMemoryRequest, context: Context) -> pb.RestoreMemoryResponse:
        change = actions.restore_memory(
            self.db, proof_of(context), parse_id(request.id), request.expected_revision, _replacement(request)
        )
        return to_message(pb.RestoreMemoryResponse, {"memory": await self.committed(change)})

    async def ResolveFlags(self, request: pb.ResolveFlagsRequest, context: Context) -> pb.ResolveFlagsResponse:
        flag_ids = [parse_id(flag_id, "flag") for flag_id in request.flag_ids]
        change = actions.resolve_flags(self.db, proof_of(context), parse_id(request.id), flag_ids)
        return to_message(pb.ResolveFlagsResponse, {"memory": await self.committed(change)})

    async def PinMemory(self, request: pb.PinMemoryRequest, context: Context) -> pb.PinMemoryResponse:
        change = actions.pin_memory(self.db, proof_of(context), parse_id(request.id), request.revision, request.pinned)
        return to_message(pb.PinMemoryResponse, {"memory": await self.committed(change)})

    async def EnableMemory(self, request: pb.EnableMemoryRequest, context: Context) -> pb.EnableMemoryResponse:
        change = actions.enable_memory(self.db, proof_of(context), parse_id(request.id), request.revision)
        return to_message(pb.EnableMemoryResponse, {"memory": await self.committed(change)})
