"""Claiming tasks and reporting on them. Each call carries an id, so that it is safe to send again."""

import os
from collections.abc import Iterator
from typing import Any, Literal, NotRequired, TypedDict, cast

from cairn_client.results import Author, Json, Memory
from cairn_client.transport import Server

Report = Literal["working", "done", "failed", "released"]

_PAGE_ROWS = 100


class Claim(TypedDict):
    id: str
    state: str
    expires_at: str


class TaskNote(TypedDict):
    text: str
    author: Author
    state: str
    created_at: str


class Claimed(TypedDict):
    task: Memory | None
    claim: Claim | None
    notes: list[TaskNote]
    notes_omitted: NotRequired[int]
    message: str


class Reported(TypedDict):
    id: str
    task_state: str
    claim: Claim


def _with_id(arguments: Json) -> Json:
    return arguments | {"request_id": arguments.get("request_id") or os.urandom(32).hex()}


def claim(server: Server, tool: str, /, **arguments: Any) -> Json:
    """With the task's whole body."""
    claimed = server.call(tool, **_with_id(arguments))
    if (task := claimed["task"]) and (claimed.pop("next_offset", None) or task.get("cut")):
        claimed["task"] = server.memory(task["id"], task["revision"])
    return claimed


def report(server: Server, /, **arguments: Any) -> Json:
    return server.call("task_report", **_with_id(arguments))


class TaskMethods:
    scope: str
    _server: Server

    def task_claim(self, task_id: str = "", *, lease_s: int = 900, **more: Any) -> Claimed:
        """The next ready task, or the one that is named. `task` is None if there is none."""
        arguments = {"scope": self.scope, "id": task_id, "lease_s": lease_s} | more
        return cast(Claimed, claim(self._server, "task_claim", **arguments))

    def task_report(self, claim: str, state: Report, note: str = "", **more: Any) -> Reported:
        """`working` renews the lease. A claim that has lapsed or ended raises CairnError, with the code `conflict`."""
        return cast(Reported, report(self._server, claim=claim, state=state, note=note, **more))

    def task_list(self, **filters: Any) -> Iterator[Json]:
        """All that match, fetched a page at a time."""
        arguments = {"scope": self.scope, "limit": _PAGE_ROWS, "offset": 0} | filters
        while arguments["offset"] is not None:
            page = self._server.call("task_list", **arguments)
            yield from page["results"]
            arguments["offset"] = page.get("next_offset")
