"""What a table's fields may be, and what a cell of each type may hold."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Context, Decimal, DecimalException, Inexact, Subnormal
from typing import Any

from cairn_core.content import Content
from cairn_core.errors import InvalidArgument, require_at_most, require_one_of
from cairn_core.text.validation import UNSTORABLE, require_storable
from cairn_core.vocabulary import FIELD_TYPES

OPS = ("eq", "ne", "lt", "le", "gt", "ge", "in", "contains", "is_null")
METRICS = ("count", "sum", "min", "max", "mean", "median", "mode", "var", "std")
OWN_TABLES = ("memories", "task_runs")
GENERATED_KEY = "_id"  # of a table that has no primary key
ROWS_SUFFIX = ".rows.jsonl"
STAMPS = {"_scope": "string", "_author": "string", "_updated_by": "string", "_updated_at": "datetime"}

MAX_FIELDS = 100
MAX_FIELD_NAME_CHARS = 100
MAX_ROWS = 1_000_000
MAX_WRITTEN_ROWS = 1000
MAX_STAGED_ROWS = 5000
MAX_ROW_BYTES = 16_000  # as JSON, so that a reply holds at least one
MAX_KEY_BYTES = 1000

_PART_BYTES = 1_000_000  # half of what a request may hold
_EXACT = Context(prec=38, Emin=-99, Emax=99, traps=[Inexact, Subnormal])
_NUMERAL = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?").fullmatch
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_EXPECTED = {
    "string": "text, in quotes and with no NUL",
    "integer": "a whole number that fits 64 bits",
    "number": "a number such as 1234.5, of up to 38 digits",
    "boolean": "true or false",
    "date": "a date such as 2026-03-01",
    "datetime": "a time such as 2026-03-01T09:00:00Z",
}
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def _string(value: Any) -> str:
    if not isinstance(value, str) or UNSTORABLE.search(value):
        raise ValueError
    return _quoted(value)


def _number(value: Any) -> str:
    if not isinstance(value, str | int | float | Decimal) or not _NUMERAL(typed := str(value)):
        raise ValueError
    return format(number, "f") if (number := _EXACT.normalize(Decimal(typed))) else "0"


def _integer(value: Any) -> str:
    if not -(2**63) <= (whole := value if type(value) is int else int(_number(value))) < 2**63:
        raise ValueError
    return str(whole)


def _boolean(value: Any) -> str:
    if (typed := str(value).lower()) not in ("true", "false"):
        raise ValueError
    return typed


def _date(value: Any) -> str:
    if not _DATE.fullmatch(value):
        raise ValueError
    return f'"{date.fromisoformat(value)}"'


def _datetime(value: Any) -> str:
    """Stores a time in UTC at a fixed width, so that sorting the text sorts by time."""
    if not _DATE.match(value):
        raise ValueError
    moment = datetime.fromisoformat(value.upper())
    in_utc = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return f'"{in_utc.isoformat(timespec="microseconds")}Z"'


_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "string": _string,
    "integer": _integer,
    "number": _number,
    "boolean": _boolean,
    "date": _date,
    "datetime": _datetime,
}


def cell_json(field_type: str, value: Any) -> str:
    """Converts a value to the JSON that is stored. Raises ValueError, whose text says what the type takes."""
    if field_type != "string" and isinstance(value, str):
        value = value.strip() or None
    try:
        return "null" if value is None else _SPELLINGS[field_type](value)
    except (ValueError, TypeError, OverflowError, DecimalException):
        raise ValueError(_EXPECTED[field_type]) from None


def cell_value(field_type: str, stored: str | None) -> Any:
    """Converts PostgreSQL's text to a JSON value. A number that a double would round stays a string."""
    if stored is None or field_type in ("string", "date"):
        return stored
    if field_type == "datetime":
        return stored.replace(".000000Z", "Z")
    if field_type == "boolean":
        return stored == "true"
    if (number := Decimal(stored)) == number.to_integral_value():
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else stored


def field_types(spec: Mapping[str, Any]) -> dict[str, str]:
    own = {field["name"]: field["type"] for field in spec["fields"]}
    return own if spec.get("primary_key") else own | {GENERATED_KEY: "string"}


def key_fields(spec: Mapping[str, Any]) -> list[str]:
    return list(spec.get("primary_key") or [GENERATED_KEY])


def rows_file(memory_id: str) -> str:
    """The file that holds a table's rows, beside its document in an export."""
    return memory_id + ROWS_SUFFIX


def upload_parts(rows: Iterable[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    part, size = list[dict[str, Any]](), 0
    for row in rows:
        part.append(row)
        size += len(json.dumps(row))
        if size >= _PART_BYTES or len(part) == MAX_STAGED_ROWS:
            yield part
            part, size = [], 0
    if part:
        yield part


def _checked_field(field: Mapping[str, str]) -> dict[str, str]:
    name = require_storable("spec", field.get("name", "").strip())
    require_at_most("spec", len(name), MAX_FIELD_NAME_CHARS, "characters in a field's name")
    if not name or name.startswith("_"):
        raise InvalidArgument("Each of `spec.fields` needs a `name`, which may not start with _.", field="spec")
    return {"name": name, "type": require_one_of("spec", field.get("type", "string"), FIELD_TYPES)}


def checked_table(content: Content) -> Content:
    if content.title.lower() in OWN_TABLES:
        raise InvalidArgument(f"`{content.title}` is one of Cairn's own tables. Choose another `title`.", field="title")
    if "/" in content.title:
        raise InvalidArgument("A table's `title` is its name, and cannot contain a slash.", field="title")
    require_at_most("spec", len(content.spec.get("fields", ())), MAX_FIELDS, "fields")
    if not (fields := list(map(_checked_field, content.spec.get("fields", ())))):
        raise InvalidArgument("A table needs `spec.fields`: a list of `name` and `type`.", field="spec")
    names = [field["name"] for field in fields]
    lowered = [name.lower() for name in names]
    if twice := next((name for name in names if lowered.count(name.lower()) > 1), None):
        raise InvalidArgument(f"`spec.fields` names `{twice}` twice.", field="spec")
    key = list(dict.fromkeys(name.strip() for name in content.spec.get("primary_key", ())))
    for name in key:
        if name not in names:
            raise InvalidArgument(
                f"`spec.primary_key` names `{name}`, which is not a field.", field="spec", allowed=names
            )
    return replace(content, spec={"fields": fields} | ({"primary_key": key} if key else {}))
