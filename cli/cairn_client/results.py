"""What the tools return, as docs/mcp.md describes it. A newer server may add keys."""

from typing import Literal, NotRequired, TypedDict

from cairn_client.protocol import Json as Json

Kind = Literal["fact", "decision", "convention", "lesson", "context", "skill", "task", "table", "secret"]
Trust = Literal["unverified", "cited", "approved"]
Match = Literal["strong", "weak", "none"]


class Author(TypedDict):
    name: str
    via: str
    client: NotRequired[str]


class Flag(TypedDict):
    kind: str
    count: int


class Trigger(TypedDict):
    on: Literal["command", "edit", "error"]
    pattern: str
    action: NotRequired[Literal["tell", "stop", "block"]]
    paths: NotRequired[list[str]]
    examples: NotRequired[list[str]]
    counterexamples: NotRequired[list[str]]


class File(TypedDict):
    path: str
    size: int
    sha256: str
    executable: bool


class _Labelled(TypedDict):
    id: str
    revision: int
    title: str
    scope: str
    trust: Trust
    author: Author
    source: str
    flags: NotRequired[list[Flag]]
    pending_revision: NotRequired[int]


class _Card(_Labelled):
    latest_revision: int
    kind: Kind
    status: str
    tags: list[str]
    updated_at: str
    anchors: NotRequired[list[str]]
    approved_by: NotRequired[str]
    spec: NotRequired[Json]
    task_state: NotRequired[Literal["waiting", "ready", "claimed", "done", "failed"]]


class Memory(_Card):
    body: str
    triggers: NotRequired[list[Trigger]]
    files: NotRequired[list[File]]


class Hit(_Card):
    snippet: str
    section: NotRequired[str]


class Passage(_Labelled):
    key: str
    section: str
    text: str


class Entry(TypedDict):
    id: str
    title: str
    section: str
    trust: Trust


class Review(TypedDict):
    id: str
    action: str
    revision: int
    state: str
    url: str
    title: NotRequired[str]
    scope: NotRequired[str]


class Written(TypedDict):
    memory: Memory
    created: NotRequired[bool]
    review: NotRequired[Review]
    similar: NotRequired[list[Hit]]
    message: NotRequired[str]


class Found(TypedDict):
    notice: str
    match: Match
    results: list[Hit]
    omitted: int
    degraded: NotRequired[str]


class Recalled(TypedDict):
    notice: str
    match: Match
    passages: list[Passage]
    more: list[Entry]
    degraded: NotRequired[str]
