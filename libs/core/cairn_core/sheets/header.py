"""Finds the row that names the columns, below any title."""

import re
from collections.abc import Iterator, Mapping
from itertools import chain, islice

from cairn_core.errors import InvalidArgument
from cairn_core.sheets.source import Cell, Line, Record, Source, quoted, text_of

_SAMPLE_ROWS = 50
_FIRST_COLUMN = "column_1"
_DATA = re.compile(r"(?!(19|20)\d\d$)-?\d[\d.,/:T -]*")  # a number or a date, but a year may name a column


def _data_in(line: Line) -> list[str]:
    return list(filter(_DATA.fullmatch, map(text_of, line[1].values())))


def _has_header(lines: list[Line], width: int) -> bool:
    """Whether the first row of this width has only words, and all later ones have numbers or dates."""
    first, *later = [line for line in lines if len(line[1]) >= width]
    return bool(later) and not _data_in(first) and all(map(_data_in, later))


def _is_title(line: Line, below: list[Line]) -> bool:
    """Whether a row is a title: much narrower than the table, or narrower and set apart or above a better header."""
    if not below:
        return False
    (number, cells), usual = line, sorted(len(cells) for _, cells in below)[len(below) * 3 // 4]
    is_apart = below[0][0] > number + 1 or str(cells[min(cells)]).startswith("# ")
    return 2 * len(cells) <= usual or (len(cells) < usual and (is_apart or _has_header(below, usual)))


def _header(source: Source, sample: list[Line]) -> int:
    if wanted := source.choices.header_row:
        if wanted not in (numbers := [number for number, _ in sample]):
            raise InvalidArgument(f"Row {wanted} is empty, or too far down for a header.", field="header-row")
        return numbers.index(wanted)
    place = next(place for place, line in enumerate(sample) if not _is_title(line, sample[place + 1 :]))
    if data := _data_in(sample[place]):
        raise InvalidArgument(
            f"Row {sample[place][0]} should name the columns, but holds {quoted(data[0])}. Add a header, or give "
            f"the header's number with {source.option('header-row')}.",
            field="header-row",
        )
    return place


def _repeats(cells: Mapping[int, Cell], header: Mapping[int, Cell]) -> bool:
    """Whether a row repeats the header, as where files were joined. In a single column it may be a real value."""
    return len(cells) == len(header) > 1 and all(
        cell == header.get(column) or str(cell).strip('\ufeff"') == header.get(column) for column, cell in cells.items()
    )


def named_by_header(source: Source, lines: Iterator[Line]) -> Iterator[Record]:
    filled = (line for line in lines if line[1])
    if not (sample := list(islice(filled, _SAMPLE_ROWS))):
        return
    place = _header(source, sample)
    header_row, names = sample[place][0], {column: text_of(cell) for column, cell in sample[place][1].items()}
    if place:
        source.notes.append(f"Row {header_row} names the columns. What is above it was left out.")
    if min(names) == 1 and any(0 in cells for _, cells in sample[place + 1 :]):  # as pandas and R save the rows' labels
        names = {0: _FIRST_COLUMN} | names
        source.notes.append(f"The first column has no name, so it is {quoted(_FIRST_COLUMN)}.")
    if len(empty := dict[str, Cell].fromkeys(names.values())) < len(names):
        twice = next(name for name, _ in empty.items() if list(names.values()).count(name) > 1)
        raise InvalidArgument(f"Row {header_row} names the column {quoted(twice)} twice. Rename one.")
    repeats = 0
    for number, cells in chain(sample[place + 1 :], filled):
        if _repeats(cells, sample[place][1]):
            repeats += 1
            if repeats == 1:
                source.notes.append(f"Row {number} repeats the header. Every such row was left out.")
            continue
        try:
            yield number, empty | {names[column]: cell for column, cell in cells.items()}
        except KeyError as unnamed:
            raise InvalidArgument(
                f"Row {number} has a value in column {unnamed.args[0] + 1}, which has no name in row {header_row}. "
                f"Name the column, put quotes around a value that holds the separator, or give the header's number "
                f"with {source.option('header-row')}.",
                row=number,
            ) from None
