"""An AsciiDoc table as a Markdown table, or as an HTML one if its cells span others or hold blocks."""

import re
from collections.abc import Callable
from typing import NamedTuple

# The bar that opens a cell, after its span, alignment and style.
_CELL = re.compile(r"(?:(?<!\S)(?:(\d{1,2})?(?:\.(\d{1,2}))?\+)?[<^>]?(?:\.[<^>])?[adehlms]?)?(?<!\\)\|")
_BLOCK = re.compile(r"^(?:-{4}|\.{4}|[*.-] )", re.MULTILINE)
_MAX_CELLS = 5000


class _Cell(NamedTuple):
    columns: int
    rows: int
    text: str


def _width(inside: str, attributes: str) -> int:
    if columns := re.search(r'cols=(?:"([^"]*)|([^,]*))', attributes):
        written = columns[1] or columns[2] or ""
        counts = re.findall(r"(?:^|[,;]) *(?:(\d{1,2})\*)?", written)
        return int(written) if re.fullmatch(r"\d{1,2}", written) else sum(int(count or 1) for count in counts)
    first_row = inside.partition("\n")[0]
    if first_row.count("|") == 1:
        first_row = inside.partition("\n\n")[0]
    return sum(int(columns or 1) for columns, _ in _CELL.findall(first_row))


def _rows(cells: list[_Cell], width: int) -> list[list[_Cell]]:
    rows: list[list[_Cell]] = [[]]
    taken = [0] * (len(cells) + 100)  # each row's columns, also by cells from the rows above
    for cell in cells:
        if taken[len(rows) - 1] >= width:
            rows.append([])
        rows[-1].append(cell)
        for row in range(len(rows) - 1, len(rows) - 1 + cell.rows):
            taken[row] += cell.columns
    return rows


def _html_cell(cell: _Cell, text: str) -> str:
    spans = f' colspan="{cell.columns}"' * (cell.columns > 1) + f' rowspan="{cell.rows}"' * (cell.rows > 1)
    return f"<td{spans}>\n\n{text}\n\n</td>" if "\n" in text or _BLOCK.match(text) else f"<td{spans}>{text}</td>"


def converted(inside: str, attributes: str, inline: Callable[[str], str], blocks: Callable[[str], str]) -> str:
    """`inline` and `blocks` convert the text of cells."""
    inside = re.sub(r"(?m)^//(?!/).*+\n?", "", inside).strip()
    before, *pieces = _CELL.split(inside, maxsplit=_MAX_CELLS + 1)
    cells = [_Cell(int(a or 1), int(b or 1), text) for a, b, text in zip(*[iter(pieces)] * 3, strict=True)]
    width = _width(inside, attributes)
    if before or not width or not 0 < len(cells) <= _MAX_CELLS:
        return inline(inside)
    rows = _rows(cells, width)
    if any(cell.columns > 1 or cell.rows > 1 or _BLOCK.search(cell.text) for cell in cells):
        lines = ["".join(_html_cell(cell, blocks(cell.text.lstrip(" ")).strip()) for cell in row) for row in rows]
        return "\n".join(["<table>", *(f"<tr>{line}</tr>" for line in lines), "</table>"])
    lines = [f"| {' | '.join(' '.join(cell.text.split()) for cell in row)} |" for row in rows]
    return inline("\n".join([lines[0], "|" + "---|" * len(rows[0]), *lines[1:]]))
