"""Conflicts, signals of use and the inbox, over gRPC."""

import asyncio
from dataclasses import dataclass

from cairn_api.v1 import upkeep_pb2 as pb
from cairn_api.v1 import upkeep_pb2_grpc
from cairn_core.content import Content
from cairn_core.errors import require_at_most, require_one_of
from cairn_core.scopes import scope_path
from cairn_core.vocabulary import MAX_COUNTED_MEMORIES, MAX_COUNTED_QUESTIONS
from cairn_db.database import Database
from cairn_memory.conflicts import actions
from cairn_memory.conflicts.policy import OUTCOMES, ConflictFilter
from cairn_memory.notes.intake import Intake
from cairn_memory.notes.lifecycle import parse_id
from cairn_memory.usage import actions as using
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of

_DEFAULT_ROWS = 20


@dataclass
class UpkeepService(upkeep_pb2_grpc.UpkeepServiceServicer):
    db: Database
    intake: Intake
    written: asyncio.Event

    def _rows(self, asked: int) -> int:
        return min(max(asked, 0) or _DEFAULT_ROWS, self.intake.limits.max_list_rows)

    async def ConfirmMemory(self, request: pb.ConfirmMemoryRequest, context: Context) -> pb.ConfirmMemoryResponse:
        outcome = await using.confirm_memory(self.db, proof_of(context), parse_id(request.id), request.revision)
        return to_message(pb.ConfirmMemoryResponse, outcome.fields)

    async def RecordUse(self, request: pb.RecordUseRequest, context: Context) -> pb.RecordUseResponse:
        require_at_most("served", len(request.served), MAX_COUNTED_MEMORIES, "items")
        require_at_most("unanswered", len(request.unanswered), MAX_COUNTED_QUESTIONS, "items")
        served = {parse_id(memory_id): times for memory_id, times in request.served.items()}
        unanswered = [(scope_path(question.scope), question.text) for question in request.unanswered]
        await using.record_use(self.db, self.intake, proof_of(context), served, unanswered)
        return pb.RecordUseResponse()

    async def ListConflicts(self, request: pb.ListConflictsRequest, context: Context) -> pb.ListConflictsResponse:
        asked = ConflictFilter(
            id=parse_id(request.id, "conflict") if request.id else None,
            memory_id=parse_id(request.memory_id) if request.memory_id and not request.id else None,
            scope=scope_path(request.scope),
            limit=self._rows(request.limit),
            offset=max(request.offset, 0),
        )
        return to_message(pb.ListConflictsResponse, await actions.list_conflicts(self.db, proof_of(context), asked))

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

    async def GetInbox(self, request: pb.GetInboxRequest, context: Context) -> pb.GetInboxResponse:
        inbox = await using.get_inbox(self.db, proof_of(context), scope_path(request.scope), self._rows(request.limit))
        return to_message(pb.GetInboxResponse, inbox)

    async def KeepQuestions(self, request: pb.KeepQuestionsRequest, context: Context) -> pb.KeepQuestionsResponse:
        await using.keep_questions(self.db, proof_of(context), scope_path(request.scope), request.keep)
        return pb.KeepQuestionsResponse()
