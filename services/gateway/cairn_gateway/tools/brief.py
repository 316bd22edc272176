"""memory_brief: standing rules, what else is approved, how the caller's requests ended, and the caller's scopes."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from cairn_api.v1 import memory_pb2, search_pb2, types_pb2
from cairn_core.briefs import RULE_FIELDS
from cairn_core.errors import Unavailable
from cairn_core.scopes import scope_path
from cairn_core.vocabulary import NOTE_KINDS
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, described, self_evident, unlisted
from cairn_gateway.mcp.instructions import ROUTING
from cairn_gateway.replies import Json, Size, steady_size
from cairn_gateway.request import Visit
from cairn_gateway.tools.briefed_tasks import briefed_tasks, waiting_tasks
from cairn_gateway.tools.tool import INTEGER, MEMORIES, STRING, MaxChars, object_of, tool

_DEFAULT_CHARS = 7700
_FRAME_CHARS = 380  # the notice, the keys around the lists, and the counts
_SMALLEST_ENTRY_CHARS = 100
_DESCRIPTION_CHARS = 300
_LEAN_SNIPPET_CHARS = 40
_LEAST_INDEX_CHARS = 900
_TASK_HITS = 10
_WARNINGS = ("flags", "pending_revision", "conflicts_with", "confirmed")
_LEAN_FIELDS = {*RULE_FIELDS, *_WARNINGS, "latest_revision", "anchors", "pinned"}
_NEWS_FIELDS = ("memory_id", "title", "action", "state", "reason", "decided_by", "decided_at")


def _scope_json(scope: types_pb2.Scope) -> Json:
    """Leaves out a description that a token wrote. Nobody has reviewed it, and agents trust a brief."""
    description = "" if scope.description_unconfirmed else scope.description
    if len(description) > _DESCRIPTION_CHARS:
        description = description[:_DESCRIPTION_CHARS] + "…"
    return {"path": scope.path, "description": description, "role": scope.role}


def _own_and_other_scopes(scopes: Sequence[types_pb2.Scope], named: str) -> tuple[list[Json], list[Json]]:
    """Returns two lists.

    The first has the project's scope and those that the caller may write to, nearest first. The second has those that
    they only read.
    """

    def nearness(scope: types_pb2.Scope) -> tuple[bool, ...]:
        return scope.path == named, scope.is_home, named.startswith(f"{scope.path}/")

    listed = list(map(_scope_json, sorted(scopes, key=nearness, reverse=True)))
    others = [scope for scope in listed if scope["role"] == "reader" and scope["path"] != named]
    return [scope for scope in listed if scope["role"] != "reader" or scope["path"] == named], others


def _news_json(review: types_pb2.Review, room: int, size: Size) -> Json:
    """Returns one item of news, with its texts cut to fit. memory_get has the whole reason."""
    told: Json = {name: getattr(review, name) for name in _NEWS_FIELDS}
    while size(told) + 2 > room:
        longer = max(("title", "reason"), key=lambda name: len(told[name]))
        if len(told[longer]) <= 20:
            break
        told[longer] = told[longer][: len(told[longer]) * 3 // 4] + "…"
    return told


def _lean(rule: Json) -> Json:
    """Drops a rule's optional fields, and shortens its snippet, which only repeats the body."""
    snippet = rule["snippet"][:_LEAN_SNIPPET_CHARS] + "…" * (len(rule["snippet"]) > _LEAN_SNIPPET_CHARS)
    return {name: value for name, value in rule.items() if name in _LEAN_FIELDS} | {"snippet": snippet}


def _steady_total(hits: Sequence[Json], size: Size) -> int:
    return sum(steady_size(hit, size) + 2 for hit in hits)


def _passing_over_bulky(hits: Sequence[Json], room: int, size: Size) -> list[Json]:
    kept = []
    for hit in hits:
        if (needed := steady_size(hit, size) + 2) <= room:
            kept.append(hit)
            room -= needed
    return kept


def _others(found: memory_pb2.BriefResponse, matches: Sequence[Json]) -> list[Json]:
    """Orders the memories that are not rules: those anchored to the paths, then those that match the task, then the
    rest.
    """
    ranked, rule_ids = list(map(replies.hit_json, found.results)), {rule.id for rule in found.rules}
    by_id: dict[str, Json] = {}
    for hit in (*ranked[: found.leading], *matches, *ranked[found.leading :]):
        by_id.setdefault(hit["id"], hit)
    return [hit for hit in by_id.values() if hit["id"] not in rule_ids]


def _results_and_index(
    rules: list[Json], others: Sequence[Json], room: int, most: int, size: Size
) -> tuple[list[Json], list[Json]]:
    """Fills `results` and `index`. Only the rules may exceed `room`, and nothing exceeds `most`."""
    if _steady_total(rules, size) > room - _LEAST_INDEX_CHARS * bool(others):
        rules = _passing_over_bulky(list(map(_lean, rules)), most, size)
    if (left := room - _steady_total(rules, size)) < 0:  # it is a large reply anyway
        left = min(most - _steady_total(rules, size), _LEAST_INDEX_CHARS)
    entries = [{name: hit.get(name, "") for name in ("id", "title", "section", "trust")} for hit in others]
    shown = _passing_over_bulky(others, left - min(size(entries), max(left // 3, _LEAST_INDEX_CHARS)), size)
    return rules + shown, replies.fitting(entries, left - _steady_total(shown, size), size)


async def _for_task(visit: Visit, scope: str, task: str) -> tuple[list[Json], str]:
    """Approved memories that match the task, and why there may be fewer than there should."""
    if not task.strip():
        return [], ""
    approved = types_pb2.Filter(scope=scope, kinds=NOTE_KINDS, min_trust="approved")
    limit, query = min(_TASK_HITS, visit.settings.max_hits), task[: visit.settings.max_query_chars]
    with suppress(Unavailable):
        request = search_pb2.SearchRequest(query=query, filter=approved, limit=limit)
        found = await visit.call(visit.services.search.Search, request)
        return list(map(replies.hit_json, found.results)), found.degraded
    return [], "Search did not answer, so the task was not matched."


class Brief(Arguments):
    """Call first, unless you were given a brief. Gives the standing rules in `results`, an `index` of what else is
    approved, `news` of your requests, your `tasks` and scopes."""

    scope: Annotated[str, self_evident("The project you work in.")] = ""
    paths: Annotated[Sequence[str], described("Files you will work on, from the repository's root.")] = ()
    task: Annotated[str, self_evident("What you will do.")] = ""
    max_chars: Annotated[MaxChars, self_evident("The reply's size.")] = 0
    only_anchored: Annotated[bool, unlisted("Only what is anchored to the paths.")] = False
    seen: Annotated[Sequence[str], unlisted("Ids of rules that you hold, which then take no room.")] = ()


@tool("memory_brief", object_of(notice=STRING, scopes=MEMORIES, results=MEMORIES, omitted=INTEGER), route="GET /brief")
async def brief(visit: Visit, arguments: Brief) -> Json:
    named = scope_path(visit.scope_to_read(arguments.scope))
    most = min(arguments.max_chars or visit.settings.max_reply_chars, visit.settings.max_reply_chars)
    room, size = (most, replies.chars) if arguments.max_chars else (min(_DEFAULT_CHARS, most), replies.utf8_bytes)
    request = memory_pb2.BriefRequest(
        scope=named,
        limit=room // _SMALLEST_ENTRY_CHARS,
        rule_chars=most if arguments.max_chars else 0,
        **arguments.model_dump(include={"paths", "only_anchored", "seen"}),
    )
    found, scopes, (matches, degraded), tasks = await asyncio.gather(
        visit.call(visit.services.memory.Brief, request),
        visit.scopes(),
        _for_task(visit, named, arguments.task),
        waiting_tasks(visit, named, arguments.only_anchored),
    )
    own_scopes, other_scopes = _own_and_other_scopes(scopes, named)
    listed_scopes = replies.fitting(own_scopes, min(room // 2, room - _FRAME_CHARS), size)
    # News and tasks have a fixed share, since a token can change its size, and must not push a memory out that way.
    news_room = min(room // 4, 850) if room >= 2 * _FRAME_CHARS else 0
    reserved = _FRAME_CHARS + news_room + size(listed_scopes) + (size({"degraded": degraded}) if degraded else 0)
    rules = list(map(replies.hit_json, found.rules))
    results, index = _results_and_index(rules, _others(found, matches), room - reserved, most - reserved, size)
    told_tasks = briefed_tasks(tasks, news_room // 2 if found.news else news_room, size)
    news_room -= size(told_tasks) if told_tasks else 0
    news = replies.fitting((_news_json(review, news_room, size) for review in found.news), news_room, size)
    room = max(room, reserved + _steady_total(results, size) + size(index))
    results = replies.squeezed(results, room - reserved - size(index) + 4, size)
    visit.uses.count_served(visit.proof, results)

    reply = replies.with_notice({"scopes": listed_scopes, "results": results, "index": index, "news": news})
    reply |= {"omitted": max(found.total - len(results), 0), "scopes_omitted": len(scopes)}
    shortfalls = {
        "rules_omitted": found.rules_omitted + len(rules) - sum("body" in hit for hit in results),
        "news_omitted": found.news_total - len(news),
        "degraded": degraded,
    }
    reply |= {name: value for name, value in shortfalls.items() if value}
    reply |= briefed_tasks(tasks, room - size(reply), size) or told_tasks
    if size(routed := reply | {"routing": ROUTING[visit.caller.kind]}) <= room:
        reply = routed
    listed_scopes += replies.fitting([*own_scopes[len(listed_scopes) :], *other_scopes], room - size(reply), size)
    return reply | {"scopes": listed_scopes, "scopes_omitted": len(scopes) - len(listed_scopes)}
