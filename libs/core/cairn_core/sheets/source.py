"""What every format's reader is given, and what it yields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import IO

Cell = str | Decimal | None  # a Decimal where the format itself marks a number
Line = tuple[int, dict[int, str | Decimal]]  # a row's number, and its filled cells by column from 0
Record = tuple[int, dict[str, Cell]]  # a row's number, and its cells by the column's name

DATE_ORDERS = ("day-first", "month-first")
DECIMAL_MARKS = ("point", "comma")


@dataclass(frozen=True)
class Choices:
    """What a person can say where a file leaves it open."""

    key: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)
    dates: str = ""
    decimal: str = ""
    sheet: str = ""
    header_row: int = 0
    encoding: str = ""


@dataclass
class Source:
    file: IO[bytes]
    name: str
    choices: Choices
    option_format: str = "--{}"  # how a message names one of the choices
    max_unpacked_bytes: int = 2 << 30
    notes: list[str] = field(default_factory=list)  # what was left out or assumed
    separator: str = ""  # of a text file, once it is read
    is_json: bool = False

    def option(self, name: str) -> str:
        return self.option_format.format(name)


def text_of(cell: str | Decimal) -> str:
    return format(cell, "f") if isinstance(cell, Decimal) and abs(cell.adjusted()) < 100 else str(cell)


def quoted(cell: str | Decimal) -> str:
    """For a message: short, and with nothing that a terminal would act on."""
    text = text_of(cell)
    return repr(text if len(text) <= 40 else f"{text[:40]}…")
