"""memory_brief: standing rules, what else is approved, and how the caller's requests ended."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from cairn_api.v1 import memory_pb2, search_pb2, types_pb2
from cairn_core.briefs import RULE_FIELDS
from cairn_core.errors import Unavailable
from cairn_core.scopes import lineage, scope_path
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, described, self_evident, unlisted
from cairn_gateway.mcp.instructions import ROUTING
from cairn_gateway.replies import Json, Size, steady_size
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import INTEGER, MEMORIES, STRING, MaxChars, object_of, tool

_DEFAULT_CHARS = 7700
_SMALLEST_ENTRY_CHARS = 100
_DESCRIPTION_CHARS = 300
_LEAN_SNIPPET_CHARS = 40
_FRAME_CHARS = 400  # the notice, and the keys around the lists
_KEPT_ASIDE = 850  # for scopes and news, even where rules fill the rest
_LEAST_INDEX_CHARS = 900
_TASK_HITS = 10
_WARNINGS = ("flags", "pending_revision", "conflicts_with", "confirmed")
_LEAN_FIELDS = {*RULE_FIELDS, *_WARNINGS, "latest_revision", "snippet", "anchors", "pinned"}
_NEWS_FIELDS = ("memory_id", "title", "action", "state", "reason", "decided_by", "decided_at")


def _scope_json(scope: types_pb2.Scope) -> Json:
    """A description that a token wrote is unreviewed text, and a brief is read as settled."""
    description = "" if scope.description_unconfirmed else scope.description
    if len(description) > _DESCRIPTION_CHARS:
        description = description[:_DESCRIPTION_CHARS] + "…"
    return {"path": scope.path, "description": description, "role": scope.role}


def _lean(rule: Json) -> Json:
    return {name: value for name, value in rule.items() if name in _LEAN_FIELDS}


def _least_size(results: Sequence[Json], size: Size) -> int:
    """With the rules' snippets cut short. They repeat the bodies, but every listed memory has one."""
    short = [hit | {"snippet": hit["snippet"][:_LEAN_SNIPPET_CHARS]} if "body" in hit else hit for hit in results]
    return _steady_total(short, size)


def _news_json(review: types_pb2.Review, room: int, size: Size) -> Json:
    """Its texts shrink to fit. memory_get has the whole reason."""
    told: Json = {name: getattr(review, name) for name in _NEWS_FIELDS}
    while (
        size(told) + 2 > room and len(told[longer := max(("title", "reason"), key=lambda name: len(told[name]))]) > 20
    ):
        told[longer] = told[longer][: len(told[longer]) * 3 // 4] + "…"
    return told


def _steady_total(hits: Sequence[Json], size: Size) -> int:
    return sum(steady_size(hit, size) + 2 for hit in hits)


def _passing_over_bulky(hits: Sequence[Json], room: int, size: Size) -> list[Json]:
    kept = []
    for hit in hits:
        if (needed := steady_size(hit, size) + 2) <= room:
            kept.append(hit)
            room -= needed
    return kept


def _index_entry(hit: Json) -> Json:
    return {"id": hit["id"], "title": hit["title"], "section": hit.get("section", ""), "trust": hit["trust"]}


async def _for_task(visit: Visit, scope: str, task: str) -> tuple[list[Json], str]:
    """Approved memories that match the task, and why there may be fewer than there should."""
    if not task.strip():
        return [], ""
    approved = types_pb2.Filter(scope=scope, min_trust="approved")
    limit, query = min(_TASK_HITS, visit.settings.max_hits), task[: visit.settings.max_query_chars]
    with suppress(Unavailable):
        request = search_pb2.SearchRequest(query=query, filter=approved, limit=limit)
        found = await visit.call(visit.services.search.Search, request)
        return list(map(replies.hit_json, found.results)), found.degraded
    return [], "Search did not answer, so the task was not matched."


def _knowledge(
    found: memory_pb2.BriefResponse, matches: list[Json], room: int, size: Size
) -> tuple[list[Json], list[Json]]:
    """The results, which are the rules and then the leading others, and the index of all but the rules."""
    rules = list(map(replies.hit_json, found.rules))
    if _steady_total(rules, size) > room:
        rules = list(map(_lean, rules))
    ranked = list(map(replies.hit_json, found.results))
    by_id: dict[str, Json] = {rule["id"]: rule for rule in rules}
    for hit in (*ranked[: found.leading], *matches, *ranked[found.leading :]):
        by_id.setdefault(hit["id"], hit)
    others = list(by_id.values())[len(rules) :]
    least_index = min(room - _least_size(rules, size), _LEAST_INDEX_CHARS)  # at the cost of the rules' snippets
    room -= _steady_total(rules, size)
    entries = list(map(_index_entry, others))
    shown = _passing_over_bulky(others, room - min(size(entries), room // 3), size)
    return rules + shown, replies.fitting(entries, max(room - _steady_total(shown, size), least_index), size)


def _surroundings(
    visit: Visit, named: str, scopes: list[types_pb2.Scope], news: Sequence[types_pb2.Review], room: int, size: Size
) -> Json:
    """The news, the routing rule and the scopes, nearest first, in the room that is left."""
    nearest = lineage(named)
    scopes.sort(key=lambda scope: (not (scope.is_home or scope.path in nearest), scope.role == "reader"))
    told = [_news_json(review, room * 2 // 3, size) for review in news]
    reply: Json = {"news": replies.fitting(told, room * 2 // 3, size)}
    if size(routed := reply | {"routing": ROUTING[visit.caller.kind]}) < room * 3 // 4:
        reply = routed
    return reply | {"scopes": replies.fitting(map(_scope_json, scopes), room - size(reply), size)}


class Brief(Arguments):
    """Call first, unless you were given a brief. Gives the standing rules in `results`, an `index` of what else is
    approved, `news` of your requests, and your scopes."""

    scope: Annotated[str, self_evident("The project you work in.")] = ""
    paths: Annotated[Sequence[str], described("Files you will work on, from the repository's root.")] = ()
    task: Annotated[str, self_evident("What you will do.")] = ""
    max_chars: Annotated[MaxChars, self_evident("The reply's size.")] = 0
    only_anchored: Annotated[bool, unlisted("Only what is anchored to the paths.")] = False


@tool("memory_brief", object_of(notice=STRING, scopes=MEMORIES, results=MEMORIES, omitted=INTEGER), route="GET /brief")
async def brief(visit: Visit, arguments: Brief) -> Json:
    asked_chars, named = arguments.max_chars, scope_path(visit.scope_to_read(arguments.scope))
    most = min(asked_chars or visit.settings.max_reply_chars, visit.settings.max_reply_chars)
    room, size = (most, replies.chars) if asked_chars else (min(_DEFAULT_CHARS, most), replies.utf8_bytes)
    # A fixed share is set aside for scopes and news, whose size a token can change.
    aside = min(room // 6, 2500)
    knowledge_room = room - _FRAME_CHARS - aside
    request = memory_pb2.BriefRequest(
        scope=named,
        paths=arguments.paths,
        limit=room // _SMALLEST_ENTRY_CHARS,
        rule_chars=max(most - _FRAME_CHARS - aside // 2, 1) if asked_chars or most < replies.SMALL_REPLY_BYTES else 0,
        only_anchored=arguments.only_anchored,
    )
    found, scopes, (matches, degraded) = await asyncio.gather(
        visit.call(visit.services.memory.Brief, request), visit.scopes(), _for_task(visit, named, arguments.task)
    )
    results, index = _knowledge(found, matches, knowledge_room, size)
    reply = replies.with_notice({"scopes": [], "results": [], "index": index, "news": [], "omitted": found.total})
    reply |= {"scopes_omitted": len(scopes)} | ({"degraded": degraded} if degraded else {})
    if found.rules_omitted:
        reply["rules_omitted"] = found.rules_omitted
    if not asked_chars:  # rules have a budget of their own
        room = min(max(room, size(reply) + _least_size(results, size) + _KEPT_ASIDE), most)
        if room > replies.SMALL_REPLY_BYTES:  # then there is nothing to gain by cutting
            room = min(size(reply) + size(results) + _KEPT_ASIDE, most)
    results_room = room - size(reply) - _SMALLEST_ENTRY_CHARS // 4
    results_room = min(
        results_room, max(results_room - min(aside, _KEPT_ASIDE) * 2 // 3, _least_size(results, size) + 2)
    )
    reply["results"] = replies.squeezed(results, results_room, size)
    visit.uses.count_served(visit.proof, reply["results"])
    reply |= _surroundings(visit, named, scopes, found.news, room - size(reply) - _SMALLEST_ENTRY_CHARS // 4, size)
    counts = {
        "rules_omitted": found.rules_omitted + len(found.rules) - sum("body" in hit for hit in reply["results"]),
        "news_omitted": found.news_total - len(reply["news"]),
    }
    return (
        reply
        | {name: count for name, count in counts.items() if count}
        | {
            "omitted": max(found.total - len(reply["results"]), 0),
            "scopes_omitted": len(scopes) - len(reply["scopes"]),
        }
    )
