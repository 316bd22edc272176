"""CSV in which no cell is a formula."""

import csv
import io
from collections.abc import Iterable

from cairn_core.sheets.writing import with_formula_guard


def csv_lines(rows: Iterable[Iterable[str]]) -> str:
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(map(with_formula_guard, row) for row in rows)
    return out.getvalue()
