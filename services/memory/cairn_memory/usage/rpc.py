"""Signals of use and the inbox, over gRPC."""

from cairn_api.v1 import upkeep_pb2 as pb
from cairn_api.v1.upkeep_pb2_grpc import UpkeepServiceServicer
from cairn_core.errors import require_at_most
from cairn_core.scopes import scope_path
from cairn_core.vocabulary import MAX_COUNTED_MEMORIES, MAX_COUNTED_QUESTIONS
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.servicer import Servicer
from cairn_memory.usage import actions, store
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of


class UsageCalls(Servicer, UpkeepServiceServicer):
    async def ConfirmMemory(self, request: pb.ConfirmMemoryRequest, context: Context) -> pb.ConfirmMemoryResponse:
        outcome = await actions.confirm_memory(self.db, proof_of(context), parse_id(request.id), request.revision)
        return to_message(pb.ConfirmMemoryResponse, outcome.fields)

    async def RecordUse(self, request: pb.RecordUseRequest, context: Context) -> pb.RecordUseResponse:
        require_at_most("served", len(request.served), MAX_COUNTED_MEMORIES, "items")
        require_at_most("unanswered", len(request.unanswered), MAX_COUNTED_QUESTIONS, "items")
        served = {parse_id(memory_id): times for memory_id, times in request.served.items()}
        unanswered = [(scope_path(question.scope), question.text) for question in request.unanswered]
        await actions.record_use(self.db, self.intake, proof_of(context), served, unanswered)
        return pb.RecordUseResponse()

    async def GetInbox(self, request: pb.GetInboxRequest, context: Context) -> pb.GetInboxResponse:
        inbox = await store.get_inbox(self.session(context), scope_path(request.scope), self.page_rows(request.limit))
        return to_message(pb.GetInboxResponse, inbox)

    async def KeepQuestions(self, request: pb.KeepQuestionsRequest, context: Context) -> pb.KeepQuestionsResponse:
        await actions.keep_questions(self.db, proof_of(context), scope_path(request.scope), request.keep)
        return pb.KeepQuestionsResponse()
