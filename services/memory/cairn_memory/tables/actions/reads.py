"""Queries tables, and reads one table's rows and history."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

from cairn_core.errors import InvalidArgument
from cairn_core.kinds.tables import OWN_TABLES, STAMPS, cell_value, field_types
from cairn_core.proofs import Proof
from cairn_core.scopes import PERSONAL
from cairn_db.database import Database, Row, Session
from cairn_memory.notes.policy.lifecycle import not_found
from cairn_memory.tables.policy.query import METRIC_FIELD, NUMERIC, Query, checked_query
from cairn_memory.tables.policy.rows import Given, RowChecker
from cairn_memory.tables.policy.span import Span, Table, no_such_table, not_in_scope, span_of
from cairn_memory.tables.store import row_store
from cairn_memory.tables.store.own_tables import own_table
from cairn_memory.tables.store.statement import Statement, stored_rows

_as_json = json.JSONEncoder(ensure_ascii=False).encode


async def table_in(session: Session, name: str, scope_id: int, scope: str) -> Table:
    """Returns the table of that name in exactly this scope, which is where a write goes."""
    if name.lower() in OWN_TABLES:
        raise InvalidArgument(f"`{name}` is one of Cairn's own tables, which can only be queried.", field="table")
    found = await row_store.tables_named(session, name)
    for table in found:
        if table.scope_id == scope_id:
            return table
    raise not_in_scope(scope, found)


async def _span(session: Session, name: str, only_in: str) -> Span:
    found = await row_store.tables_named(session, name)
    if only_in:
        named = await row_store.destination(session, only_in)
        found = [table for table in found if table.scope_id == named.scope_id]
    if not found:
        raise no_such_table([*await row_store.table_names(session), *OWN_TABLES])
    return span_of(found)


def _metric_value(query: Query, types: Mapping[str, str], text: str | None) -> Any:
    field_type = "integer" if query.metric == "count" else types[query.of]
    value = cell_value(field_type, text)
    return float(value) if field_type in NUMERIC and isinstance(value, str) else value


def _cells(names: Sequence[str], types: Mapping[str, str], texts: Sequence[str | None]) -> dict[str, Any]:
    return {name: cell_value(types[name], text) for name, text in zip(names, texts, strict=False)}


def _group(query: Query, types: Mapping[str, str], texts: Sequence[str | None]) -> dict[str, Any]:
    group = _cells(query.group_by, types, texts)
    if METRIC_FIELD in group:  # a field of the table's own has the metric's name
        group[f"_{METRIC_FIELD}"] = group.pop(METRIC_FIELD)
    return group | {METRIC_FIELD: _metric_value(query, types, texts[-1])}


async def query_table(db: Database, proof: Proof, name: str, scope: str, only_scope: bool, asked: Query) -> Row:
    """Returns the fields of the gRPC message QueryTableResponse."""
    if only_scope and not scope:
        raise InvalidArgument("`only_scope` needs a `scope`.", field="scope")
    only_in, span = scope if only_scope else "", Span([], [], {})
    async with db.transaction(proof, scope) as tx:
        if (source := own_table(name, only_in)) is None:
            source = stored_rows(span := await _span(tx, name, only_in))
        query, types = checked_query(asked, source.types), source.types
        selected = list(dict.fromkeys([*query.select, "_scope"] if query.select else types))
        found = await row_store.run_query(tx, Statement(source, query, selected))
    page = found.pop("page")
    if query.group_by:
        found["groups"] = [_as_json(_group(query, types, texts)) for texts in page]
    elif query.metric:
        found["value"] = _as_json(_metric_value(query, types, page[0][0]))
    else:
        found["rows"] = [_as_json(_cells(selected, types, texts)) for texts in page]
    return found | {
        "fields": [{"name": name, "type": kind} for name, kind in types.items() if name not in STAMPS],
        "tables": [table.shown for table in span.tables],
        "left_out": [table.shown | {"reason": reason} for table, reason in span.left_out],
    }


def _whole_row(stored: Row, types: Mapping[str, str]) -> str:
    """Returns a row as JSON, with all of its cells.

    A past row may have fields that the table has since lost or changed.
    """
    cells = json.loads(stored["cells"], parse_float=Decimal)
    row = {name: cells[name] for name in (*types, *cells) if name in cells}
    for name, value in row.items():
        if isinstance(value, Decimal):
            row[name] = cell_value("number", format(value, "f"))
        elif isinstance(value, str) and types.get(name) == "datetime":
            row[name] = cell_value("datetime", value)
    return _as_json(row | {name: cell_value(kind, stored[name[1:]]) for name, kind in STAMPS.items()})


async def read_rows(session: Session, table_id: UUID, after: int) -> Row:
    """Returns the fields of the gRPC message ReadRowsResponse."""
    if (spec := await row_store.spec_of(session, table_id)) is None:
        raise not_found("table")
    rows, types = await row_store.read_rows(session, table_id, after), field_types(spec)
    return {"rows": [_whole_row(row, types) for row in rows], "next_after": rows[-1]["place"] if rows else 0}


async def list_past_rows(session: Session, name: str, scope: str, key: Given | None, before: int, limit: int) -> Row:
    """Returns the fields of the gRPC message ListPastRowsResponse."""
    named = await row_store.destination(session, scope or PERSONAL)
    table = await table_in(session, name, named.scope_id, named.scope)
    wanted = next(iter(RowChecker(table.spec, "key").keys([key]).keys)) if key else ()
    rows, types = await row_store.list_past_rows(session, table, wanted, before, limit + 1), field_types(table.spec)
    about = ("version", "change", "changed_by", "changed_at")
    results = [{"row": _whole_row(row, types), **{part: row[part] for part in about}} for row in rows[:limit]]
    return {"results": results, "has_more": len(rows) > limit}
