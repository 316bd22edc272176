"""Picks the reader for a file, and reads CSV, TSV and JSON Lines one row at a time."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from pathlib import PurePath
from typing import Any

from cairn_core.errors import InvalidArgument
from cairn_core.sheets.header import named_by_header
from cairn_core.sheets.source import Cell, Line, Record, Source, quoted
from cairn_core.sheets.writing import without_formula_guard
from cairn_core.text.normal_forms import normalized
from cairn_core.text.validation import UNSTORABLE

_SEPARATORS = "\t;,|"  # the first wins a tie, since a comma may be a decimal mark
_SAMPLE_LINES = 50
_MAX_LINE_CHARS = 1_000_000
_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".fods", ".numbers", ".parquet", ".pdf", ".zip", ".gz")


def _text_lines(source: Source) -> Iterator[str]:
    encoding = source.choices.encoding or "utf-8"
    try:
        text = io.TextIOWrapper(source.file, encoding, newline="")
    except (LookupError, ValueError):
        raise InvalidArgument(
            f"{quoted(encoding)} is not an encoding. Try cp1252 or utf-16.", field="encoding"
        ) from None
    try:
        line = text.readline(_MAX_LINE_CHARS).lstrip("\ufeff")
        while line:
            if "\0" in line:
                raise UnicodeError
            if len(line) >= _MAX_LINE_CHARS - 1:
                raise InvalidArgument(f"A line of the file is longer than {_MAX_LINE_CHARS:,} characters.")
            yield line
            line = text.readline(_MAX_LINE_CHARS)
    except UnicodeError:
        raise InvalidArgument(
            f"The file is not {encoding.upper()} text, or holds a NUL. Save it as CSV UTF-8, or name its encoding with "
            f"{source.option('encoding')}, such as cp1252 or utf-16.",
            field="encoding",
        ) from None
    finally:
        with suppress(ValueError):
            text.detach()  # the file stays its opener's


def _separator(sample: list[str], usual: str) -> str:
    """Picks the separator that cuts the most rows into the same number of cells."""

    def agreeing_rows(separator: str) -> int:
        widths = Counter[int]()
        with suppress(csv.Error):
            widths.update(len(row) for row in csv.reader(sample, delimiter=separator, skipinitialspace=True) if row)
        most = max((count for width, count in widths.items() if width > 1), default=0)
        return most if most > 1 and 3 * most > widths.total() else 0

    return max(_SEPARATORS, key=agreeing_rows) if any(map(agreeing_rows, _SEPARATORS)) else usual


def _has_plain_quotes(sample: list[str]) -> bool:
    """Whether quotes are ordinary characters, as in the TSV that databases and scripts write."""
    try:
        list(csv.reader(sample, delimiter="\t", strict=True))
    except csv.Error as failure:
        return "expected after" in str(failure)  # and not a cell of several lines that the sample cuts
    return False


def _stray_comma(sample: list[str]) -> int:
    """In a file of one column, the first row with an unquoted comma, or 0.

    That row would otherwise be taken for the header, and the real header for a title.
    """
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows += csv.reader(sample)
    first = next((place for place, row in enumerate(rows) if len(row) > 1), 0)
    if not first or not rows[first - 1] or rows[first - 1][0].startswith("#"):
        return 0
    wide = [row for row in rows if len(row) > 1]
    is_prose = all(cell.startswith(" ") for row in wide for cell in row[1:])
    are_alike = len({any(map(str.isdigit, "".join(row))) for row in wide}) == 1  # no names above numbers
    return first + 1 if (is_prose and are_alike) or sum(len(row) == 1 for row in rows[first:]) >= len(wide) else 0


def _delimited(source: Source, sample: list[str], rest: Iterator[str], usual: str) -> Iterator[Line]:
    if sample and (stated := re.fullmatch(r'"?sep=([^\w\r\n" ])"?\s*', sample[0])):
        source.separator, sample[0] = stated[1], "\n"
    else:
        source.separator = _separator(sample, usual)
        if source.separator == "," and not source.choices.header_row and (stray := _stray_comma(sample)):
            raise InvalidArgument(
                f"Row {stray} has a comma, but the row above it has one column. Put quotes around each value that "
                f"holds a comma, or give the header's number with {source.option('header-row')}.",
                row=stray,
            )
    number = 0
    try:
        quote = None if source.separator == "\t" and _has_plain_quotes(sample) else '"'
        lines = chain(sample, rest)
        rows = csv.reader(lines, delimiter=source.separator, quotechar=quote, skipinitialspace=True, strict=True)
        for number, row in enumerate(rows, 1):
            cells = enumerate(map(str.strip, row))
            yield number, {place: without_formula_guard(normalized("NFC", cell)) for place, cell in cells if cell}
    except csv.Error as failure:
        raise InvalidArgument(f"Row {number + 1} is not valid CSV ({failure}). Check its quotes.") from None


def _json_cell(value: Any) -> Cell:
    if value is None or isinstance(value, str | Decimal):
        return value
    return json.dumps(value, ensure_ascii=False, default=lambda n: int(n) if n.as_tuple().exponent == 0 else float(n))


def _json_lines(lines: Iterator[str]) -> Iterator[Record]:
    decode = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, parse_constant=str).decode
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                row = {name: _json_cell(value) for name, value in decode(line).items()}
            except (ValueError, AttributeError, ArithmeticError, RecursionError):
                raise InvalidArgument(
                    f"Line {number} is not a JSON object. JSON Lines has one on each line, with no list around them."
                ) from None
            if "\\u" in line and (broken := [name for name, cell in row.items() if UNSTORABLE.search(f"{name}{cell}")]):
                raise InvalidArgument(f"Line {number}: {quoted(broken[0])} holds a NUL or a broken Unicode character.")
            if row:
                yield number, row


def records_of(source: Source) -> Iterator[Record]:
    suffix = PurePath(source.name).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InvalidArgument(f"Cairn reads CSV, TSV, XLSX and JSON Lines. Save this {suffix} file as one of those.")
    if suffix in (".xlsx", ".xlsm"):
        from cairn_core.sheets.workbooks import workbook_lines  # here, since openpyxl is slow to load

        return named_by_header(source, workbook_lines(source))
    lines = _text_lines(source)
    sample = list(islice(lines, _SAMPLE_LINES))
    source.is_json = suffix in (".jsonl", ".ndjson", ".json") or "".join(sample[:5]).lstrip().startswith('{"')
    if source.is_json:
        return _json_lines(chain(sample, lines))
    return named_by_header(source, _delimited(source, sample, lines, "\t" if suffix == ".tsv" else ","))
