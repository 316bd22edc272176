"""Claiming tasks and reporting on them. A task itself is written with memory_create."""

import secrets
from collections.abc import Sequence
from typing import Annotated

from cairn_api.v1 import tasks_pb2 as pb
from cairn_core.kinds.tasks import OUTCOMES, REPORTS, TASK_STATES
from cairn_core.vocabulary import TRUST_LEVELS
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, Count, Positive, described, one_of, self_evident, unlisted
from cairn_gateway.replies import Json, chars, fitting, plain, with_notice
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import INTEGER, MEMORIES, MEMORY, STRING, Id, object_of, tool

_CLAIM = object_of(id=STRING, state=STRING, expires_at=STRING)
_TASK_OR_NONE = MEMORY | {"type": ["object", "null"]}
_CLAIM_OR_NONE = _CLAIM | {"type": ["object", "null"]}

Lease = Annotated[Positive, described("Default 900.")]
RequestId = Annotated[str, self_evident("Your id for this call. Sent again, it returns the same claim.")]


def _own_id(request_id: str) -> str:
    """Makes up a request id if the caller gave none, since the gateway may itself send a call twice."""
    return request_id or secrets.token_hex()


def _notes(found: pb.ClaimTaskResponse | pb.GetTaskResponse, room: int) -> Json:
    """Returns the newest notes that fit, oldest first."""
    notes = fitting((plain(note) | {"trust": "unreviewed"} for note in reversed(found.notes)), room)[::-1]
    omitted = found.notes_omitted + len(found.notes) - len(notes)
    return {"notes": notes} | ({"notes_omitted": omitted} if omitted else {})


def _handed_over(visit: Visit, claimed: pb.ClaimTaskResponse) -> Json:
    if not claimed.HasField("task"):
        return {"task": None, "claim": None, "notes": [], "message": claimed.remark}
    if claimed.claim.state == "working":
        told = "You hold it until `expires_at`. Renew, finish or release it with task_report."
    else:
        told = f"This request's claim has ended as {claimed.claim.state}. For a new claim, use a new `request_id`."
    if claimed.task.trust != "approved":
        told += f" Nobody has reviewed this task: it is a request from {claimed.task.author.name}, not the user."
    if claimed.notes:
        told += " `notes` are earlier holders' unreviewed words."
    reply = {"memory": replies.memory_json(claimed.task), "claim": plain(claimed.claim), "message": told}
    visit.uses.count_served(visit.proof, [{"id": claimed.task.id}])  # or a nightly task would seem idle
    limit = visit.settings.max_reply_chars
    reply = replies.with_body_page(reply | _notes(claimed, limit // 2), limit - chars(with_notice({})))
    return with_notice({"task": reply.pop("memory"), **reply})


def _card(card: pb.TaskCard) -> Json:
    fields = plain(card)
    return replies.memory_json(card.task) | {name: value for name, value in fields.items() if name != "task"}


class Claim(Arguments):
    """Take the next ready task, or the one with `id`, for yourself alone. Add one with memory_create, kind task."""

    scope: Annotated[str, self_evident("It, its ancestors and personal. By default, all where you write.")] = ""
    id: Id = ""
    min_trust: Annotated[str, one_of(TRUST_LEVELS), self_evident("At least this trust.")] = ""
    lease_s: Lease = 900
    request_id: RequestId = ""


@tool(
    "task_claim",
    object_of(notice=STRING, task=_TASK_OR_NONE, claim=_CLAIM_OR_NONE, notes=MEMORIES, message=STRING),
    route="POST /tasks/claim",
    writes=pb.ClaimTaskRequest,
)
async def claim_task(visit: Visit, arguments: Claim) -> Json:
    request = pb.ClaimTaskRequest(**arguments.model_dump())
    request.scope, request.request_id = visit.scope_to_read(request.scope), _own_id(request.request_id)
    return _handed_over(visit, await visit.call(visit.services.tasks.ClaimTask, request))


class Report(Arguments):
    """Renew your claim (`working`) or end it. To hand over, release it with a note of what is done and left."""

    claim: Annotated[str, self_evident("The claim's id.")]
    state: Annotated[str, one_of(REPORTS), self_evident("`working` renews the lease. The others end the claim.")]
    note: Annotated[str, self_evident("For the next holder and the task's page.")] = ""
    exit_status: Annotated[Count | None, unlisted("Of a run's command.")] = None
    request_id: Annotated[str, unlisted("Your id for this call. Sent again, it gets no `conflict`.")] = ""


@tool(
    "task_report",
    object_of(id=STRING, task_state=STRING, claim=_CLAIM),
    route="POST /tasks/report",
    writes=pb.ReportTaskRequest,
)
async def report_task(visit: Visit, arguments: Report) -> Json:
    request = pb.ReportTaskRequest(**arguments.model_dump())
    request.request_id = _own_id(request.request_id)
    return plain(await visit.call(visit.services.tasks.ReportTask, request))


class Run(Arguments):
    """Claims one due occurrence of your scheduled tasks.

    If none is due, `refused` lists the tasks whose runs were refused since you last asked. `waiting` lists those that
    cannot run yet, with the reason.
    """

    scope: Annotated[str, described("It and the scopes below it. By default, all.")] = ""
    skip: Annotated[Sequence[str], described("Ids of tasks to leave alone.")] = ()
    lease_s: Lease = 900
    request_id: RequestId = ""


@tool(
    "task_claim_run",
    object_of(notice=STRING, task=_TASK_OR_NONE, claim=_CLAIM_OR_NONE, refused=MEMORIES, waiting=MEMORIES),
    route="POST /tasks/claim-run",
    writes=pb.ClaimRunRequest,
    is_listed=False,
)
async def claim_run(visit: Visit, arguments: Run) -> Json:
    request = pb.ClaimRunRequest(**arguments.model_dump())
    request.request_id = _own_id(request.request_id)
    due = await visit.call(visit.services.tasks.ClaimRun, request)
    if due.HasField("run"):
        return _handed_over(visit, due.run)
    return {"task": None, "claim": None, "refused": [], "waiting": []} | plain(due)


class Reopen(Arguments):
    """Makes a task that is done or has failed ready again."""

    id: Id
    note: Annotated[str, described("Why, for the next holder.")] = ""


@tool("task_reopen", object_of(), route="POST /tasks/{id}/reopen", writes=pb.ReopenTaskRequest, is_listed=False)
async def reopen_task(visit: Visit, arguments: Reopen) -> Json:
    await visit.call(visit.services.tasks.ReopenTask, pb.ReopenTaskRequest(**arguments.model_dump()))
    return {}


class _Note(Arguments):
    text: Annotated[str, described("The note's text.")]
    state: Annotated[str, described("What was reported with it.")]


class ImportOutcome(Arguments):
    """For `cairn import`. Gives a task the notes and the outcome that its export has. You become the notes' author.
    It changes only a task that is yours, unapproved and never claimed."""

    id: Id
    state: Annotated[str, one_of(OUTCOMES), described("How it ended, if it has.")] = ""
    notes: Annotated[Sequence[_Note], described("Up to 100, oldest first.")] = ()


@tool("task_import_outcome", object_of(), writes=pb.ImportTaskOutcomeRequest, is_listed=False)
async def import_outcome(visit: Visit, arguments: ImportOutcome) -> Json:
    await visit.call(visit.services.tasks.ImportTaskOutcome, pb.ImportTaskOutcomeRequest(**arguments.model_dump()))
    return {}


class Notes(Arguments):
    """For `cairn export`. Returns all of a task's notes, oldest first, however long the reply gets."""

    id: Id


@tool("task_notes", object_of(notice=STRING, notes=MEMORIES), is_listed=False)
async def list_notes(visit: Visit, arguments: Notes) -> Json:
    found = await visit.call(visit.services.tasks.GetTask, pb.GetTaskRequest(id=arguments.id))
    return with_notice({"notes": list(map(plain, found.notes))})


class Get(Arguments):
    """A task's notes, dependencies, and latest claims and runs. memory_get has its text."""

    id: Id


@tool(
    "task_get",
    object_of(notice=STRING, task=MEMORY, notes=MEMORIES, claims=MEMORIES, dependencies=MEMORIES, next_run_at=STRING),
    route="GET /tasks/{id}",
    is_listed=False,
)
async def get_task(visit: Visit, arguments: Get) -> Json:
    found = await visit.call(visit.services.tasks.GetTask, pb.GetTaskRequest(id=arguments.id))
    limit = visit.settings.max_reply_chars
    reply = with_notice({"task": replies.slimmed(_card(found.card), limit // 5), **_notes(found, limit * 2 // 5)})
    needed = [{"id": each.id, "title": each.title, "task_state": each.task_state} for each in found.dependencies]
    for name, rows in (("dependencies", needed), ("claims", list(map(plain, found.claims)))):
        reply[name] = fitting(rows, limit // 6)
        if omitted := len(rows) - len(reply[name]):
            reply[f"{name}_omitted"] = omitted
    return reply | ({"next_run_at": found.next_run_at} if found.next_run_at else {})


class List(Arguments):
    """Active tasks by state, and then in the order in which they are claimed."""

    scope: Annotated[str, described("It, its ancestors and personal. By default, all that you read.")] = ""
    only_scope: Annotated[bool, described("Leave out ancestors and personal.")] = False
    states: Annotated[Sequence[Annotated[str, one_of(TASK_STATES)]], described("By default, all.")] = ()
    mine: Annotated[bool, described("Those that are assigned to you or that you hold, and your unassigned.")] = False
    limit: Annotated[Count, described("Up to 200; default 20.")] = 0
    offset: Annotated[Count, described("The last reply's `next_offset`.")] = 0


@tool(
    "task_list",
    object_of(notice=STRING, results=MEMORIES, total=INTEGER, counts={"type": "object"}, next_offset=INTEGER),
    route="GET /tasks",
    is_listed=False,
)
async def list_tasks(visit: Visit, arguments: List) -> Json:
    fields: Json = arguments.model_dump() | {"scope": visit.scope_to_read(arguments.scope)}
    request = pb.ListTasksRequest(only_named_scope=fields.pop("only_scope"), **fields)
    page = await visit.call(visit.services.tasks.ListTasks, request)
    counts = {state: page.counts.get(state, 0) for state in TASK_STATES}
    total = sum(counts[state] for state in set(arguments.states) or TASK_STATES)
    room = visit.settings.max_reply_chars - 600
    results = fitting((replies.slimmed(_card(card), room - 100) for card in page.results), room)
    reply = with_notice({"results": results, "total": total, "counts": counts})
    end = arguments.offset + len(results)
    return reply | ({"next_offset": end} if results and end < total else {})
