"""The tools that change a memory, or ask a maintainer to."""

from contextlib import suppress
from dataclasses import replace

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1 import types_pb2, upkeep_pb2
from cairn_core.content import CLEARABLE, FIELDS
from cairn_core.errors import CairnError, InvalidArgument
from cairn_core.scopes import PERSONAL
from cairn_core.vocabulary import FLAG_KINDS
from cairn_gateway import replies
from cairn_gateway.arguments import Parameter
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.similar import create_beside_similar, similar_to
from cairn_gateway.tools.tool import BOOLEAN, ID, MEMORIES, MEMORY, REVIEW, STRING, Tool, object_of

_OTHER_REVIEWS = 3
_CONTENT = tuple(
    Parameter(name, "array" if field.is_list else "string", field.for_agents, choices=field.choices)
    for name, field in FIELDS.items()
    if name != "body"
)
_BODY = Parameter("body", "string", FIELDS["body"].for_agents)
_ASKING = (
    Parameter("request_review", "boolean", "Also ask for review."),
    Parameter("request_id", "string", "Your id for this write, for retries."),
)
_EXPECTED = Parameter("expected_revision", "integer", "Its `latest_revision`.", required=True)
_REVISION = Parameter("revision", "integer", "The one that you read.", required=True)
_CHANGED = object_of(notice=STRING, memory=MEMORY, review=REVIEW, message=STRING)
_AWAITS = {
    "approve": "Nothing is approved until a maintainer decides",
    "retire": "This is only a request: the memory stays in force until a maintainer decides",
    "supersede": "This is only a request: the original stays in force until a maintainer decides",
    "promote": "This is only a request, which a maintainer of the parent scope decides",
    "restore": "This is only a request: the memory stays ended until a maintainer decides",
}


def _content(arguments: Json) -> pb.Content:
    return pb.Content(**{name: arguments.pop(name) for name in FIELDS})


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


async def _create(visit: Visit, arguments: Json) -> Json:
    if arguments["supersedes_revision"] and not arguments["supersedes"]:
        raise InvalidArgument("`supersedes_revision` needs `supersedes`, that memory's id.", field="supersedes")
    made, similar = await create_beside_similar(visit, pb.CreateMemoryRequest(content=_content(arguments), **arguments))
    similar = similar or await similar_to(visit, made.memory)
    privacy = await _privacy(visit) if made.memory.scope == PERSONAL else {}
    told, more = _warnings(made.memory, made.rejected_before, similar)
    return _reply(visit, made.memory, made.review, made.remark, told, created=made.created, **more, **privacy)


async def _update(visit: Visit, arguments: Json) -> Json:
    request = pb.UpdateMemoryRequest(content=_content(arguments), **arguments)
    changed = await visit.call(visit.services.memory.UpdateMemory, request)
    told_of = changed.other_reviews[:_OTHER_REVIEWS]
    others = [replies.review_json(other, visit.settings.portal_url) for other in told_of]
    similar = await similar_to(visit, changed.memory) if request.content.body or request.content.title else {}
    told, more = _warnings(changed.memory, changed.rejected_before, similar)
    more |= {"other_reviews": others} if others else {}
    if omitted := len(changed.other_reviews) - len(others):
        more["other_reviews_omitted"] = omitted
    return _reply(visit, changed.memory, changed.review, changed.remark, *map(_fate, told_of), told, **more)


async def _retire(visit: Visit, arguments: Json) -> Json:
    changed = await visit.call(visit.services.memory.RetireMemory, pb.RetireMemoryRequest(**arguments))
    return _reply(visit, changed.memory, changed.review)


async def _restore(visit: Visit, arguments: Json) -> Json:
    asked = await visit.call(visit.services.memory.RequestRestore, pb.RequestRestoreRequest(**arguments))
    return _reply(visit, asked.memory, asked.review, asked.remark)


async def _approve(visit: Visit, arguments: Json) -> Json:
    asked = await visit.call(visit.services.memory.RequestApproval, pb.RequestApprovalRequest(**arguments))
    return _reply(visit, None, asked.review)


async def _promote(visit: Visit, arguments: Json) -> Json:
    changed = await visit.call(visit.services.memory.PromoteMemory, pb.PromoteMemoryRequest(**arguments))
    similar = await similar_to(visit, changed.memory) if changed.memory.id else {}  # shared, and so new there
    told, more = _warnings(changed.memory, changed.rejected_before, similar)
    return _reply(visit, changed.memory, changed.review, told, **more)


async def _flag(visit: Visit, arguments: Json) -> Json:
    changed = await visit.call(visit.services.memory.FlagMemory, pb.FlagMemoryRequest(**arguments))
    return _reply(visit, changed.memory, None)


async def _confirm(visit: Visit, arguments: Json) -> Json:
    confirmed = await visit.call(visit.services.upkeep.ConfirmMemory, upkeep_pb2.ConfirmMemoryRequest(**arguments))
    return _reply(visit, confirmed.memory, None, confirmed.remark)


TOOLS = (
    Tool(
        "memory_create",
        "Record a decision, convention, lesson or fact that will matter later: one point, with its reason and a "
        "source. Never secrets or transcripts. {routing} Judge `similar` in the reply.",
        (
            replace(_BODY, required=True),
            Parameter("scope", "string", "One of your scopes."),
            *_CONTENT,
            Parameter("supersedes", "string", "The id of a memory that this one replaces."),
            Parameter("supersedes_revision", "integer", "That memory's `latest_revision`."),
            *_ASKING,
        ),
        object_of(notice=STRING, memory=MEMORY, created=BOOLEAN, similar=MEMORIES, review=REVIEW, message=STRING),
        _create,
    ),
    Tool(
        "memory_update",
        "Correct a memory. Fields that you leave out stay. An edit to approved text waits for a maintainer.",
        (
            ID,
            _EXPECTED,
            *(replace(parameter, description="Replaces it.") for parameter in (_BODY, *_CONTENT)),
            Parameter("clear", "array", "Fields to empty.", choices=CLEARABLE),
            *_ASKING,
        ),
        _CHANGED,
        _update,
    ),
    Tool(
        "memory_retire",
        "Take a memory that no longer holds out of default reads. For an approved one, this asks a maintainer.",
        (
            ID,
            _EXPECTED,
            Parameter("reason", "string", "Why it no longer holds."),
            Parameter("superseded", "boolean", "Mark it superseded instead."),
            Parameter("superseded_by", "string", "The id of its successor, in the same scope."),
            Parameter("by_import", "boolean", "Its file says so, or is gone.", is_listed=False),
        ),
        _CHANGED,
        _retire,
        "removes",
    ),
    Tool(
        "memory_restore",
        "Ask a maintainer to bring back a retired or superseded memory.",
        (ID, _EXPECTED, Parameter("reason", "string", "Why it still holds.")),
        _CHANGED,
        _restore,
    ),
    Tool(
        "memory_approve",
        "Ask a maintainer to review one revision. Only a person can approve: give the user the review's `url`.",
        (ID, _REVISION, Parameter("note", "string", "For the reviewer.")),
        object_of(review=REVIEW, message=STRING),
        _approve,
    ),
    Tool(
        "memory_promote",
        "Share a personal memory into a scope (ask the user first; it arrives unapproved), or ask for an approved "
        "shared memory to move up one level, which a maintainer there decides.",
        (ID, _REVISION, Parameter("scope", "string", "Where to share it.")),
        _CHANGED,
        _promote,
    ),
    Tool(
        "memory_flag",
        "Report that a memory is wrong or out of date. If you know the right text, use memory_update.",
        (
            ID,
            _REVISION,
            Parameter("reason", "string", "What is wrong, and how you know.", required=True),
            Parameter("kind", "string", "reader by default.", choices=FLAG_KINDS),
            Parameter("contradicts", "string", "The id of a memory that says the opposite."),
            Parameter("duplicates", "string", "The id of one that says the same."),
            Parameter("holds", "boolean", "The anchors hold again, which clears their flags.", is_listed=False),
        ),
        object_of(notice=STRING, memory=MEMORY),
        _flag,
    ),
    Tool(
        "memory_confirm",
        "Say that you used a memory, and it held. This does not change its trust.",
        (ID, _REVISION),
        object_of(notice=STRING, memory=MEMORY),
        _confirm,
    ),
)
