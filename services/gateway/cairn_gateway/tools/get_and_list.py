"""memory_get and memory_list."""

import asyncio

from cairn_api.v1 import memory_pb2
from cairn_core.errors import InvalidArgument, NotFound
from cairn_core.text.sections import named, sections
from cairn_core.vocabulary import GROUPINGS, SORTS, STATUSES, TRUST_LEVELS
from cairn_gateway import replies
from cairn_gateway.arguments import Parameter
from cairn_gateway.replies import Json, chars, fitting, with_notice
from cairn_gateway.request import Visit
from cairn_gateway.tools import search
from cairn_gateway.tools.search import FILTERS, popped_filter
from cairn_gateway.tools.tool import ID, INTEGER, MEMORIES, MEMORY, REVIEW, STRING, Tool, object_of

SEARCH = search.SEARCH

_AS_OF = Parameter("as_of", "string", "The state at this past time (ISO 8601).")


def _rows_that_fit(rows: list[Json], room: int, size: replies.Size = chars) -> list[Json]:
    """Never none of them, or a list could not get past a bulky row."""
    return fitting(rows, room, size) or [replies.slimmed(row, room) for row in rows[:1]]


def history_json(found: memory_pb2.GetMemoryResponse, room: int) -> Json:
    """The newest revisions and events that fit, oldest first."""
    revisions = fitting(map(replies.hit_json, reversed(found.history)), room * 3 // 4)
    events = fitting(map(replies.plain, reversed(found.events)), room - chars(revisions) - 100)
    reply: Json = {"history": revisions[::-1], "events": events[::-1]}
    if omitted := (found.history[-1].revision - len(revisions) if found.history else 0):
        reply["history_omitted"] = omitted
    return reply


def _narrowed(body: str, section: str, with_outline: bool, room: int) -> tuple[str, Json]:
    """The part of a body that was asked for, and what the reply says of its sections."""
    every = [each for each in sections(body) if each.trail]
    told: Json = {}
    if with_outline:
        names = list(dict.fromkeys(each.name for each in every))
        told["sections"] = fitting(names, room)
        if omitted := len(names) - len(told["sections"]):
            told["sections_omitted"] = omitted
    if not section:
        return "", told
    if not (found := named(every, section)):
        raise NotFound("This memory has no such `section`. Pass `outline` to list those it has.", field="section")
    first = found[0].name
    if others := list(dict.fromkeys(each.name for each in found if each.name != first)):
        told["same_heading"] = fitting(others, room // 8)
    parts = [body[each.start : each.whole_end].rstrip() for each in found if each.name == first]
    return "\n\n".join(parts), told | {"section": first}


async def _get(visit: Visit, arguments: Json) -> Json:
    offset, limit = arguments.pop("offset"), visit.settings.max_reply_chars
    section, with_outline = arguments.pop("section").strip(), arguments.pop("outline")
    found = await visit.call(visit.services.memory.GetMemory, memory_pb2.GetMemoryRequest(**arguments))
    told: Json = {}
    if section or with_outline:
        room = limit // 4 if section or arguments["history"] else limit * 3 // 4
        found.memory.body, told = await asyncio.to_thread(_narrowed, found.memory.body, section, with_outline, room)
    if offset > (length := len(found.memory.body)):
        raise InvalidArgument(f"`offset` is past the body's {length} characters.", field="offset", limit=length)
    reply = with_notice({"memory": replies.memory_json(found.memory), **told})
    if found.HasField("review") and not offset:
        reply["review"] = replies.review_json(found.review, visit.settings.portal_url)
    if not offset and not arguments["as_of"]:
        reply["links"] = fitting(map(replies.plain, found.links), limit // 4)
        if omitted := found.links_omitted + len(found.links) - len(reply["links"]):
            reply["links_omitted"] = omitted
    if arguments["history"]:
        reply |= history_json(found, limit // 2)
    return replies.with_body_page(reply, limit, offset)


async def _list(visit: Visit, arguments: Json) -> Json:
    arguments["only_named_scope"] = arguments.pop("only_scope")
    request = memory_pb2.ListMemoriesRequest(filter=popped_filter(visit, arguments), **arguments)
    page = await visit.call(visit.services.memory.ListMemories, request)
    limit = visit.settings.max_reply_chars
    reply = with_notice({"results": [], "total": page.total})
    if request.group_by:
        largest = fitting(sorted(page.groups.items(), key=lambda group: (-group[1], group[0])), limit // 2)
        reply["groups"] = dict(largest)
        if omitted := len(page.groups) + page.groups_omitted - len(largest):
            reply["groups_omitted"] = omitted
    room = limit - chars(reply | {"next_cursor": max(page.cursors, key=len, default="")})
    shown = reply["results"] = _rows_that_fit(list(map(replies.memory_json, page.results)), room)
    if page.has_more or len(shown) < len(page.results):
        reply["next_cursor"] = page.cursors[len(shown) - 1]
    return reply


GET = Tool(
    "memory_get",
    "Read one memory, with its latest review and its links. It gives the approved revision if there is one.",
    (
        ID,
        Parameter("revision", "integer", "Another revision, such as `pending_revision`."),
        _AS_OF,
        Parameter("history", "boolean", "Also list its revisions and events."),
        Parameter("offset", "integer", "For a long body: the last reply's `next_offset`."),
        Parameter("section", "string", "Only this part: a heading, or a hit's `section`."),
        Parameter("outline", "boolean", "List its `sections` instead of its body."),
    ),
    object_of(notice=STRING, memory=MEMORY, next_offset=INTEGER, history=MEMORIES, review=REVIEW),
    _get,
    "reads",
)
LIST = Tool(
    "memory_list",
    "Browse or count memories, with an exact total. To answer a question, use memory_search instead.",
    (
        *FILTERS,
        Parameter("status", "string", "active by default.", choices=(*STATUSES, "any")),
        Parameter("author", "string", "A user's or agent's name."),
        Parameter("since", "string", "Changed at or after this time."),
        _AS_OF,
        Parameter("sort", "string", "updated by default.", choices=SORTS),
        Parameter("limit", "integer", "20 by default, at most 200."),
        Parameter("cursor", "string", "The last `next_cursor`."),
        Parameter("group_by", "string", "Also count all matches by this.", choices=GROUPINGS),
        Parameter("only_scope", "boolean", "Leave out ancestors and personal."),
        Parameter("descendants", "boolean", "Add the scopes below it."),
        Parameter("source", "string", "Only sources that start with this."),
        Parameter("max_trust", "string", "At most this trust.", choices=TRUST_LEVELS),
        Parameter("flagged", "boolean", "Only flagged ones."),
    ),
    object_of(notice=STRING, results=MEMORIES, total=INTEGER, next_cursor=STRING, groups={"type": "object"}),
    _list,
    "reads",
)
