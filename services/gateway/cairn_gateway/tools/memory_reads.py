"""memory_get and memory_list."""

import asyncio
from typing import Annotated

from cairn_api.v1 import memory_pb2
from cairn_core.errors import InvalidArgument, NotFound
from cairn_core.text.sections import named, sections
from cairn_core.vocabulary import GROUPINGS, SORTS, STATUSES, TRUST_LEVELS
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, Count, described, one_of, self_evident
from cairn_gateway.attachments import file_page
from cairn_gateway.replies import Json, chars, fitting, with_notice
from cairn_gateway.request import Visit
from cairn_gateway.tools.search import Filters
from cairn_gateway.tools.tool import INTEGER, MEMORIES, MEMORY, REVIEW, STRING, Id, object_of, tool

AsOf = Annotated[str, self_evident("A past time, ISO 8601.")]


def _rows_that_fit(rows: list[Json], room: int, size: replies.Size = chars) -> list[Json]:
    """Returns the rows that fit, and always at least one. Otherwise paging could not get past a large row."""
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


class Get(Arguments):
    """Read one memory, with its review and links: the approved revision, unless you name another."""

    id: Id
    revision: Annotated[Count, self_evident("Another revision, such as `pending_revision`.")] = 0
    as_of: AsOf = ""
    history: Annotated[bool, self_evident("Also list its revisions and events.")] = False
    offset: Annotated[Count, described("For a long body: the last reply's `next_offset`.")] = 0
    section: Annotated[str, self_evident("Only this heading's part.")] = ""
    outline: Annotated[bool, described("List its sections instead.")] = False
    file: Annotated[str, described("Read this one of its `files`.")] = ""
    files_offset: Annotated[Count, self_evident("After `files_omitted`: how many of its files to pass over.")] = 0


@tool(
    "memory_get",
    object_of(notice=STRING, memory=MEMORY, next_offset=INTEGER, history=MEMORIES, review=REVIEW),
    route="GET /memories/{id}",
)
async def get_memory(visit: Visit, arguments: Get) -> Json:
    offset, limit = arguments.offset, visit.settings.max_reply_chars
    section, with_outline = arguments.section.strip(), arguments.outline
    request = memory_pb2.GetMemoryRequest(**arguments.model_dump(include={"id", "revision", "as_of", "history"}))
    found = await visit.call(visit.services.memory.GetMemory, request)
    if arguments.file:
        labels = {
            name: part for name, part in replies.memory_json(found.memory).items() if name not in ("body", "files")
        }
        reply = with_notice({"memory": replies.slimmed(labels, limit // 4)})
        return reply | await file_page(visit, found.memory.files, arguments.file, offset, limit - chars(reply))
    del found.memory.files[: arguments.files_offset]
    told: Json = {}
    if section or with_outline:
        room = limit // 4 if section or arguments.history else limit * 3 // 4
        found.memory.body, told = await asyncio.to_thread(_narrowed, found.memory.body, section, with_outline, room)
    if offset > (length := len(found.memory.body)):
        raise InvalidArgument(f"`offset` is past the body's {length} characters.", field="offset", limit=length)
    reply = with_notice({"memory": replies.memory_json(found.memory), **told})
    if found.HasField("review") and not offset:
        reply["review"] = replies.review_json(found.review, visit.settings.portal_url)
    if not offset and not arguments.as_of:
        reply["links"] = fitting(map(replies.plain, found.links), limit // 4)
        if omitted := found.links_omitted + len(found.links) - len(reply["links"]):
            reply["links_omitted"] = omitted
    if arguments.history:
        reply |= history_json(found, limit // 2)
    if not offset and not arguments.revision:  # an export names each revision, and is no use of it
        visit.uses.count_served(visit.proof, [reply["memory"]])
    return replies.with_body_page(reply, limit, offset)


class List(Filters):
    """Browse or count memories. To answer a question, use memory_search."""

    status: Annotated[str, one_of((*STATUSES, "any")), described("Default active.")] = ""
    author: Annotated[str, self_evident("A user's or agent's name.")] = ""
    since: Annotated[str, described("Changed since this time.")] = ""
    as_of: AsOf = ""
    sort: Annotated[str, one_of(SORTS), self_evident("updated by default.")] = ""
    limit: Annotated[Count, described("Up to 200; default 20.")] = 0
    cursor: Annotated[str, self_evident("The last `next_cursor`.")] = ""
    group_by: Annotated[str, one_of(GROUPINGS), described("Also count all matches by this.")] = ""
    only_scope: Annotated[bool, described("Leave out ancestors and personal.")] = False
    descendants: Annotated[bool, self_evident("Add the scopes below.")] = False
    source: Annotated[str, described("A prefix.")] = ""
    max_trust: Annotated[str, one_of(TRUST_LEVELS), self_evident("At most this trust.")] = ""
    flagged: Annotated[bool, self_evident("Only flagged ones.")] = False


@tool(
    "memory_list",
    object_of(notice=STRING, results=MEMORIES, total=INTEGER, next_cursor=STRING, groups={"type": "object"}),
    route="GET /memories",
)
async def list_memories(visit: Visit, arguments: List) -> Json:
    fields = arguments.for_request(visit)
    request = memory_pb2.ListMemoriesRequest(only_named_scope=fields.pop("only_scope"), **fields)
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
