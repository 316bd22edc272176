"""Tasks, over gRPC."""

import asyncio

from cairn_api.v1 import tasks_pb2 as pb
from cairn_api.v1.tasks_pb2_grpc import TaskServiceServicer
from cairn_core.errors import InvalidArgument, require_at_most, require_one_of
from cairn_core.kinds.tasks import OUTCOMES, REPORTS, TASK_STATES
from cairn_core.scopes import scope_path
from cairn_core.text.validation import require_storable
from cairn_core.vocabulary import TRUST_LEVELS
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.servicer import Servicer
from cairn_memory.tasks import actions, store
from cairn_memory.tasks.policy import MAX_NOTES, NOTE_STATES, lease_of
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context


class TaskCalls(Servicer, TaskServiceServicer):
    async def ClaimTask(self, request: pb.ClaimTaskRequest, context: Context) -> pb.ClaimTaskResponse:
        claimed = await store.claim_task(
            self.session(context, scope_path(request.scope)),
            parse_id(request.id, "task") if request.id else None,
            require_one_of("min_trust", request.min_trust or TRUST_LEVELS[0], TRUST_LEVELS),
            lease_of(request.lease_s),
            require_storable("request_id", request.request_id),
        )
        return to_message(pb.ClaimTaskResponse, claimed)

    async def ReportTask(self, request: pb.ReportTaskRequest, context: Context) -> pb.ReportTaskResponse:
        reported = await store.report_task(
            self.session(context),
            parse_id(request.claim, "claim"),
            require_one_of("state", request.state, REPORTS),
            self.intake.note("note", request.note) if request.note else "",
            request.exit_status if request.HasField("exit_status") else None,
            require_storable("request_id", request.request_id),
        )
        return to_message(pb.ReportTaskResponse, reported)

    async def ClaimRun(self, request: pb.ClaimRunRequest, context: Context) -> pb.ClaimRunResponse:
        scope, request_id = scope_path(request.scope), require_storable("request_id", request.request_id)
        lease = lease_of(request.lease_s)
        run = await actions.claim_run(self.session(context), scope, set(request.skip), lease, request_id)
        return to_message(pb.ClaimRunResponse, run)

    async def ReopenTask(self, request: pb.ReopenTaskRequest, context: Context) -> pb.ReopenTaskResponse:
        note = self.intake.note("note", request.note)
        await store.reopen_task(self.session(context), parse_id(request.id, "task"), note)
        return pb.ReopenTaskResponse()

    def _imported_note(self, note: pb.TaskNote) -> dict[str, str]:
        return {"text": self.intake.note("notes", note.text), "state": require_one_of("state", note.state, NOTE_STATES)}

    async def ImportTaskOutcome(
        self, request: pb.ImportTaskOutcomeRequest, context: Context
    ) -> pb.ImportTaskOutcomeResponse:
        state = request.state and require_one_of("state", request.state, OUTCOMES)
        require_at_most("notes", len(request.notes), MAX_NOTES, "items")
        notes = await asyncio.to_thread(lambda: list(map(self._imported_note, request.notes)))
        await store.import_task_outcome(self.session(context), parse_id(request.id, "task"), state, notes)
        return pb.ImportTaskOutcomeResponse()

    async def AcceptTask(self, request: pb.AcceptTaskRequest, context: Context) -> pb.AcceptTaskResponse:
        await store.accept_task(self.session(context), parse_id(request.id, "task"), request.revision)
        return pb.AcceptTaskResponse()

    async def GetTask(self, request: pb.GetTaskRequest, context: Context) -> pb.GetTaskResponse:
        task = await actions.get_task(self.session(context), parse_id(request.id, "task"))
        return to_message(pb.GetTaskResponse, task)

    async def ListTasks(self, request: pb.ListTasksRequest, context: Context) -> pb.ListTasksResponse:
        if not (scope := scope_path(request.scope)) and request.only_named_scope:
            raise InvalidArgument("`only_scope` needs a `scope`.", field="scope")
        named = {require_one_of("states", state, TASK_STATES) for state in request.states}
        page = await store.list_tasks(
            self.session(context, scope),
            [state for state in TASK_STATES if state in named or not named],
            self.page_rows(request.limit),
            max(request.offset, 0),
            only_named_scope=request.only_named_scope,
            mine=request.mine,
            limit_each_state=request.limit_each_state,
        )
        return to_message(pb.ListTasksResponse, page)

    async def BriefTasks(self, request: pb.BriefTasksRequest, context: Context) -> pb.BriefTasksResponse:
        briefed = await store.brief_tasks(self.session(context, scope_path(request.scope)))
        return to_message(pb.BriefTasksResponse, briefed)
