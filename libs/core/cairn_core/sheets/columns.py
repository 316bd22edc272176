"""Chooses a column's type from all of its values, and never guesses between two readings."""

import re
from decimal import Decimal

from cairn_core.errors import InvalidArgument
from cairn_core.sheets.source import DATE_ORDERS, DECIMAL_MARKS, Cell, Record, Source, quoted
from cairn_core.sheets.spellings import NO_VALUE, TEXT, UNIT, Spelling, spellings

Example = tuple[int, str | Decimal]  # a row's number and its cell

# Digits under these names are labels: version 1.10 is not 1.1.
_LABELS = re.compile(r"(.*[\W_])?(version|(tele)?phone|mobile|fax|zip|zip.?code|post(al)?.?code)", re.IGNORECASE)
_WORDS = {"integer": "a whole number", "number": "a number", "boolean": "true or false", "date": "a date"}
_WORDS |= {"datetime": "a date and time"}


def _is_blank(cell: str | Decimal) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in NO_VALUE


class Column:
    """Infers one column's type.

    `known_type` is required of it. `usual_type`, which other tables of this name give the field, is used if the values
    fit.
    """

    def __init__(self, source: Source, heading: str, name: str, known_type: str, usual_type: str) -> None:
        self.heading, self.name, self.spelling = heading, name, TEXT
        self._source, self._known_type, self._usual_type = source, known_type, usual_type
        is_text = not known_type and (usual_type == "string" or (not usual_type and _LABELS.fullmatch(name)))
        self._possible = [] if is_text else spellings(known_type, source.choices.decimal, source.choices.dates)
        self._likely: list[Spelling] | None = None  # those that fit at least half of the first values
        self._misfits: dict[Spelling, Example] = {}
        self._doubts: dict[str, Example] = {}  # by type: a value that its two styles read differently
        self._units: set[str] = set()
        self._blank: Example | None = None
        self._has_marked_number = False

    def see(self, records: list[Record]) -> None:
        if not self._possible:
            return
        rows_of = {cell: number for number, row in reversed(records) if (cell := row.get(self.heading)) is not None}
        for cell in list(filter(_is_blank, rows_of)):
            number = rows_of.pop(cell)
            self._blank = self._blank or ((number, cell) if cell else None)
        if not rows_of:
            return
        read = {spelling: list(map(spelling.read, rows_of)) for spelling in self._possible}
        examples = [(number, cell) for cell, number in rows_of.items()]
        if self._likely is None:
            self._likely = [spelling for spelling, plain in read.items() if 2 * plain.count(None) <= len(plain)]
        first_of_type: dict[str, list[str | None]] = {}
        for spelling, plain in read.items():
            if None in plain:
                self._misfits[spelling] = min(at for at, value in zip(examples, plain, strict=True) if value is None)
                self._possible.remove(spelling)
            elif (other := first_of_type.setdefault(spelling.type, plain)) != plain:
                doubt = min(at for at, one, two in zip(examples, plain, other, strict=True) if one != two)
                self._doubts.setdefault(spelling.type, doubt)
        self._has_marked_number |= any(isinstance(cell, Decimal) for cell in rows_of)
        if any(spelling.style in DECIMAL_MARKS for spelling in self._possible):
            self._units |= {unit[0] if (unit := UNIT.search(str(cell))) else "" for cell in rows_of}
        if self._known_type and all(spelling.type != self._known_type for spelling in self._possible):
            raise self._misfit()

    def _misfit(self) -> InvalidArgument:
        number, cell = max(at for spelling, at in self._misfits.items() if spelling.type == self._known_type)
        wanted = f"{_WORDS[self._known_type]}, written like the rest of its column"
        message = f"Row {number}: {quoted(self.name)} is {quoted(cell)}, and must be {wanted}."
        return InvalidArgument(message, row=number, column=self.name)

    @property
    def decimal_mark(self) -> str:
        """The decimal mark that the column's values prove, or empty."""
        marks = {spelling.style for spelling in self._possible if spelling.style in DECIMAL_MARKS}
        return marks.pop() if len(marks) == 1 else ""

    def _note(self, text: str) -> None:
        self._source.notes.append(f"{quoted(self.name)} {text}")

    def _undoubted(self, candidates: list[Spelling], files_mark: str) -> Spelling:
        if len(candidates) == 1 or not (doubt := self._doubts.get(candidates[0].type)):
            return candidates[0]
        number, cell = doubt
        option, styles = ("dates", DATE_ORDERS) if candidates[0].style in DATE_ORDERS else ("decimal", DECIMAL_MARKS)
        if not files_mark and "." in str(cell) and (self._source.is_json or self._source.separator == ","):
            files_mark = "point"
        for spelling in candidates:
            if spelling.style == files_mark:
                return spelling
        one, other = (spelling.read(cell) for spelling in candidates)
        raise InvalidArgument(
            f"The column {quoted(self.name)} is ambiguous: {quoted(cell)} in row {number} may be {one} or {other}. "
            f"Set {self._source.option(option)} to {' or '.join(styles)}.",
            field=option,
            row=number,
            column=self.name,
        )

    def _why_text(self) -> str | None:
        """Why the column is text. Empty if that is obvious, and None if it is not text."""
        if not self._possible:
            if not self._likely:
                return ""
            number, cell = max(self._misfits[spelling] for spelling in self._likely)
            return f"row {number} has {quoted(cell)}"
        if self._likely is None:
            return None if self._known_type or self._usual_type else ""
        if len(self._units if "%" in self._units else self._units - {""}) > 1:
            return f"it mixes units: {', '.join(sorted(unit or 'none' for unit in self._units))}"
        is_quoted = self._source.is_json and self._units and not self._has_marked_number
        return "its numbers are in quotes" if is_quoted and not (self._known_type or self._usual_type) else None

    def settle(self, files_mark: str) -> None:
        """Chooses the type, after the last value. `files_mark` is the decimal mark that other columns prove."""
        if (reason := self._why_text()) is not None:
            if reason and self._known_type:
                raise InvalidArgument(f"{quoted(self.name)} cannot be read, since {reason}.", column=self.name)
            if reason:
                self._note(f"is text, since {reason}.")
            return
        types = [spelling.type for spelling in self._possible]
        chosen = self._usual_type if self._usual_type in types else types[0]
        if chosen == "integer" and "number" in types and "number" in self._doubts:  # 1.234 may be either
            style = self._undoubted([each for each in self._possible if each.type == "number"], files_mark).style
            self.spelling = next(each for each in self._possible if each.style == style)
        else:
            self.spelling = self._undoubted([each for each in self._possible if each.type == chosen], files_mark)
        if self._known_type not in ("", self.spelling.type):
            raise self._misfit()
        if self._blank:
            self._note(f"has {quoted(self._blank[1])} in row {self._blank[0]}. Such cells count as empty.")
        for unit in self._units - {""}:
            self._note("is in percent, so 50% is 0.5." if unit == "%" else f"is kept without its {unit}.")

    def value(self, cell: Cell) -> str | None:
        return None if cell is None else self.spelling.read(cell)
