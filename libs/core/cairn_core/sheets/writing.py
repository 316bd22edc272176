"""Rows as CSV in which no text is a formula, or as JSON Lines."""

import json
import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from cairn_core.kinds.tables import STAMPS

# Apostrophes before it get one more, so that an import can take exactly one away.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_NUMERIC = ("integer", "number")


def with_formula_guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def without_formula_guard(text: str) -> str:
    return text[1:] if text[0] == "'" and _FORMULA.match(text) else text


def plain_text(value: Any) -> str:
    """Formats a cell as text that `table_write` accepts back."""
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def exported_types(fields: dict[str, str], spans_scopes: bool, with_stamps: bool = False) -> dict[str, str]:
    return fields | (STAMPS if with_stamps else {"_scope": "string"} if spans_scopes else {})


def _csv_text(text: str) -> str:
    """Quotes every text, since a spreadsheet may also split at a semicolon."""
    return '"' + with_formula_guard(text).replace('"', '""') + '"'


def csv_header(names: Sequence[str]) -> str:
    return ",".join(name if re.fullmatch(r"\w+", name) else _csv_text(name) for name in names) + "\r\n"


def csv_line(types: Mapping[str, str], row: Mapping[str, Any]) -> str:
    cells = ((row.get(name), kind) for name, kind in types.items())
    return ",".join(_csv_text(cell) if cell and kind == "string" else plain_text(cell) for cell, kind in cells) + "\r\n"


def json_line(types: Mapping[str, str], row: Mapping[str, Any]) -> str:
    """Formats a row as JSON. A long decimal, which the server sends as a string, becomes a number again."""

    def pair(name: str, value: Any) -> str:
        is_number = value is not None and types[name] in _NUMERIC
        return (
            f"{json.dumps(name, ensure_ascii=False)}: {value if is_number else json.dumps(value, ensure_ascii=False)}"
        )

    return "{" + ", ".join(pair(name, row.get(name)) for name in types) + "}\n"
