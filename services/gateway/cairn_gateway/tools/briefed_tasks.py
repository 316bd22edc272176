"""The brief's `tasks`: what the caller holds, and what waits for them."""

from cairn_api.v1 import tasks_pb2 as pb
from cairn_gateway.replies import Json, Size, plain
from cairn_gateway.request import Visit

_MOST_LISTED = 5  # of those that wait, and of the unreviewed


async def waiting_tasks(visit: Visit, scope: str, is_unwanted: bool) -> pb.BriefTasksResponse:
    if is_unwanted:
        return pb.BriefTasksResponse()
    return await visit.call(visit.services.tasks.BriefTasks, pb.BriefTasksRequest(scope=scope))


def _told(found: pb.BriefTasksResponse, shown: int) -> Json:
    """Names the first few tasks, and counts all of them."""
    held = [task for task in found.results if task.claim]
    waiting = [task for task in found.results if not task.claim and task.title]
    unreviewed = [task for task in found.results if not task.claim and not task.title]
    listed = [*held, *sorted([*waiting[:_MOST_LISTED], *unreviewed[:_MOST_LISTED]], key=lambda t: not t.is_assigned)]
    named = {task.id for task in listed[:shown]}
    told: Json = {}
    for name, tasks in (("held", held), ("waiting", waiting)):
        if rows := [plain(task) for task in tasks if task.id in named]:
            told[name] = rows
        if len(rows) < len(tasks):
            told[f"{name}_omitted"] = len(tasks) - len(rows)
    if unreviewed:
        told["unreviewed"] = {"count": len(unreviewed), "ids": [task.id for task in unreviewed if task.id in named]}
        if assigned := sum(task.is_assigned for task in unreviewed):
            told["unreviewed"]["assigned"] = assigned
    return told | ({"has_more": True} if found.has_more else {})


def briefed_tasks(found: pb.BriefTasksResponse, room: int, size: Size) -> Json:
    """The reply's field, with as many named as fit. Empty if there are none, or no room even for the counts."""
    for shown in reversed(range(min(len(found.results), 3 * _MOST_LISTED) + 1)):
        if found.results and size(field := {"tasks": _told(found, shown)}) <= room:
            return field
    return {}
