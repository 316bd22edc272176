"""Reads an XLSX file one row at a time.

openpyxl reads the styles and converts each cell. Its own loop over a sheet is not used: even when read-only, that keeps
all the file's texts, and a little of every row, in memory.
"""

import re
import sqlite3
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from cairn_core.errors import InvalidArgument
from cairn_core.sheets.source import Line, Source, quoted
from cairn_core.text.normal_forms import normalized

_SAMPLE_ROWS = 50
_CHUNK_BYTES = 1 << 16
_ROW, _FORMULA, _STRING, _RUN, _TEXT = (f"{{{SHEET_MAIN_NS}}}{name}" for name in ("row", "f", "si", "r", "t"))
_MERGED_DOWN = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3})(\d+):\1(\d+)"')


class _Sheet(NamedTuple):
    title: str
    path: str  # in the archive
    is_visible: bool


class _Strings:
    """The texts that cells refer to by number. They wait in a temporary database on disk."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.execute("CREATE TABLE strings (number INTEGER PRIMARY KEY, text TEXT)")

    def keep(self, texts: Iterable[str]) -> None:
        self._database.executemany("INSERT INTO strings VALUES (?, ?)", enumerate(texts))

    def __getitem__(self, number: int) -> str:
        return str(self._database.execute("SELECT text FROM strings WHERE number = ?", (number,)).fetchone()[0])

    def close(self) -> None:
        self._database.close()


def _text_in(string: Element) -> str:
    """Joins its differently formatted parts, and leaves out pronunciation hints."""
    return "".join(part.findtext(_TEXT, "") for part in (string, *string.iterfind(_RUN))).replace("x005F_", "")


def _as_shown(value: object, number_format: str) -> str | Decimal:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        if re.fullmatch("00+", number_format) and value == int(value) >= 0:  # as for postal codes
            return str(int(value)).zfill(len(number_format))
        # A spreadsheet keeps 15 digits, and the rest is binary noise.
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        return number + Decimal("0.0") if "0.0" in number_format else number
    if isinstance(value, datetime) and value.time() == time() and "h" not in number_format.lower():
        value = value.date()
    if isinstance(value, date):
        return value.isoformat()
    return normalized("NFC", str(value).replace("_x000D_", "").strip())


class _Workbook:
    def __init__(self, source: Source, strings: _Strings) -> None:
        reader: Any = ExcelReader(source.file, read_only=True, data_only=True, keep_links=False)
        if sum(part.file_size for part in reader.archive.infolist()) > source.max_unpacked_bytes:
            raise InvalidArgument(f"Unpacked, the file is over {source.max_unpacked_bytes >> 20:,} MiB. Use CSV.")
        reader.read_manifest()
        reader.read_workbook()
        apply_stylesheet(reader.archive, reader.wb)
        self._archive, self._book = reader.archive, reader.wb
        self._strings: Any = strings
        if part := reader.package.find(SHARED_STRINGS):
            strings.keep(map(_text_in, self._elements(part.PartName[1:], _STRING)))
        self.sheets = [
            _Sheet(sheet.name, link.target, sheet.state == "visible")
            for sheet, link in reader.parser.find_sheets()
            if link.target in reader.valid_files and "chartsheet" not in link.Type
        ]

    def _elements(self, path: str, tag: str) -> Iterator[Element]:
        """Yields each element with this tag and then forgets it. Stops where their parent ends."""
        above: list[Element] = []
        parent = None
        with self._archive.open(path) as xml:
            for event, element in iterparse(xml, ("start", "end")):
                if event == "start":
                    above.append(element)
                elif above.pop() is parent:
                    return
                elif element.tag == tag:
                    yield element
                    (parent := above[-1]).clear()

    def _number_format(self, style: int) -> str:
        number = self._book._cell_styles[style].numFmtId
        if number < BUILTIN_FORMATS_MAX_SIZE:
            return BUILTIN_FORMATS.get(number, "General")
        return str(self._book._number_formats[number - BUILTIN_FORMATS_MAX_SIZE])

    def lines(self, sheet: _Sheet, needs_results: bool = False) -> Iterator[Line]:
        """The rows that hold something. A script saves formulas without results, which would read as empty cells."""
        book = self._book
        parser: Any = WorkSheetParser("", self._strings, True, book.epoch, book._date_formats, book._timedelta_formats)
        for row in self._elements(sheet.path, _ROW):
            (number, parsed), cells = parser.parse_row(row), {}
            parser.row_dimensions.clear()
            for cell, element in zip(parsed, row, strict=True):
                if cell["value"] is not None:
                    if (shown := _as_shown(cell["value"], self._number_format(cell["style_id"] or 0))) != "":
                        cells[cell["column"] - 1] = shown
                elif needs_results and cell["data_type"] == "n" and element.find(_FORMULA) is not None:
                    place = f"{get_column_letter(cell['column'])}{number}"
                    raise InvalidArgument(
                        f"The formula in {place} has no saved result. Save the file from a spreadsheet."
                    )
            if cells:
                yield number, cells

    def merged_down(self, sheet: _Sheet) -> dict[tuple[int, int], int]:
        """For cells merged within one column: the last row, by the first row and column. These follow all the rows."""
        merged, tail = {}, b""
        with self._archive.open(sheet.path) as xml:
            while chunk := xml.read(_CHUNK_BYTES):
                for column, first, last in _MERGED_DOWN.findall(tail + chunk):
                    merged[int(first), column_index_from_string(column.decode()) - 1] = int(last)
                tail = chunk[-100:]
        return merged


def _filled_down(lines: Iterator[Line], merged: dict[tuple[int, int], int]) -> Iterator[Line]:
    """A merged label belongs to each of its rows. A merged number stays in the first, or sums would count it again."""
    labels: dict[int, tuple[str | Decimal, int]] = {}
    for number, cells in lines:
        for place, cell in cells.items():
            if isinstance(cell, str) and (last := merged.get((number, place))):
                labels[place] = cell, last
        shared = {place: label for place, (label, last) in labels.items() if number <= last}
        yield number, dict(sorted((shared | cells).items())) if shared else cells


def _chosen_sheet(source: Source, book: _Workbook) -> _Sheet:
    if wanted := source.choices.sheet:
        for sheet in book.sheets:
            if sheet.title.casefold() == wanted.casefold():
                return sheet
        names = ", ".join(quoted(sheet.title) for sheet in book.sheets)
        raise InvalidArgument(f"There is no sheet {quoted(wanted)}. The file has {names}.", field="sheet")
    widths = {
        sheet: max((len(cells) for _, cells in islice(book.lines(sheet), _SAMPLE_ROWS)), default=0)
        for sheet in book.sheets
        if sheet.is_visible
    }
    chosen = max(widths, key=lambda sheet: min(widths[sheet], 2))  # a sheet of notes has one column
    if others := [quoted(sheet.title) for sheet, width in widths.items() if width and sheet is not chosen]:
        source.notes.append(
            f"Read the sheet {quoted(chosen.title)}, and not {', '.join(others)}. {source.option('sheet')} picks one."
        )
    return chosen


def workbook_lines(source: Source) -> Iterator[Line]:
    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like, which are not read
    try:
        with closing(_Strings()) as strings:
            sheet = _chosen_sheet(source, book := _Workbook(source, strings))
            yield from _filled_down(book.lines(sheet, needs_results=True), book.merged_down(sheet))
    except InvalidArgument:
        raise
    except sqlite3.OperationalError as failure:
        raise InvalidArgument(f"The file's texts cannot be kept in the temporary folder: {failure}.") from None
    except Exception:  # a damaged file raises whatever its parser met
        raise InvalidArgument("The file is damaged, has a password, or is not XLSX. Save it again as XLSX.") from None
