"""Memories and reviews as the database shows them, and how rows become messages."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict, TypeVar, cast

from google.protobuf.message import Message

SomeMessage = TypeVar("SomeMessage", bound=Message)


class AuthorRow(TypedDict):
    name: str
    via: str
    client: str


class FlagCountRow(TypedDict):
    kind: str
    count: int


class MemoryRow(TypedDict):
    """The fields of the message Memory, from the SQL function `shown`."""

    id: str
    revision: int
    latest_revision: int
    scope: str
    kind: str
    title: str
    tags: list[str]
    source: str
    anchors: list[str]
    status: str
    trust: str
    author: AuthorRow
    created_at: str
    updated_at: str
    proposed: bool
    flags: list[FlagCountRow]
    body: NotRequired[str]
    triggers: NotRequired[list[dict[str, Any]]]
    spec: NotRequired[dict[str, Any]]
    files: NotRequired[list[dict[str, Any]]]
    enabled: NotRequired[bool]
    task_state: NotRequired[str]
    snippet: NotRequired[str]
    section: NotRequired[str]
    file: NotRequired[str]
    review_by: NotRequired[str]
    approved_by: NotRequired[str]
    approved_at: NotRequired[str]
    approved_via: NotRequired[str]
    pending_revision: NotRequired[int]
    supersedes: NotRequired[str]
    supersedes_all: NotRequired[list[str]]
    supersedes_omitted: NotRequired[int]
    superseded_by: NotRequired[str]
    promoted_to: NotRequired[str]
    status_reason: NotRequired[str]
    ended_by: NotRequired[str]
    pinned: NotRequired[bool]
    conflicts_with: NotRequired[list[str]]
    confirmed: NotRequired[int]


class ReviewRow(TypedDict):
    """Returns the fields of the gRPC message Review."""

    id: str
    action: str
    revision: int
    state: str
    memory_id: str
    scope: str
    deciding_scope: str
    title: str | None
    note: str
    requested_by: AuthorRow
    created_at: str
    successor_id: str | None
    successor_revision: int | None
    reason: str
    decided_by: str | None
    decided_at: str | None
    moved_to: str | None
    is_waiting: bool


def with_signals(memory: MemoryRow, signals: Mapping[str, Any]) -> MemoryRow:
    """Adds the memory's entry from the SQL function `signals`. That entry is about the served revision."""
    own = signals.get(memory["id"])
    return cast(MemoryRow, memory | own) if own and own["revision"] == memory["revision"] else memory


def to_message(kind: type[SomeMessage], fields: Mapping[str, Any]) -> SomeMessage:
    """Builds a message from a row, which must have only that message's fields."""
    return kind(**fields)
