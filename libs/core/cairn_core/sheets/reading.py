"""Reads a file as a table's fields and rows. The rows wait in a temporary file, so memory does not grow with them."""

import hashlib
import pickle
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from itertools import chain, islice
from typing import IO, Any

from cairn_core.errors import CairnError, InvalidArgument, require_one_of
from cairn_core.kinds.tables import GENERATED_KEY, MAX_FIELDS, MAX_ROWS, STAMPS
from cairn_core.sheets.columns import Column
from cairn_core.sheets.formats import records_of
from cairn_core.sheets.source import DATE_ORDERS, DECIMAL_MARKS, Record, Source, quoted
from cairn_core.sheets.spellings import spellings
from cairn_core.text.normal_forms import normalized
from cairn_core.vocabulary import FIELD_TYPES

Json = dict[str, Any]

_BATCH_ROWS = 1000
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)


def _loosely(name: str) -> str:
    """Normalizes a name, so that the column `Cost Center` matches the field `cost_center`."""
    return re.sub(r"[\s_-]", "", normalized("NFKC", name).casefold())


def _among(name: str, names: Mapping[str, str]) -> str | None:
    return name if name in names else next((own for own in names if _loosely(own) == _loosely(name)), None)


class Sheet:
    """One file on its way into a table.

    `table` is that table's spec, if it exists. `usual_types` are the types in other tables of its name, which a new
    table must share to be queried with them. `spool` is an empty temporary file.
    """

    def __init__(self, source: Source, spool: IO[bytes], table: Json | None, usual_types: Mapping[str, str]) -> None:
        self._source, self._spool, self._table, self._usual_types = source, spool, table, usual_types
        self._types = {field["name"]: field["type"] for field in table["fields"]} if table else {}
        self._is_keyed = bool(table.get("primary_key") if table else source.choices.key)
        self._columns: dict[str, Column | None] = {}  # by heading; None for a stamp
        self._digest = hashlib.sha256()
        self.count = 0
        self.spec: Json = {}

    @property
    def _kept(self) -> list[Column]:
        return [column for column in self._columns.values() if column]

    def _column(self, heading: str) -> Column | None:
        if heading in STAMPS:
            return None
        if heading == GENERATED_KEY and not self._is_keyed:
            return Column(self._source, heading, heading, "string", "")
        name, chosen = normalized("NFC", " ".join(heading.split())).lstrip("_ "), self._source.choices.types
        if self._table and not _among(name, self._types):
            raise InvalidArgument(
                f"The table has no field for the column {quoted(heading)}. It has "
                f"{', '.join(map(quoted, self._types))}. Add the field first, or remove the column.",
                column=heading,
            )
        name = _among(name, self._types or self._usual_types) or name
        if twin := next((column for column in self._kept if column.name.lower() == name.lower()), None):
            raise InvalidArgument(f"The columns {quoted(twin.heading)} and {quoted(heading)} are one field.")
        if sum(column.name != GENERATED_KEY for column in self._kept) >= MAX_FIELDS:
            raise InvalidArgument(f"The file has more than {MAX_FIELDS} columns, which is a table's limit.")
        known = self._types.get(name) or chosen.get(_among(name, chosen) or "", "")
        return Column(self._source, heading, name, known, self._usual_types.get(name, ""))

    def _take(self, batch: list[Record]) -> None:
        self.count += len(batch)
        if self.count > MAX_ROWS:
            raise InvalidArgument(f"The file has more than {MAX_ROWS:,} rows, which is a table's limit.")
        for heading in {heading: None for _, row in batch for heading in row}:
            if heading not in self._columns:
                self._columns[heading] = self._column(heading)
        for column in self._kept:
            column.see(batch)
        pickle.dump(batch, self._spool)
        if not self._is_keyed:
            self._digest.update(repr(batch).encode())

    def _records(self) -> Iterator[Record]:
        self._spool.seek(0)
        left = self.count
        while left:
            batch = pickle.load(self._spool)
            left -= len(batch)
            yield from batch

    def _ends_in_total(self, batch: list[Record]) -> bool:
        """Whether the last row is labelled as a total and sums those above. Kept, it would double every sum."""
        label, *others = [(heading, cell) for heading, cell in batch[-1][1].items() if cell is not None] or [("", "")]
        if self._source.is_json or not _TOTAL.fullmatch(str(label[1])):
            return False
        for heading, cell in others:
            for number in spellings("number", "", ""):
                if stated := Decimal(number.read(cell) or 0):
                    rows = chain(self._records(), batch[:-1])
                    above = sum(Decimal(number.read(row[heading] or "0") or 0) for _, row in rows)
                    if abs(above - stated) <= abs(stated) / 1000:  # the cells may be rounded
                        return True
        return False

    def _settle_fields(self) -> None:
        marks = {column.decimal_mark for column in self._kept} - {""}
        for column in self._kept:
            column.settle(min(marks) if len(marks) == 1 else "")
        types = {column.name: column.spelling.type for column in self._kept if column.name != GENERATED_KEY}
        choices, own_key = self._source.choices, self._table.get("primary_key", []) if self._table else []
        for option, names in (("key", [*choices.key, *own_key]), ("type", list(choices.types))):
            if missing := [name for name in names if not _among(name, types)]:
                has = ", ".join(map(quoted, types))
                raise InvalidArgument(f"The file has no column {quoted(missing[0])}. It has {has}.", field=option)
        key = [_among(name, types) for name in choices.key]
        if self._table and key and set(key) != set(own_key):
            own = f"the key {', '.join(map(quoted, own_key))}" if own_key else "no key"
            raise InvalidArgument(f"The table has {own}, and an import cannot change that.", field="key")
        for name, chosen in choices.types.items():
            if (own := types[_among(name, types) or ""]) != chosen:
                raise InvalidArgument(f"The table's {quoted(name)} is {own}, and stays so in an import.", field="type")
        for name, kind in types.items():
            if not self._table and self._usual_types.get(name, kind) != kind:
                self._source.notes.append(
                    f"{quoted(name)} is {kind} here and {self._usual_types[name]} in another table of this name, so "
                    "a query over both leaves one out."
                )
        fields = [{"name": name, "type": kind} for name, kind in types.items()]
        self.spec = self._table or {"fields": fields, "primary_key": key}

    def read(self, progress: Callable[[], object] = lambda: None) -> None:
        """Checks every cell, and sets `spec` and `count`. Raises InvalidArgument."""
        choices = self._source.choices
        require_one_of("dates", choices.dates or DATE_ORDERS[0], DATE_ORDERS)
        require_one_of("decimal", choices.decimal or DECIMAL_MARKS[0], DECIMAL_MARKS)
        for chosen in choices.types.values():
            require_one_of("type", chosen, FIELD_TYPES)
        records = records_of(self._source)
        if not (batch := list(islice(records, _BATCH_ROWS))):
            raise InvalidArgument("The file has no rows below a header.")
        while following := list(islice(records, _BATCH_ROWS)):
            self._take(batch)
            batch = following
            progress()
        if self._ends_in_total(batch):
            self._source.notes.append(f"Row {batch.pop()[0]} is the total of the others, and was left out.")
        elif len(last := batch[-1][1]) > 2 and sum(cell is not None for cell in last.values()) == 1:
            self._source.notes.append(f"Row {batch[-1][0]} has only one cell. If it is a footnote, delete that row.")
        self._take(batch)
        self._settle_fields()

    def description(self, name: str) -> str:
        """A default description for a new table, so that a search for a field's name finds it."""
        return f"The table {name}, with {', '.join(field['name'] for field in self.spec['fields'])}."

    def rows(self) -> Iterator[Json]:
        """In a table with no key, the same file gives the same ids, so that importing it twice adds nothing."""
        columns, prefix = self._kept, self._digest.hexdigest()[:12]
        for number, cells in self._records():
            row = {column.name: column.value(cells[column.heading]) for column in columns if column.heading in cells}
            if not self._is_keyed and not row.get(GENERATED_KEY):
                row[GENERATED_KEY] = f"{prefix}-{number}"
            yield row

    def located(self, error: CairnError) -> CairnError:
        """Rewrites the row numbers in a server's error, which count the rows sent, as those of the file."""
        counted = {name: error.details[name] for name in ("row", "earlier_row") if name in error.details}
        in_file = {n: next(islice(self._records(), n - 1, None))[0] for n in counted.values() if 0 < n <= self.count}
        message = re.sub(
            r"\b([Rr]ow) (\d+)( of `rows`)?",
            lambda found: f"{found[1]} {in_file.get(int(found[2]), found[2])}",
            error.message,
        )
        return type(error)(message, **error.details | {name: in_file.get(n, n) for name, n in counted.items()})

    def remarks(self, changes: Mapping[str, Any]) -> list[str]:
        """What was left out or assumed. `changes` has the counts of the write."""
        if not self._is_keyed and changes["inserted"] and changes["total"] > self.count:
            replace = self._source.option("replace")
            added = f"The table has no key, so these rows were added to its old ones. {replace} removes the old ones."
            return [*self._source.notes, added]
        return self._source.notes
