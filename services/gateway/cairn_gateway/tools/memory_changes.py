"""The tools that change a memory, or ask a maintainer to."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields
from typing import Annotated, Any, get_args

from pydantic import create_model, field_validator, model_validator

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1 import types_pb2, upkeep_pb2
from cairn_core.content import CLEARABLE, FIELDS, Content, ContentField
from cairn_core.errors import CairnError, InvalidArgument
from cairn_core.scopes import PERSONAL
from cairn_core.triggers.definition import ACTIONS, EVENTS
from cairn_core.vocabulary import FIELD_TYPES, FLAG_KINDS
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, Count, Positive, described, one_of, outlined, self_evident, unlisted
from cairn_gateway.attachments import File, uploaded
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.similar import create_beside_similar, similar_to
from cairn_gateway.tools.tool import BOOLEAN, MEMORIES, MEMORY, REVIEW, STRING, Id, object_of, tool

_OTHER_REVIEWS = 3
_CHANGED = object_of(notice=STRING, memory=MEMORY, review=REVIEW, message=STRING)
_AWAITS = {
    "approve": "Nothing is approved until a maintainer decides",
    "retire": "This is only a request: the memory stays in force until a maintainer decides",
    "supersede": "This is only a request: the original stays in force until a maintainer decides",
    "promote": "This is only a request, which a maintainer of the parent scope decides",
    "restore": "This is only a request: the memory stays ended until a maintainer decides",
}


class _Trigger(Arguments):
    on: Annotated[str, one_of(EVENTS), self_evident("What the pattern is searched in.")]
    pattern: Annotated[str, described("RE2, searched in each simple command, added line or line of output.")]
    action: Annotated[str, one_of(ACTIONS), described("Default tell. stop refuses once, block always.")] = ""
    paths: Annotated[Sequence[str], described("Globs, for edit.")] = ()
    # Not `str`, which is trimmed: a pattern may be about an example's spaces.
    examples: Annotated[Sequence[Any], self_evident("Lines on which it must fire.")] = ()
    counterexamples: Annotated[Sequence[Any], self_evident("Lines on which it must not.")] = ()

    @field_validator("examples", "counterexamples")
    @classmethod
    def _holds_text(cls, lines: Sequence[Any]) -> Sequence[Any]:
        if not all(isinstance(line, str) for line in lines):
            raise ValueError("each must be a string")
        return lines


class _TableField(Arguments):
    name: Annotated[str, self_evident("The column's name.")]
    type: Annotated[str, one_of(FIELD_TYPES), self_evident("Default string.")] = ""


class _Spec(Arguments):
    assignee: Annotated[str, self_evident("Task: the name of the person or agent who should do it.")] = ""
    priority: Annotated[Count | None, described("0 first.")] = None
    depends_on: Annotated[Sequence[str], self_evident("Task: ids of the tasks that must be done first.")] = ()
    due: Annotated[str, self_evident("Task: a date or a time.")] = ""
    schedule: Annotated[str, described("DTSTART and RRULE lines.")] = ""
    branch: Annotated[str, self_evident("Task: the git branch that holds the work.")] = ""
    fields: Annotated[Sequence[_TableField], self_evident("Table: its columns.")] = ()
    primary_key: Annotated[Sequence[str], self_evident("Table: the fields that tell one row from another.")] = ()
    reference: Annotated[str, described("Where a secret is kept, never its value.")] = ""


_MODELS: dict[str, Any] = {"triggers": list[_Trigger], "spec": _Spec | None, "files": list[File]}


def _with_content(describe: Callable[[ContentField], Any]) -> Callable[[type[Arguments]], type[Arguments]]:
    """Gives a model those fields of `Content` that it does not declare itself."""

    def extended(model: type[Arguments]) -> type[Arguments]:
        added: dict[str, Any] = {}
        for member in fields(Content):
            kind, about = get_args(member.type)
            if member.name not in model.model_fields:
                kind = _MODELS.get(about.shape, kind)
                kind = Annotated[kind, one_of(about.choices)] if about.choices else kind
                added[member.name] = (
                    Annotated[kind, describe(about)],
                    None if about.shape == "spec" else getattr(Content(), member.name),
                )
        return create_model(model.__name__, __base__=model, __doc__=model.__doc__, **added)

    return extended


class _Write(Arguments):
    request_review: Annotated[bool, self_evident("Also ask for review.")] = False
    request_id: Annotated[str, self_evident("Your id, for retries.")] = ""

    async def for_request(self, visit: Visit) -> Json:
        others = self.model_dump(exclude={"files"}) | {"files": await uploaded(visit, dict(self)["files"])}
        return {"content": {name: others.pop(name) for name in FIELDS}, **others}


class _OfLatest(Arguments):
    id: Id
    expected_revision: Annotated[Positive, described("Its `latest_revision`.")]


class _OfRevision(Arguments):
    id: Id
    revision: Annotated[Positive, self_evident("The one that you read.")]


def _reply(
    visit: Visit, memory: types_pb2.Memory | None, review: types_pb2.Review | None, *remarks: str, **more: object
) -> Json:
    reply: Json = dict(more)
    if review and review.id:
        reply["review"] = replies.review_json(review, visit.settings.portal_url)
        if review.state == "open":
            remarks = (f"{_AWAITS[review.action]}. Give the user the review's url.", *remarks)
    if message := " ".join(filter(None, (*remarks, reply.get("message")))):
        reply["message"] = message
    if not (memory and memory.id):
        return replies.with_notice(reply) if review and review.reason else reply
    reply = replies.with_notice({"memory": replies.memory_json(memory), **reply})
    return replies.with_body_page(reply, visit.settings.max_reply_chars)


def _fate(other: types_pb2.Review) -> str:
    """What an edit did to a request that is not its own."""
    if other.is_waiting:
        return f"The request to {other.action} this memory opens again once a maintainer has decided the edit."
    if other.successor_id:
        return f"The proposal that {other.successor_id} supersedes {other.memory_id} stays open."
    return f"The request to {other.action} this memory stays open."


def _overruled(sent: pb.Content, memory: types_pb2.Memory) -> str:
    is_as_sent = sent.title.strip() in ("", memory.title) and sent.body.strip() in ("", memory.body)
    return "" if memory.kind != "skill" or is_as_sent else "A skill's title and body are taken from its SKILL.md."


def _rows_stay(memory: types_pb2.Memory) -> str:
    told = "An ended table keeps its rows, and no query reads them. None move to a successor."
    return told if memory.kind == "table" else ""


def _judging(memory: types_pb2.Memory, similar: list[Json]) -> str:
    """Finding the neighbours is easy and judging them is not, so the writer, itself a model, is asked to."""
    if not similar:
        return ""
    told = (
        "Compare it with `similar`. If one says the same, update that one and retire yours. If yours replaces one, "
        "call memory_retire on that with `superseded_by`. If both hold, keep both."
    )
    if approved := [hit["id"] for hit in similar if hit["trust"] == "approved" and hit["id"] != memory.supersedes]:
        told += (
            f" {approved[0]} is approved, and stays in force even if yours contradicts it: "
            "in that case tell the user, and call memory_flag with `contradicts`."
        )
    return told


def _warnings(memory: types_pb2.Memory, rejected: types_pb2.Rejection, similar: Json) -> tuple[str, Json]:
    """What the writer should hear about other texts, and the fields that go with it."""
    told = _judging(memory, similar.get("similar", []))
    if not rejected.id:
        return told, similar
    told = f"A maintainer rejected this text, or nearly this, before: read `rejected_before`. {told}".strip()
    return told, similar | {"rejected_before": {"id": rejected.id, "reason": rejected.reason}}


async def _privacy(visit: Visit) -> Json:
    told: Json = {"message": "Only you can see this. To share it, call memory_promote with one of `scopes`."}
    with suppress(CairnError):
        paths = [scope.path for scope in await visit.scopes() if scope.role != "reader" and not scope.is_home]
        told["scopes"] = replies.fitting(paths, visit.settings.max_reply_chars // 10)
    return told


@_with_content(lambda about: described(about.for_agents))
class Create(_Write):
    """Record what will matter later: one point, with its reason and a source. Never secrets or transcripts.
    {routing} Judge `similar` in the reply."""

    body: Annotated[str, described(FIELDS["body"].for_agents)]
    scope: Annotated[str, self_evident("One of your scopes.")] = ""
    supersedes: Annotated[str, described("Id of the memory it replaces.")] = ""
    supersedes_revision: Annotated[Count, described("That one's `latest_revision`.")] = 0

    @model_validator(mode="before")
    @classmethod
    def _a_skills_files_give_its_body(cls, sent: Json) -> Json:
        return {"body": ""} | sent if sent.get("kind") == "skill" and sent.get("files") else sent


@tool(
    "memory_create",
    object_of(notice=STRING, memory=MEMORY, created=BOOLEAN, similar=MEMORIES, review=REVIEW, message=STRING),
    route="POST /memories",
    writes=pb.CreateMemoryRequest,
)
async def create(visit: Visit, arguments: Create) -> Json:
    if arguments.supersedes_revision and not arguments.supersedes:
        raise InvalidArgument("`supersedes_revision` needs `supersedes`, that memory's id.", field="supersedes")
    request = pb.CreateMemoryRequest(**await arguments.for_request(visit))
    made, similar = await create_beside_similar(visit, request)
    similar = similar or await similar_to(visit, made.memory)
    privacy = await _privacy(visit) if made.memory.scope == PERSONAL else {}
    told, more = _warnings(made.memory, made.rejected_before, similar)
    ended = _rows_stay(made.memory) if request.supersedes else ""
    remarks = (made.remark, _overruled(request.content, made.memory), ended, told)
    return _reply(visit, made.memory, made.review, *remarks, created=made.created, **more, **privacy)


@_with_content(
    lambda about: outlined("As in memory_create.") if about.shape in _MODELS else self_evident("Replaces it.")
)
class Update(_Write, _OfLatest):
    """Correct a memory. Fields you give are replaced; `clear` empties. An edit to approved text waits for a
    maintainer."""

    clear: Annotated[Sequence[Annotated[str, one_of(CLEARABLE)]], self_evident("Fields to empty.")] = ()


@tool("memory_update", _CHANGED, route="PATCH /memories/{id}", writes=pb.UpdateMemoryRequest)
async def update(visit: Visit, arguments: Update) -> Json:
    request = pb.UpdateMemoryRequest(**await arguments.for_request(visit))
    changed = await visit.call(visit.services.memory.UpdateMemory, request)
    told_of = changed.other_reviews[:_OTHER_REVIEWS]
    others = [replies.review_json(other, visit.settings.portal_url) for other in told_of]
    similar = await similar_to(visit, changed.memory) if request.content.body or request.content.title else {}
    told, more = _warnings(changed.memory, changed.rejected_before, similar)
    more |= {"other_reviews": others} if others else {}
    if omitted := len(changed.other_reviews) - len(others):
        more["other_reviews_omitted"] = omitted
    remarks = (changed.remark, _overruled(request.content, changed.memory), *map(_fate, told_of), told)
    return _reply(visit, changed.memory, changed.review, *remarks, **more)


class Retire(_OfLatest):
    """Take a memory that no longer holds out of reads. For an approved one, this asks a maintainer."""

    reason: Annotated[str, self_evident("Why it no longer holds.")] = ""
    superseded: Annotated[bool, self_evident("Mark it superseded instead.")] = False
    superseded_by: Annotated[str, self_evident("Its successor's id.")] = ""
    by_import: Annotated[bool, unlisted("Its file says so, or is gone.")] = False


@tool(
    "memory_retire",
    _CHANGED,
    route="POST /memories/{id}/retire",
    writes=pb.RetireMemoryRequest,
    is_destructive=True,
)
async def retire(visit: Visit, arguments: Retire) -> Json:
    changed = await visit.call(visit.services.memory.RetireMemory, pb.RetireMemoryRequest(**arguments.model_dump()))
    return _reply(visit, changed.memory, changed.review, _rows_stay(changed.memory))


class Restore(_OfLatest):
    """Ask a maintainer to bring back a retired or superseded memory."""

    reason: Annotated[str, self_evident("Why it still holds.")] = ""


@tool("memory_restore", _CHANGED, route="POST /memories/{id}/restore", writes=pb.RequestRestoreRequest)
async def restore(visit: Visit, arguments: Restore) -> Json:
    asked = await visit.call(visit.services.memory.RequestRestore, pb.RequestRestoreRequest(**arguments.model_dump()))
    return _reply(visit, asked.memory, asked.review, asked.remark)


class Approve(_OfRevision):
    """Ask a maintainer to review a revision. Only a person can approve: give the user the `url`."""

    note: Annotated[str, self_evident("For the reviewer.")] = ""


@tool(
    "memory_approve",
    object_of(review=REVIEW, message=STRING),
    route="POST /memories/{id}/approve",
    writes=pb.RequestApprovalRequest,
)
async def approve(visit: Visit, arguments: Approve) -> Json:
    asked = await visit.call(visit.services.memory.RequestApproval, pb.RequestApprovalRequest(**arguments.model_dump()))
    return _reply(visit, None, asked.review)


class Promote(_OfRevision):
    """Share a personal memory into `scope` (ask the user first), or ask for an approved one to move up a level."""

    scope: Annotated[str, self_evident("Where to share it. It arrives unapproved.")] = ""


@tool("memory_promote", _CHANGED, route="POST /memories/{id}/promote", writes=pb.PromoteMemoryRequest)
async def promote(visit: Visit, arguments: Promote) -> Json:
    changed = await visit.call(visit.services.memory.PromoteMemory, pb.PromoteMemoryRequest(**arguments.model_dump()))
    similar = await similar_to(visit, changed.memory) if changed.memory.id else {}  # shared, and so new there
    told, more = _warnings(changed.memory, changed.rejected_before, similar)
    return _reply(visit, changed.memory, changed.review, changed.remark, told, **more)


class Flag(_OfRevision):
    """Report that a memory is wrong or out of date. If you know the right text, use memory_update."""

    reason: Annotated[str, self_evident("What is wrong, and how you know.")]
    kind: Annotated[str, one_of(FLAG_KINDS), self_evident("Default reader.")] = ""
    contradicts: Annotated[str, self_evident("A memory's id.")] = ""
    duplicates: Annotated[str, self_evident("A memory's id.")] = ""
    holds: Annotated[bool, unlisted("The anchors hold again, which clears their flags.")] = False


@tool(
    "memory_flag",
    object_of(notice=STRING, memory=MEMORY),
    route="POST /memories/{id}/flag",
    writes=pb.FlagMemoryRequest,
)
async def flag(visit: Visit, arguments: Flag) -> Json:
    changed = await visit.call(visit.services.memory.FlagMemory, pb.FlagMemoryRequest(**arguments.model_dump()))
    return _reply(visit, changed.memory, None)


class Confirm(_OfRevision):
    """Say that you used a memory and it held. Its trust stays."""


@tool(
    "memory_confirm",
    object_of(notice=STRING, memory=MEMORY),
    route="POST /memories/{id}/confirm",
    writes=upkeep_pb2.ConfirmMemoryRequest,
)
async def confirm(visit: Visit, arguments: Confirm) -> Json:
    confirmed = await visit.call(
        visit.services.upkeep.ConfirmMemory, upkeep_pb2.ConfirmMemoryRequest(**arguments.model_dump())
    )
    return _reply(visit, confirmed.memory, None, confirmed.remark)
