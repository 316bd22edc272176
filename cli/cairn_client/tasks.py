"""Claiming tasks and reporting on them. Each call carries an id, so that it is safe to send again."""

import os
from typing import Any, Literal, NotRequired, TypedDict

from cairn_client.results import Author, Json, Memory
from cairn_client.transport import Server

Report = Literal["working", "done", "failed", "released"]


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
    """Claims a task, and fetches its whole body."""
    claimed = server.call(tool, **_with_id(arguments))
    if (task := claimed["task"]) and (claimed.pop("next_offset", None) or task.get("cut")):
        claimed["task"] = server.memory(task["id"], task["revision"])
    return claimed


def report(server: Server, /, **arguments: Any) -> Json:
    return server.call("task_report", **_with_id(arguments))
