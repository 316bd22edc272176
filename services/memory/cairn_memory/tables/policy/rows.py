"""Checks the rows of a write against their table's fields."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from hashlib import sha256
from typing import Any

from cairn_core.errors import InvalidArgument, SecretDetected, require_at_most
from cairn_core.kinds.tables import (
    GENERATED_KEY,
    MAX_KEY_BYTES,
    MAX_ROW_BYTES,
    STAMPS,
    cell_json,
    field_types,
    key_fields,
)
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_core.text.validation import UNSTORABLE

Given = dict[str, Any]
Key = tuple[str, ...]


def read_json(argument: str, text: str) -> Any:
    try:
        return json.loads(text or "null", parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError):
        raise InvalidArgument(f"`{argument}` is not valid JSON.", field=argument) from None


def read_rows(argument: str, text: str, most: int) -> list[Given]:
    rows = read_json(argument, text) or []
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InvalidArgument(f"`{argument}` must be a list of objects.", field=argument)
    require_at_most(argument, len(rows), most, "rows")
    return rows


def repeated_key(argument: str, number: int, earlier: int) -> InvalidArgument:
    message = f"Row {number} has the same key as row {earlier}. Nothing was written."
    return InvalidArgument(message, field=argument, row=number, earlier_row=earlier)


@dataclass(frozen=True)
class CheckedRows:
    json: str
    keys: dict[Key, int]  # with each one's row number


class RowChecker:
    """Checks rows. Its errors number them from 1, after the `rows_before` of an upload's earlier parts."""

    def __init__(
        self,
        spec: Mapping[str, Any],
        argument: str,
        rows_before: int = 0,
        *,
        advice: str = "",
        keep_newer: bool = False,
    ) -> None:
        self._types, self._key = field_types(spec), key_fields(spec)
        if keep_newer:
            self._types["_updated_at"] = "datetime"
        self._labels = {name: json.dumps(name, ensure_ascii=False) + ": " for name in self._types}
        self._argument, self._first, self._advice = argument, rows_before + 1, advice

    def _refusal(self, number: int, name: str, problem: str, **details: Any) -> InvalidArgument:
        name = UNSTORABLE.sub("?", name[:100])
        message = f"Row {number} of `{self._argument}`: `{name}` {problem}. Nothing was written."
        return InvalidArgument(message, field=self._argument, row=number, column=name, **details)

    def _cells(self, number: int, row: Given) -> dict[str, str]:
        cells = {}
        for name, value in row.items():
            if name in self._types:
                try:
                    cells[name] = cell_json(self._types[name], value)
                except ValueError as expected:
                    raise self._refusal(number, name, f"must be {expected}") from None
            elif name not in STAMPS and name != GENERATED_KEY:  # so that a row that was read can be written back
                raise self._refusal(
                    number, name, f"is not a field of this table{self._advice}", allowed=list(self._types)
                )
        return cells

    def _key_of(self, number: int, cells: dict[str, str]) -> Key:
        for name in self._key:
            if cells.get(name, "null") in ("null", '""'):
                raise self._refusal(number, name, "is the key or a part of it, and needs a value")
        key = tuple(cells[name] for name in self._key)
        if len(",".join(key).encode()) > MAX_KEY_BYTES:
            raise self._refusal(number, self._key[0], f"makes a key of over {MAX_KEY_BYTES:,} bytes")
        return key

    def _stored_bytes(self, cells: dict[str, str]) -> int:
        stored = (name for name, cell in cells.items() if cell != "null" and name not in STAMPS)
        return sum(len(f"{self._labels[name]}{cells[name]}, ".encode()) for name in stored)

    def _object(self, number: int, cells: dict[str, str]) -> str:
        text = "{" + ", ".join([self._labels[name] + cell for name, cell in cells.items()]) + "}"
        if len(text.encode()) > MAX_ROW_BYTES and self._stored_bytes(cells) > MAX_ROW_BYTES:
            longest = max(cells, key=lambda name: len(cells[name]))
            raise self._refusal(number, longest, f"takes the row past the limit of {MAX_ROW_BYTES:,} bytes")
        return text

    def rows(self, rows: Sequence[Given], seed: str) -> CheckedRows:
        """Checks rows to write. Generated keys are derived from the seed, so a retry writes the same rows."""
        objects, keys = [], dict[Key, int]()
        prefix = sha256(seed.encode()).hexdigest()[:12]
        for number, row in enumerate(rows, self._first):
            if self._key == [GENERATED_KEY] and not row.get(GENERATED_KEY):
                row = row | {GENERATED_KEY: f"{prefix}-{number}"}
            cells = self._cells(number, row)
            if (earlier := keys.setdefault(self._key_of(number, cells), number)) != number:
                raise repeated_key(self._argument, number, earlier)
            objects.append(self._object(number, cells))
        return CheckedRows(f"[{','.join(objects)}]", keys)

    def keys(self, rows: Sequence[Given]) -> CheckedRows:
        """Checks only the keys of these rows, and ignores their other fields."""
        objects, keys = [], {}
        for number, row in enumerate(rows, self._first):
            cells = self._cells(number, {name: row.get(name) for name in self._key})
            keys[self._key_of(number, cells)] = number
            objects.append(self._object(number, cells))
        return CheckedRows(f"[{','.join(objects)}]", keys)

    def _texts(self, rows: Sequence[Given]) -> Iterator[tuple[int, str, str]]:
        """Yields each text cell after its field's name, which is often what marks a value as a credential."""
        for number, row in enumerate(rows, self._first):
            for name, value in row.items():
                if value and self._types.get(name) == "string":
                    yield number, name, f"{name}: {value}\n"

    def refuse_secrets(self, rows: Sequence[Given], scanner: SecretScanner) -> None:
        try:
            scanner.refuse_secrets({self._argument: "".join(text for _, _, text in self._texts(rows))})
        except SecretDetected as found:
            lines_left = found.details["line"]
            for number, name, text in self._texts(rows):
                if (lines_left := lines_left - text.count("\n")) <= 0:
                    raise SecretDetected(
                        f"Row {number} of `{self._argument}`: `{name}` seems to hold a credential, so nothing was "
                        "written. Say where the credential is kept instead, and rotate it if it is real.",
                        field=self._argument,
                        rule=found.details["rule"],
                        row=number,
                        column=name,
                    ) from None
            raise
