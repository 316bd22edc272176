"""A query as the fields of the grid's address, and its answer as a page shows it."""

import json
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from cairn_api.v1 import tables_pb2 as pb
from cairn_core.kinds.tables import GENERATED_KEY, STAMPS
from cairn_core.kinds.tiles import shapes_for
from cairn_core.sheets.writing import plain_text
from cairn_portal.forms import Fields
from cairn_portal.pages.tables.lookups import types_of

OPS_IN_WORDS = {"eq": "is", "ne": "is not", "lt": "is below", "le": "is at most", "gt": "is above"}
OPS_IN_WORDS |= {"ge": "is at least", "in": "is one of", "contains": "contains", "is_null": "is empty"}
NOT_EMPTY = "is not empty"

_MAX_CONDITIONS = 50
_SIMPLE = ("scope", "only", "search", "sort", "descending", "metric", "of", "group", "series")
_CHART_SERIES = 5  # as many as have a colour


def conditions_in(form: Fields) -> list[tuple[str, str, str]]:
    typed = ((form[f"field{n}"], form[f"op{n}"] or "is", form[f"value{n}"]) for n in range(_MAX_CONDITIONS))
    return [condition for condition in typed if condition[0]]


def _numbered(conditions: list[tuple[str, str, str]]) -> dict[str, str]:
    parts = ("field", "op", "value")
    return {f"{part}{n}": text for n, each in enumerate(conditions) for part, text in zip(parts, each, strict=True)}


def question_in(form: Fields) -> Fields:
    question = Fields(form.only(*_SIMPLE) | _numbered(conditions_in(form)))
    groups = [name for name in (form["group"], form["series"]) if name]
    # The form keeps its order when its grouping changes.
    if form["sort"] not in (*groups, "value") if groups else form["sort"] == "value" and form["sorts_groups"]:
        question.pop("sort", "")
    if not form["scope"]:
        question.pop("only", "")
    return question


def as_query(table: str, question: Fields) -> pb.QueryTableRequest:
    ops = {words: op for op, words in OPS_IN_WORDS.items()} | {NOT_EMPTY: "is_null"}
    where = []
    for name, words, text in conditions_in(question):
        op = ops.get(words, words)
        value = words != NOT_EMPTY if op == "is_null" else text
        where.append(pb.RowCondition(field=name, op=op, value=json.dumps(value, ensure_ascii=False)))
    order = pb.RowOrder(field=question["sort"], descending=bool(question["descending"]))
    return pb.QueryTableRequest(
        table=table,
        scope=question["scope"],
        only_scope=bool(question["only"]),
        where=where,
        sort=[order] if order.field else [],
        search=question["search"],
        metric=question["metric"],
        of=question["of"],
        group_by=dict.fromkeys(filter(None, (question["group"], question["series"]))),
    )


def _in_words(condition: pb.RowCondition) -> tuple[str, str, str]:
    value = json.loads(condition.value or "null")
    if condition.op == "is_null":
        return condition.field, NOT_EMPTY if str(value).strip().lower() == "false" else "is empty", ""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else plain_text(value)
    return condition.field, OPS_IN_WORDS.get(condition.op, "is"), text


def question_of(query: pb.QueryTableRequest) -> Fields:
    question = {"scope": query.scope, "only": "yes" * query.only_scope, "search": query.search}
    question |= {"metric": query.metric, "of": query.of} | dict(zip(("group", "series"), query.group_by, strict=False))
    if query.sort:
        question |= {"sort": query.sort[0].field, "descending": "yes" * query.sort[0].descending}
    return Fields(question | _numbered(list(map(_in_words, query.where))))


def shapes_of(query: pb.QueryTableRequest) -> tuple[str, ...]:
    return shapes_for(bool(query.metric), len(query.group_by))


def metric_in_words(query: pb.QueryTableRequest) -> str:
    return f"{query.metric} of {query.of}" if query.of else "count"


def title_of(query: pb.QueryTableRequest) -> str:
    by = f" by {' and '.join(query.group_by)}" if query.group_by else ""
    return f"{query.table}: {metric_in_words(query)}{by}" if query.metric or by else query.table


def filters_in_words(query: pb.QueryTableRequest) -> str:
    said = [" ".join(_in_words(condition)).strip() for condition in query.where]
    return ", and ".join(said + [f"the text has “{query.search}”"] * bool(query.search))


def rounded(value: Any) -> Any:
    """A mean has more digits than anybody reads."""
    if not isinstance(value, float) or len(f"{value:.12g}".partition(".")[2]) <= 4:
        return value
    return round(value, 2) if abs(value) >= 1 else float(f"{value:.3g}")


@dataclass(frozen=True)
class Answer:
    query: pb.QueryTableRequest
    found: pb.QueryTableResponse

    @property
    def types(self) -> dict[str, str]:
        return types_of(self.found) | STAMPS

    @property
    def figure(self) -> str:
        value = rounded(json.loads(self.found.value)) if self.found.value else self.found.total
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return f"{Decimal(str(value)):,f}" if is_number else plain_text(value) or "none"

    @property
    def columns(self) -> dict[str, str]:
        """Each one's type, by the name that its cells have."""
        if not self.query.group_by:
            names = self.query.select or [field.name for field in self.found.fields if field.name != GENERATED_KEY]
            return {name: self.types[name] for name in names}
        groups = {"_value" if name == "value" else name: self.types[name] for name in self.query.group_by}
        return groups | {"value": "integer" if self.query.metric in ("", "count") else self.types[self.query.of]}

    @property
    def rows(self) -> list[dict[str, Any]]:
        if self.query.group_by:
            return [group | {"value": rounded(group["value"])} for group in map(json.loads, self.found.groups)]
        return list(map(json.loads, self.found.rows))

    @property
    def total(self) -> int:
        return self.found.total_groups if self.query.group_by else self.found.total

    @property
    def pairs(self) -> list[tuple[str, Any]]:
        """Each group's first field and value."""
        label = next(iter(self.columns))
        return [(plain_text(row[label]) or "(empty)", row["value"]) for row in self.rows]

    @property
    def chart(self) -> tuple[list[str], dict[str, list[float | None]]] | None:
        """Its labels and series. None where a table shows it better."""
        *groups, _ = self.columns
        if not self.query.group_by or self.columns["value"] not in ("integer", "number"):
            return None
        rows = self.rows
        labels = list(dict.fromkeys(row[groups[0]] for row in rows))
        series: dict[str, dict[Any, float]] = {}
        for row in rows:
            name = plain_text(row[groups[1]]) or "(empty)" if groups[1:] else metric_in_words(self.query)
            series.setdefault(name, {})[row[groups[0]]] = row["value"]
        if len(series) > _CHART_SERIES:
            return None
        values = {name: [own.get(label) for label in labels] for name, own in series.items()}
        return [plain_text(label) or "(empty)" for label in labels], values
