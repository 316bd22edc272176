"""The question behind the list of memories and behind a saved view, as a URL's fields and as a request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1 import search_pb2
from cairn_api.v1.types_pb2 import Filter, Memory
from cairn_core.errors import InvalidArgument
from cairn_portal.forms import Fields
from cairn_portal.visitor import Visit

_LIST_TEXTS = ("author", "since", "as_of", "source", "max_trust")
_LIST_TICKS = ("descendants", "reported", "overdue", "untouched")
QUESTION_FIELDS = ("query", "scope", "only", "kinds", "tags", "min_trust", "status", "sort", *_LIST_TEXTS, *_LIST_TICKS)


@dataclass(frozen=True)
class Answer:
    results: Sequence[Memory] = ()
    total: int | None = None  # a search ranks, and does not count
    groups: Mapping[str, int] = field(default_factory=dict)
    next_cursor: str = ""
    degraded: str = ""
    offset: int = 0  # of a search's page
    next_offset: int = 0
    is_weak: bool = False


def split_commas(typed: str) -> list[str]:
    return [item.strip() for item in typed.split(",") if item.strip()]


def as_listing(question: Fields) -> pb.ListMemoriesRequest:
    if question["query"].strip():
        list_only = [*question.only(*_LIST_TEXTS, "sort", "only", "group_by", *_LIST_TICKS)]
        if list_only := list_only + ["status"] * (question["status"] not in ("", "active", "any")):
            raise InvalidArgument(
                f"This `{list_only[0]}` works in a list but not in a search. Empty it, or the search box.",
                field=list_only[0],
            )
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
    if question["query"].strip():
        search = search_pb2.SearchRequest(
            query=question["query"],
            filter=listing.filter,
            include_inactive=listing.status == "any",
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
    page = await visit.call(visit.services.memory.ListMemories, listing)
    return Answer(page.results, page.total, dict(page.groups), page.cursors[-1] if page.has_more else "")
