"""When a page asks to be looked at again."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from cairn_cli.importer.formats.front_matter import FrontMatter

_DUE = ("review_by", "next_review", "next_review_date", "review_due", "review_date", "review_on", "expirydate")
_LAST = ("last_reviewed_on", "last_reviewed", "last_review_date", "last_review", "reviewed_on", "reviewed")
_INTERVAL = ("review_in", "review_every", "review_interval", "review_cycle")
_WITH_MONTH_NAME = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
_NAMED_INTERVALS = {"weekly": "1 week", "monthly": "1 month", "quarterly": "3 months"} | dict.fromkeys(
    ("yearly", "annually", "annual"), "1 year"
)


class UnclearDate(Exception):
    """Says which field, and how to write it."""


def _date(front: FrontMatter, key: str) -> date:
    """01/02/2026 is refused: it is two different days."""
    written = front.text(key)
    with suppress(ValueError):
        if found := re.match(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)|(\d{4})(\d\d)(\d\d)$", written):
            return date(*map(int, filter(None, found.groups())))
    words = " ".join(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|[-,.]", " ", written[:40]).split())
    for form in _WITH_MONTH_NAME:
        with suppress(ValueError):
            return datetime.strptime(words, form).replace(tzinfo=UTC).date()
    raise UnclearDate(f"`{key}` is not a clear date, so it has no review date. Write it as 2026-09-01.")


def _after(start: date, front: FrontMatter, key: str) -> date:
    written = front.text(key).lower()
    found = re.fullmatch(r"(\d{1,4}|an?|one) ?(day|week|month|year)s?", _NAMED_INTERVALS.get(written, written))
    with suppress(ValueError, OverflowError):
        if found:
            count, unit = int(found[1]) if found[1].isdecimal() else 1, found[2]
            if unit in ("day", "week"):
                return start + timedelta(days=count * (7 if unit == "week" else 1))
            year, month = divmod(start.year * 12 + start.month - 1 + count * (12 if unit == "year" else 1), 12)
            return date(year, month + 1, min(start.day, calendar.monthrange(year, month + 1)[1]))
    raise UnclearDate(f"`{key}` is not a clear interval, so it has no review date. Write it as 6 months.")


def review_by(front: FrontMatter) -> str:
    """As YYYY-MM-DD, or empty where the page sets none. Raises UnclearDate."""
    due, last, interval = (next(filter(front.text, keys), "") for keys in (_DUE, _LAST, _INTERVAL))
    if due:
        return _date(front, due).isoformat()
    if interval and not last:
        raise UnclearDate(f"It has `{interval}` but no `last_reviewed_on`, so it has no review date.")
    return _after(_date(front, last), front, interval).isoformat() if interval else ""
