"""The filters of the memory list and of a saved view: reads them from a URL, and runs the list or search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1 import search_pb2
from cairn_api.v1.types_pb2 import Filter, Memory
from cairn_portal.forms import Fields
from cairn_portal.visitor import Visit

_LIST_TEXTS = ("author", "since", "as_of", "source", "max_trust")
_LIST_TICKS = ("descendants", "reported", "overdue", "untouched")
# A search ranks today's texts. With one of these, the question is for a list of those that hold all of its words.
_UNRANKED = ("as_of", "sort", "group_by", "source", "reported", "overdue", "untouched")
QUESTION_FIELDS = ("query", "scope", "only", "kinds", "tags", "min_trust", "status", "sort", *_LIST_TEXTS, *_LIST_TICKS)


@dataclass(frozen=True)
class Answer:
    results: Sequence[Memory] = ()
    total: int | None = None  # a search ranks, and does not count
    groups: Mapping[str, int] = field(default_factory=dict)
    next_cursor: str = ""
    degraded: str = ""
    offset: int = 0
    next_offset: int = 0
    is_weak: bool = False


def split_commas(typed: str) -> list[str]:
    return [item.strip() for item in typed.split(",") if item.strip()]


def as_listing(question: Fields) -> pb.ListMemoriesRequest:
    alike: dict[str, Any] = question.only(*_LIST_TEXTS) | dict.fromkeys(question.only(*_LIST_TICKS), True)
    return pb.ListMemoriesRequest(
        filter=Filter(
            scope=question["scope"],
            kinds=split_commas(question["kinds"]),
            tags=split_commas(question["tags"]),
            min_trust=question["min_trust"],
        ),
        only_named_scope=bool(question["only"]),
        status=question["status"],
        sort=question["sort"],
        group_by=question["group_by"],
        cursor=question["cursor"],
        **alike,
    )


def question_of(view: pb.View) -> Fields:
    listing = view.listing
    return Fields(
        query=view.query,
        scope=listing.filter.scope,
        only="yes" if listing.only_named_scope else "",
        kinds=", ".join(listing.filter.kinds),
        tags=", ".join(listing.filter.tags),
        min_trust=listing.filter.min_trust.removeprefix("unverified"),
        status=listing.status.removeprefix("active"),
        sort=listing.sort.removeprefix("updated"),
        group_by=listing.group_by,
        **{name: getattr(listing, name) for name in _LIST_TEXTS},
        **{name: "yes" for name in _LIST_TICKS if getattr(listing, name)},
    )


async def answer(visit: Visit, question: Fields, limit: int) -> Answer:
    """Always under the visitor's own permissions."""
    listing = as_listing(question)
    if question["query"].strip() and not question.only(*_UNRANKED):
        search = search_pb2.SearchRequest(
            query=question["query"],
            filter=listing.filter,
            include_inactive=listing.status not in ("", "active"),
            author=listing.author,
            since=listing.since,
            status=listing.status,
            max_trust=listing.max_trust,
            only_named_scope=listing.only_named_scope,
            descendants=listing.descendants,
            limit=min(limit, visit.settings.max_hits),
            offset=question.number("offset", 0),
        )
        hits = await visit.call(visit.services.search.Search, search)
        return Answer(
            hits.results,
            degraded=hits.degraded,
            offset=search.offset,
            next_offset=search.offset + search.limit if hits.has_more else 0,
            is_weak=hits.match == "weak",
        )
    listing.limit = min(limit, visit.settings.max_list_rows)
    listing.words, listing.offset = question["query"].strip(), question.number("offset", 0)
    page = await visit.call(visit.services.memory.ListMemories, listing)
    next_cursor = page.cursors[-1] if page.has_more else ""
    return Answer(page.results, page.total, dict(page.groups), next_cursor, offset=page.offset)
