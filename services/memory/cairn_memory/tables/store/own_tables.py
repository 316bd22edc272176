"""Cairn's own tables, which are read-only."""

from collections.abc import Callable

from cairn_memory.tables.policy.query import Query
from cairn_memory.tables.store.statement import Bind, Source

Columns = dict[str, tuple[str, str]]  # each one's type and SQL

_MEMORIES: Columns = {
    "id": ("string", "r.id"),
    "title": ("string", "r.title"),
    "kind": ("string", "r.kind"),
    "status": ("string", "r.status"),
    "trust": ("string", "r.trust"),
    "author": ("string", "r.author"),
    "tags": ("string", "nullif(array_to_string(r.tags, ', '), '')"),
    "revision": ("integer", "r.served_revision"),
    "pinned": ("boolean", "r.is_pinned"),
    "review_by": ("date", "to_char(r.review_by, 'YYYY-MM-DD')"),
    "created_at": ("datetime", "utc(r.created_at)"),
    "_scope": ("string", "r.scope"),
    "_author": (
        "string",
        "CASE r.served_revision WHEN 1 THEN r.author "
        "ELSE (SELECT author FROM revisions WHERE (scope_id, memory_id, number) = (r.scope_id, r.id, 1)) END",
    ),
    "_updated_by": ("string", "r.author"),
    "_updated_at": ("datetime", "utc(r.updated_at)"),
}
_TASK_RUNS: Columns = {
    "task": ("string", "r.memory_id"),
    "title": ("string", "(SELECT title FROM memories WHERE id = r.memory_id)"),
    "revision": ("integer", "r.revision"),
    "runner": ("string", "r.runner"),
    "occurrence": ("datetime", "utc(r.occurrence)"),
    "state": ("string", "r.state"),
    "reason": ("string", "nullif(r.reason, '')"),
    "exit_status": ("integer", "r.exit_status"),
    "started_at": ("datetime", "utc(r.started_at)"),
    "ended_at": ("datetime", "utc(r.ended_at)"),
    "seconds": ("number", "extract(epoch FROM r.ended_at - r.started_at)"),
    "_scope": ("string", "(SELECT path FROM scopes WHERE id = r.scope_id)"),
    "_author": ("string", "r.runner"),
    "_updated_by": ("string", "r.runner"),
    "_updated_at": ("datetime", "utc(coalesce(r.ended_at, r.started_at))"),
}


def _source(relation: str, columns: Columns, order: str, only_in: str, more: Callable[[Query], list[str]]) -> Source:
    def conditions(query: Query, bind: Bind) -> list[str]:
        scopes = f"ARRAY[scope_named({bind(only_in, 'text')})]" if only_in else "readable_scopes()"
        return [f"r.scope_id = ANY ((SELECT {scopes})::bigint[])", *more(query)]

    types = {name: field_type for name, (field_type, _) in columns.items()}
    return Source(relation, types, lambda name, _: columns[name][1], conditions, order)


def _active_unless_asked(query: Query) -> list[str]:
    is_asked = "status" in (*query.group_by, *(condition.field for condition in query.where))
    return ["r.served_revision > 0", *([] if is_asked else ["r.status = 'active'"])]


def own_table(name: str, only_in: str) -> Source | None:
    """`only_in` is a scope's path, or empty for all in reach."""
    if name.lower() == "memories":
        return _source("memories", _MEMORIES, "r.created_at, r.id", only_in, _active_unless_asked)
    if name.lower() == "task_runs":
        return _source("task_runs", _TASK_RUNS, "r.occurrence, r.memory_id", only_in, lambda _: [])
    return None
