"""Reads numbers, dates and booleans as people write them. Each reader returns the plain form, or None."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import partial

from cairn_core.kinds.tables import cell_json
from cairn_core.sheets.source import DATE_ORDERS, DECIMAL_MARKS, text_of
from cairn_core.text.normal_forms import normalized

UNIT = re.compile(r"[$€£¥₹%]")
NO_VALUE = frozenset({"", "-", "–", "—", "n/a", "#n/a", "na", "nan", "null", "none"})

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch
_NUMBERS = {
    name: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<gap>[{group} '’])(?:[0-9]{{3}}(?P=gap)|[0-9]{{2}},)*[0-9]{{3}})"
        rf"(?:[{mark}](?P<part>[0-9]+))?(?P<power>[eE][-+]?[0-9]{{1,2}})?"
    ).fullmatch
    for name, mark, group in (("point", ".", ","), ("comma", ",", "."))
}
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)}
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|[-+]\d\d(?::?\d\d)?)?)?"
)
_CERTAIN_DAYS = (
    r"(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"(?P<day>\d\d?)[ -](?P<month>[a-z]+)[ -]{_YEAR}",
    r"(?P<month>[a-z]+)\.? (?P<day>\d\d?),? (?P<year>\d{4})",
)
_DAYS = {
    order: [re.compile(day + _TIME).fullmatch for day in (*_CERTAIN_DAYS, rf"{start}[-/]{_YEAR}")]
    for order, start in (
        ("day-first", r"(?P<day>\d\d?)[-/](?P<month>\d\d?)"),
        ("month-first", r"(?P<month>\d\d?)[-/](?P<day>\d\d?)"),
    )
}


@dataclass(frozen=True)
class Spelling:
    type: str
    style: str  # a decimal mark or an order of dates
    read: Callable[[str | Decimal], str | None]


def _fitting(field_type: str, plain: str) -> str | None:
    try:
        cell_json(field_type, plain)
    except ValueError:
        return None
    return plain


def _number(field_type: str, mark: str, is_known: bool, cell: str | Decimal) -> str | None:
    """Unless the type is known, 01234, +4930123 and 12e45 are codes, and 3.0 is no integer."""
    if isinstance(cell, Decimal):
        is_fraction = not is_known and field_type == "integer" and "." in text_of(cell)
        return None if is_fraction else _fitting(field_type, text_of(cell))
    if _PLAIN_INTEGER(cell):
        return cell
    text = cell.strip() if cell.isascii() else normalized("NFKC", cell).replace("−", "-").strip()
    is_percent, text = "%" in text, UNIT.sub("", text, 1).strip()
    sign = ""
    if negative := re.fullmatch(r"- ?(.+)|\((.+)\)|(.+)-", text):
        sign, text = "-", negative[negative.lastindex or 0].strip()
    if not (found := _NUMBERS[mark](text.removeprefix("+") if is_known else text)):
        return None
    whole, part, power = re.sub(r"\D", "", found["whole"]), found["part"], found["power"] or ""
    is_code = (len(whole) > 1 and whole[0] == "0") or (not part and (power[1:].isdigit() or len(whole) > 19))
    is_code |= not part and text.count(".") == 3  # an IP address
    if not (whole or part) or (not is_known and (is_code or (field_type == "integer" and (part or is_percent)))):
        return None
    plain = f"{sign}{whole or 0}{f'.{part}' if part else ''}{power}"
    return _fitting(field_type, text_of(Decimal(plain).scaleb(-2)) if is_percent else plain)


def _moment(field_type: str, order: str, is_known: bool, cell: str | Decimal) -> str | None:
    text = " ".join(str(cell).lower().split())
    if not (found := next(filter(None, (match(text) for match in _DAYS[order])), None)):
        return None
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # as POSIX reads them
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    try:
        day = date(year, _MONTH_NUMBERS.get(found["month"]) or int(found["month"]), int(found["day"]))
        zone = (found["zone"] or "").replace("utc", "z").upper()
        moment = datetime.fromisoformat(f"{day}T{hour:02}{found['rest'] or ':00'}{zone}").isoformat()
    except ValueError:
        return None
    if field_type == "datetime":
        return _fitting(field_type, moment)
    return str(day) if not found["hour"] or (is_known and moment.endswith("T00:00:00")) else None


def _boolean(is_known: bool, cell: str | Decimal) -> str | None:
    word = str(cell).strip().lower()
    if word in ("true", "false"):
        return word
    if is_known and word in ("yes", "y", "1", "x", "no", "n", "0"):
        return "false" if word in ("no", "n", "0") else "true"
    return None


TEXT = Spelling("string", "", text_of)


def spellings(known_type: str, decimal: str, dates: str) -> list[Spelling]:
    """Every way in which a column could be read, the narrowest type first. If none fits, it is text."""
    is_known = bool(known_type)
    every = [Spelling("boolean", "", partial(_boolean, is_known))]
    for types, read, styles in (
        (("integer", "number"), _number, [decimal] if decimal else DECIMAL_MARKS),
        (("date", "datetime"), _moment, [dates] if dates else DATE_ORDERS),
    ):
        every += [Spelling(kind, style, partial(read, kind, style, is_known)) for kind in types for style in styles]
    kept = ("integer", "number") if known_type == "integer" else (known_type,)  # or 1.234 would pass for 1234
    return [spelling for spelling in every if not is_known or spelling.type in kept]
