"""A checked query as one SQL statement. Every name and value that a caller chose is bound."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from cairn_core.kinds.tables import STAMPS, key_fields
from cairn_core.text.analysis import fold, needles
from cairn_memory.tables.policy.query import METRIC_FIELD, NUMERIC, Condition, Order, Query
from cairn_memory.tables.policy.span import Span

Bind = Callable[[Any, str], str]  # takes a value and its SQL type, and gives what stands for it

_OPERATORS = {"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_AGGREGATES = {
    "count": "count({0})",
    "sum": "sum({0})",
    "min": "min({0})",
    "max": "max({0})",
    "mean": "avg({0})",
    # percentile_cont would work in floating point.
    "median": "(percentile_disc(0.5) WITHIN GROUP (ORDER BY {0}) "
    "+ percentile_disc(0.5) WITHIN GROUP (ORDER BY {0} DESC)) * 0.5",
    "mode": "mode() WITHIN GROUP (ORDER BY {0})",
    "var": "var_pop({0})",
    "std": "sqrt(var_pop({0}))",  # stddev_pop drops the decimals of a large result
}
_ROW_STAMPS = {
    "_scope": "r.scope",
    "_author": "r.author",
    "_updated_by": "r.updated_by",
    "_updated_at": "utc(r.updated_at)",
}
_MAX_NEEDLES = 20
_SHORTEST_PREFIX = 3  # so that "go" does not find "gold"
_IS_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\ud7af\U00020000-\U0002fa1f]").match  # a word starts anywhere


@dataclass(frozen=True)
class Source:
    """Where a query's rows come from.

    The SQL calls a row `r`. Each column is a number, or text that sorts as its values do.
    """

    relation: str
    types: Mapping[str, str]
    column: Callable[[str, Bind], str]
    conditions: Callable[[Query, Bind], list[str]]
    order: str  # which breaks every tie


def _by_key(span: Span, query: Query, bind: Bind) -> list[str]:
    """If the query gives a whole primary key, returns the condition that lets the index find the rows."""
    key = key_fields(span.tables[0].spec)
    given = {each.field: each for each in query.where if each.op == "eq" or (each.op == "in" and len(key) == 1)}
    if not given.keys() >= set(key) or any(key_fields(table.spec) != key for table in span.tables):
        return []
    first, *others = (given[name] for name in key)
    rest = "".join(f",{other.value}" for other in others)  # as row_key joins them
    keys = [cell + rest for cell in (first.value if first.op == "in" else [first.value])]
    return [f"r.key = ANY ({bind(keys, 'text[]')})"]


def stored_rows(span: Span) -> Source:
    def column(name: str, bind: Bind) -> str:
        if name in _ROW_STAMPS:
            return _ROW_STAMPS[name]
        return f"(r.cells {'->' if span.types[name] in NUMERIC else '->>'} {bind(name, 'text')})"

    def conditions(query: Query, bind: Bind) -> list[str]:
        ids = [str(table.id) for table in span.tables]
        return [f"r.memory_id = ANY ({bind(ids, 'uuid[]')})", *_by_key(span, query, bind)]

    return Source("table_rows", span.types | STAMPS, column, conditions, 'r.scope COLLATE "C", r.place')


def _unquoted(cell: str) -> str:
    return str(json.loads(cell)) if cell.startswith('"') else cell


def _direction(order: Order) -> str:
    return f"{'DESC' if order.descending else 'ASC'} NULLS {'FIRST' if order.nulls_first else 'LAST'}"


def _texts(expressions: Iterable[str]) -> str:
    return f"ARRAY[{', '.join(f'({expression})::text' for expression in expressions)}]"


class Statement:
    """A query's SQL, which returns one row with `total`, `total_groups` and `page`.

    The page has the rows, the groups or the one value, each as a list of texts.
    """

    def __init__(self, source: Source, query: Query, selected: Sequence[str]) -> None:
        self.params: dict[str, Any] = {}
        self._source, self._query = source, query
        conditions = [*source.conditions(query, self._bind), *map(self._condition, query.where)]
        self._matching = f"FROM {source.relation} r WHERE {' AND '.join(conditions)}"
        if query.search:
            self._matching = self._searched(self._matching)
        self._page = f"LIMIT {self._bind(query.limit, 'int')} OFFSET {self._bind(query.offset, 'int')}"
        self.sql = self._groups() if query.group_by else self._value() if query.metric else self._rows(selected)

    def _bind(self, value: Any, sql_type: str) -> str:
        self.params[name := f"p{len(self.params)}"] = value
        return f"%({name})s::{sql_type}"

    def _column(self, name: str) -> str:
        column = self._source.column(name, self._bind)
        return f"({column})::numeric" if self._source.types[name] in NUMERIC else f'({column})::text COLLATE "C"'

    def _condition(self, condition: Condition) -> str:
        column, op = self._column(condition.field), condition.op
        sql_type = "numeric" if self._source.types[condition.field] in NUMERIC else "text"
        if op == "is_null":
            return f"{column} IS {'' if condition.value else 'NOT '}NULL"
        if op == "in":
            return f"{column} = ANY ({self._bind(list(map(_unquoted, condition.value)), f'{sql_type}[]')})"
        value = self._bind(_unquoted(condition.value), sql_type)
        if op == "contains":
            return f"strpos(lower(({column}) COLLATE pg_c_utf8), lower({value} COLLATE pg_c_utf8)) > 0"
        return f"{column} {_OPERATORS[op]} {value}"

    def _has_word_starting(self, needle: str) -> str:
        def holds(text: str) -> str:
            return f"strpos(r.words, folded({self._bind(text, 'text')})) > 0"

        if _IS_UNSPACED(needle):
            return f"({holds(needle)})"
        is_prefix = len(needle) >= _SHORTEST_PREFIX
        pattern = "(^|[^[:alnum:]])" + re.escape(needle) + ("" if is_prefix else "($|[^[:alnum:]])")
        ways = [holds(before + needle) for before in "\n " if is_prefix]  # which mostly spare the slow pattern
        ways.append(f"r.words COLLATE pg_c_utf8 ~ folded({self._bind(pattern, 'text')})")
        return f"({holds(needle)} AND ({' OR '.join(ways)}))"

    def _searched(self, matching: str) -> str:
        """Adds `words`, a row's texts with one to a line, and `matched`, the count of words found.

        OFFSET 0 makes PostgreSQL compute each only once.
        """
        typed, types = self._query.search, self._source.types
        texts = [self._column(name) for name in types if types[name] == "string" and not name.startswith("_")]
        wanted = (needles(typed) or fold(typed).split() or [typed])[:_MAX_NEEDLES]
        for added in (
            f"array_to_string(ARRAY['', {', '.join([*texts, 'NULL'])}, ''], chr(10)) AS texts",
            'CASE WHEN octet_length(r.texts) = length(r.texts) THEN lower(r.texts COLLATE "C") '
            "ELSE folded(r.texts) END AS words",  # the call costs more than all the rest
            " + ".join(f"{self._has_word_starting(needle)}::int" for needle in wanted) + " AS matched",
        ):
            matching = f"FROM (SELECT r.*, {added} {matching} OFFSET 0) r"
        return f"{matching} WHERE r.matched > 0"

    def _ranks(self) -> list[str]:
        """Ranks rows by how many words match, then by a cell that equals the search, then by the phrase, then by less
        text.
        """
        phrase = f"folded({self._bind(self._query.search, 'text')})"
        is_cell, is_phrase = (f"strpos(r.words, {text}) > 0" for text in (f"chr(10) || {phrase} || chr(10)", phrase))
        return ["r.matched DESC", f"{is_cell} DESC", f"{is_phrase} DESC", "length(r.words)"]

    def _aggregate(self) -> str:
        return _AGGREGATES[self._query.metric].format(self._column(self._query.of) if self._query.of else "*")

    def _rows(self, selected: Sequence[str]) -> str:
        asked = [f"{self._column(order.field)} {_direction(order)}" for order in self._query.sort]
        matching, once = self._matching, ""
        if self._query.search:  # which costs too much to do twice
            once, matching = f"WITH found AS MATERIALIZED (SELECT r.* {matching}) ", "FROM found r"
            asked += self._ranks()
        page = f"SELECT r.* {matching} ORDER BY {', '.join([*asked, self._source.order])} {self._page}"
        return (
            f"{once}SELECT (SELECT count(*) {matching}) AS total, 0 AS total_groups, "
            f"ARRAY(SELECT {_texts(map(self._column, selected))} FROM ({page}) r) AS page"
        )

    def _value(self) -> str:
        value = _texts([self._aggregate()])
        return f"SELECT count(*) AS total, 0 AS total_groups, ARRAY[{value}] AS page {self._matching}"

    def _groups(self) -> str:
        aliases = {name: f"g{place}" for place, name in enumerate(self._query.group_by)}
        columns = ", ".join(f"{self._column(name)} AS {alias}" for name, alias in aliases.items())
        sorted_by = aliases | {METRIC_FIELD: "metric"}
        asked = [f"{sorted_by[order.field]} {_direction(order)}" for order in self._query.sort]
        order = ", ".join([*asked, *aliases.values()])
        return (
            f"WITH groups AS MATERIALIZED (SELECT {columns}, {self._aggregate()} AS metric, count(*) AS size "
            f"{self._matching} GROUP BY {', '.join(aliases.values())}) "
            f"SELECT coalesce(sum(size), 0)::bigint AS total, count(*) AS total_groups, "
            f"ARRAY(SELECT {_texts([*aliases.values(), 'metric'])} FROM groups ORDER BY {order} {self._page}) AS page "
            "FROM groups"
        )
