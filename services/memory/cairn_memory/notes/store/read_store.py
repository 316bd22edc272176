"""Reading memories, now or as of a past time."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from string import Template
from uuid import UUID

from cairn_core.vocabulary import TRUST_LEVELS
from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.lifecycle import not_found
from cairn_memory.notes.policy.listing import UNTOUCHED_DAYS, Listing, encode_cursor
from cairn_memory.notes.policy.replies import first_that_fit
from cairn_runtime import catalogue
from cairn_runtime.rows import MemoryRow

_SQL = load_queries(__file__, "reads.sql")
_MOST_GROUPS = 3000  # more than a tool's reply has room for
_NEWEST_FIRST = {"position_type": "timestamptz", "direction": "DESC", "after": "<"}
_SORTS = {
    "updated": {"position": "m.updated_at", **_NEWEST_FIRST},
    "created": {"position": "m.created_at", **_NEWEST_FIRST},
    "title": {"position": "lower(m.title)", "position_type": "text", "direction": "ASC", "after": ">"},
}
_GROUPINGS = {
    "": "NULL::text[]",
    "tag": "m.tags",
    "trust": "ARRAY[CASE WHEN m.scope_id IS NULL THEN m.scope ELSE m.trust::text END]",  # or it is built in
    **{column: f"ARRAY[m.{column}::text]" for column in ("scope", "kind", "status", "author")},
}


@dataclass(frozen=True)
class Page:
    results: list[MemoryRow]
    cursors: list[str]
    has_more: bool
    total: int
    groups: dict[str, int]
    groups_omitted: int = 0
    offset: int = 0


def _one_memory(is_past: bool, memory_id: str) -> str:
    return Template(_SQL["one_as_of" if is_past else "one_now"]).substitute(id=memory_id)


@cache
def _about_one(name: str, is_past: bool) -> str:
    return Template(_SQL[name]).substitute(memories=_one_memory(is_past, "%(id)s"))


@cache
def _list_query(is_past: bool, sort: str, group_by: str, with_builtin: bool = False) -> str:
    return Template(_SQL["list_memories"]).substitute(
        _SORTS[sort],
        grouping=_GROUPINGS[group_by],
        group_key="tag_key(value)" if group_by == "tag" else "value",
        memories=_SQL["all_as_of" if is_past else "all_with_builtin" if with_builtin else "all_now"],
        more_rows=_SQL["builtin_row"] if with_builtin else "",
        row=_one_memory(is_past, "page.id"),
    )


async def get_with_role(session: Session, memory_id: UUID, revision: int = 0, as_of: datetime | None = None) -> Row:
    row = await session.row(_about_one("get_memory", bool(as_of)), id=memory_id, revision=revision, as_of=as_of)
    if row is None:
        raise not_found("memory or revision")
    return row


async def get_memory(session: Session, memory_id: UUID, revision: int = 0) -> MemoryRow:
    """Returns the revision that readers get, unless another is named."""
    memory: MemoryRow = (await get_with_role(session, memory_id, revision))["memory"]
    return memory


async def history(session: Session, memory_id: UUID, as_of: datetime | None, is_lean: bool = False) -> list[MemoryRow]:
    rows = await session.rows(_about_one("history", bool(as_of)), id=memory_id, as_of=as_of, is_lean=is_lean)
    return [row["memory"] for row in rows]


async def events(session: Session, memory_id: UUID, as_of: datetime | None) -> list[Row]:
    return await session.rows(_SQL["events"], id=memory_id, as_of=as_of)


async def builtin_in_reach(session: Session) -> list[catalogue.Builtin]:
    return catalogue.not_replaced_by(row["title"] for row in await session.rows(_SQL["acting_titles"]))


async def list_memories(session: Session, listing: Listing) -> Page:
    """Lists memories. With `descendants`, pass a session that is not narrowed to the named scope."""
    after_position, after_id = listing.after or (None, None)
    params = {
        **vars(listing.filter),
        **listing.later_filters,
        **{name: getattr(listing, name) for name in ("status", "author", "since", "as_of", "only_named_scope")},
        "max_trust": listing.max_trust or TRUST_LEVELS[-1],
        "subtree": listing.filter.scope if listing.descendants else "",
        "untouched_days": UNTOUCHED_DAYS,
        "after_position": after_position,
        "after_id": after_id,
        "terms": listing.terms,
        "offset": listing.offset,
        "limit": listing.limit + 1,
        "most_groups": _MOST_GROUPS,
    }
    if listing.with_builtin:
        params["builtin"] = json.dumps([builtin.hit for builtin in await builtin_in_reach(session)])
    query = _list_query(bool(listing.as_of), listing.sort, listing.group_by, listing.with_builtin)
    (row,) = await session.rows(query, **params)
    shown = first_that_fit(row["page"][: listing.limit])
    return Page(
        results=[memory for _, memory in shown],
        cursors=[encode_cursor(listing.sort, position, memory["id"]) for position, memory in shown],
        has_more=len(row["page"]) > len(shown),
        total=row["total"],
        groups=row["groups"],
        groups_omitted=row["groups_total"] - len(row["groups"]),
        offset=row["total"] - row["remaining"] + listing.offset,
    )


async def open_flags(session: Session, memory_id: UUID) -> list[Row]:
    return await session.rows(_SQL["open_flags"], id=memory_id)
