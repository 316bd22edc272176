"""Checks a query against the fields of the tables that it reads."""

import json
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from cairn_core.errors import InvalidArgument, require_at_most, require_one_of
from cairn_core.kinds.tables import METRICS, OPS, cell_json
from cairn_core.text.validation import require_storable

NUMERIC = ("integer", "number")
METRIC_FIELD = "value"  # of a group

_OF_ANY_TYPE = ("count", "min", "max", "mode")
_MAX_CONDITIONS = 50
_MAX_CHOICES = 1000
_MAX_ORDERS = 10
_MAX_SELECTED = 200


@dataclass(frozen=True)
class Condition:
    field: str
    op: str
    value: Any  # once checked: a cell's JSON, a list of those for `in`, or a boolean for `is_null`


@dataclass(frozen=True)
class Order:
    field: str
    descending: bool
    nulls_first: bool


@dataclass(frozen=True)
class Query:
    where: Sequence[Condition] = ()
    sort: Sequence[Order] = ()
    select: Sequence[str] = ()
    search: str = ""
    limit: int = 20
    offset: int = 0
    metric: str = ""
    of: str = ""
    group_by: Sequence[str] = ()


def _require_field(argument: str, name: str, names: Collection[str]) -> None:
    if name not in names:
        message = f"`{argument}` names `{name[:100]}`, which is not a field here. `allowed` lists them."
        raise InvalidArgument(message, field=argument, allowed=list(names)[:_MAX_SELECTED])


def _compared(name: str, field_type: str, value: Any) -> str:
    if field_type == "string" and isinstance(value, int | Decimal):  # a model drops the quotes of "404" and "true"
        value = str(value).lower()
    try:
        cell = cell_json(field_type, value)
    except ValueError as expected:
        raise InvalidArgument(f"In `where`, the value for `{name}` must be {expected}.", field="where") from None
    if cell == "null":
        raise InvalidArgument(f"In `where`, `{name}` needs a value. The op is_null finds empty cells.", field="where")
    return cell


def _choices(value: Any) -> list[Any]:
    """Returns the values for `in`. A client that can send only a string sends them as JSON, or with commas."""
    if isinstance(value, str):
        with suppress(ValueError, ArithmeticError, RecursionError):
            if isinstance(parsed := json.loads(value, parse_float=Decimal), list):
                return parsed
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list) else [value]


def _checked_condition(condition: Condition, types: Mapping[str, str]) -> Condition:
    name, op, value = condition.field, require_one_of("op", condition.op or "eq", OPS), condition.value
    _require_field("where", name, types)
    if op == "is_null":
        return Condition(name, op, value in (None, "") or _compared(name, "boolean", value) == "true")
    if op == "contains" and types[name] != "string":
        raise InvalidArgument(f"`contains` is for text, and `{name}` is of the type {types[name]}.", field="where")
    field_type = "number" if types[name] in NUMERIC else types[name]  # a whole number can be less than 2.5
    if op != "in":
        return Condition(name, op, _compared(name, field_type, value))
    require_at_most("where", len(choices := _choices(value)), _MAX_CHOICES, "values for one `in`")
    return Condition(name, op, [_compared(name, field_type, choice) for choice in choices])


def _checked_metric(query: Query, types: Mapping[str, str]) -> str:
    if not query.metric and query.of:
        raise InvalidArgument("`of` needs a `metric`.", field="metric", allowed=list(METRICS))
    if not query.metric and not query.group_by:
        return ""
    metric = require_one_of("metric", query.metric or "count", METRICS)
    if query.of:
        _require_field("of", query.of, types)
    elif metric != "count":
        raise InvalidArgument(f"The metric {metric} needs `of`, a field.", field="of")
    if metric not in _OF_ANY_TYPE and types[query.of] not in NUMERIC:
        raise InvalidArgument(
            f"{metric} is for numbers, and `{query.of}` is of the type {types[query.of]}.", field="of"
        )
    return metric


def checked_query(query: Query, types: Mapping[str, str]) -> Query:
    require_at_most("where", len(query.where), _MAX_CONDITIONS, "conditions")
    require_at_most("sort", len(query.sort), _MAX_ORDERS, "fields")
    require_at_most("group_by", len(query.group_by), _MAX_ORDERS, "fields")
    require_at_most("select", len(query.select), _MAX_SELECTED, "fields")
    for argument, names in (("select", query.select), ("group_by", query.group_by)):
        for name in names:
            _require_field(argument, name, types)
    for order in query.sort:
        _require_field("sort", order.field, [*query.group_by, METRIC_FIELD] if query.group_by else types)
    return replace(
        query,
        where=[_checked_condition(condition, types) for condition in query.where],
        search=require_storable("search", query.search.strip()),
        metric=_checked_metric(query, types),
        group_by=list(dict.fromkeys(query.group_by)),
    )
