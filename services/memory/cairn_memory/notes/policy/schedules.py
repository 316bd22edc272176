"""A task's schedule: iCalendar's DTSTART and RRULE, with a bound on what any rule can cost."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from itertools import islice
from math import prod
from typing import cast
from zoneinfo import ZoneInfo, available_timezones

from dateutil.relativedelta import relativedelta
from dateutil.rrule import rrule, rrulestr

from cairn_core.errors import InvalidArgument, require_at_most

_MAX_CHARS = 500
_MAX_COUNT = 5000
_MAX_STEPS = 20_000  # for one walk through a rule
_EXAMPLE = "DTSTART;TZID=Europe/Berlin:20260105T020000 RRULE:FREQ=DAILY"
_START = re.compile(r'DTSTART(?:;VALUE=DATE(?:-TIME)?|;TZID="?(?P<zone>[^:;"]+)"?)*:(?P<time>\w+)', re.IGNORECASE)
_TIME = re.compile(r"\d{8}(T\d{6}Z?)?")
_DAY_S = 86_400
# The longest that one period is.
_PERIOD_S = {"SECONDLY": 1, "MINUTELY": 60, "HOURLY": 3600, "DAILY": _DAY_S, "WEEKLY": 7 * _DAY_S}
_PERIOD_S |= {"MONTHLY": 31 * _DAY_S, "YEARLY": 366 * _DAY_S}
_MONTHS = {"MONTHLY": 1, "YEARLY": 12}
_RANGES = {"BYSECOND": (0, 59), "BYMINUTE": (0, 59), "BYHOUR": (0, 23), "BYMONTH": (1, 12), "BYMONTHDAY": (-31, 31)}
_RANGES |= {"BYYEARDAY": (-366, 366), "BYWEEKNO": (-53, 53), "BYSETPOS": (-366, 366)}
_RANGES |= {"INTERVAL": (1, 100_000), "COUNT": (1, _MAX_COUNT)}
_PLAIN_PARTS = {"FREQ", "INTERVAL", "COUNT", "UNTIL", "WKST"}
_ALL_PARTS = {*_PLAIN_PARTS, *_RANGES, "BYDAY"}
_PARTS_OF = {
    "SECONDLY": _PLAIN_PARTS,
    "MINUTELY": {*_PLAIN_PARTS, "BYDAY", "BYHOUR", "BYMINUTE", "BYSECOND"},
    "HOURLY": _ALL_PARTS - {"BYSETPOS"},
}


class _TooSparse(Exception):
    pass


class _MeteredInterval(int):
    """dateutil has no limit of its own, and looks for a 30 February until the year 9999.

    Each of its steps adds or multiplies the interval, so that is where they are counted.
    """

    step_cost = 1
    steps_left = _MAX_STEPS

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        if self.steps_left < 0:
            raise _TooSparse

    def __radd__(self, other: int) -> int:
        self.spend(self.step_cost)
        return other + int(self)

    def __mul__(self, other: int) -> int:
        self.spend(self.step_cost)
        return other * int(self)


@dataclass(frozen=True)
class Schedule:
    rule: rrule  # in wall-clock time, with no end
    start: datetime  # on the wall clock
    zone: tzinfo
    frequency: str
    interval: int
    until: datetime | None

    @property
    def _period(self) -> timedelta:
        return timedelta(seconds=_PERIOD_S[self.frequency] * self.interval)

    def _start_before(self, moment: datetime) -> datetime:
        """Moves the start forward by whole periods, so an old rule costs no more to follow than a new one."""
        wall = moment.astimezone(self.zone).replace(tzinfo=None)
        if self.frequency not in _MONTHS:
            return self.start + self._period * max((wall - self.start) // self._period - 1, 0)
        step = _MONTHS[self.frequency] * self.interval
        months = (wall.year - self.start.year) * 12 + wall.month - self.start.month
        moved = (self.start + relativedelta(months=step * periods) for periods in range(months // step - 1, 0, -1))
        return next((start for start in moved if start.day == self.start.day), self.start)

    def occurrences(self, since: datetime | None = None) -> Iterator[datetime]:
        """Yields the occurrences in UTC.

        A time that summer time skips comes an hour later, and one that it repeats comes once.
        """
        interval = _MeteredInterval(self.interval)
        interval.step_cost = 1 + _PERIOD_S[self.frequency] // _DAY_S + self._period.days // 15
        for wall in self.rule.replace(dtstart=self._start_before(since) if since else self.start, interval=interval):
            interval.spend(1)
            moment = wall.replace(tzinfo=self.zone).astimezone(UTC)
            if self.until and moment > self.until:
                return
            if not since or moment >= since:
                yield moment

    def latest(self, now: datetime) -> datetime | None:
        """The last occurrence that is due."""
        end, first = min(now, self.until or now), self.start.replace(tzinfo=self.zone)
        reach = self._period
        with suppress(_TooSparse):
            while end >= first:
                is_whole = reach >= end - first
                due = []
                for moment in self.occurrences(None if is_whole else end - reach):
                    if moment > end:
                        break
                    due.append(moment)
                if due or is_whole:
                    return max(due, default=None)
                reach *= 4
        return None

    def following(self, now: datetime) -> datetime | None:
        with suppress(_TooSparse):
            return next((moment for moment in self.occurrences(now) if moment > now), None)
        return None


def _invalid(problem: str) -> InvalidArgument:
    return InvalidArgument(f"`spec.schedule` {problem}", field="spec")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def _zone(name: str | None) -> tzinfo:
    if name and name.lower() not in _zone_names():
        raise _invalid(f"has the unknown time zone {name}. Use a name such as Europe/Berlin.")
    return ZoneInfo(_zone_names()[name.lower()]) if name else UTC


def _time(name: str, typed: str, zone: tzinfo, time_of_day: str) -> datetime:
    if _TIME.fullmatch(typed):
        with suppress(ValueError):
            moment = datetime.fromisoformat(typed if "T" in typed else f"{typed}T{time_of_day}")
            if 1900 <= moment.year <= 9998:
                return moment.replace(tzinfo=moment.tzinfo or zone)
    raise _invalid(f"needs a real time from 1900 on in {name}, written like 20260105T020000.")


def _parts(line: str) -> dict[str, str]:
    pairs = [pair.partition("=")[::2] for pair in line.upper().removeprefix("RRULE:").split(";") if pair]
    parts = dict(pairs)
    if len(parts) < len(pairs) or {"COUNT", "UNTIL"} <= parts.keys():
        raise _invalid("may have each part of its RRULE once, and not both COUNT and UNTIL.")
    if (frequency := parts.get("FREQ", "")) not in _PERIOD_S:
        raise _invalid(f"needs a FREQ in its RRULE: {', '.join(_PERIOD_S)}.")
    for name, value in parts.items():
        if name not in _PARTS_OF.get(frequency, _ALL_PARTS):
            raise _invalid(f"cannot have {name} with FREQ={frequency}.")
        least, most = _RANGES.get(name, (0, 0))
        if most and not all(re.fullmatch(r"[+-]?[0-9]+", n) and least <= int(n) <= most for n in value.split(",")):
            raise _invalid(f"needs numbers from {least} to {most:,} in {name}.")
    listed = {name: value.count(",") + 1 for name, value in parts.items()}
    require_at_most("spec.schedule", listed.get("BYSETPOS", 0), 10, "positions in BYSETPOS")
    times = prod(listed.get(name, 1) for name in ("BYHOUR", "BYMINUTE", "BYSECOND"))
    require_at_most("spec.schedule", times, 12 if frequency in _MONTHS else 288, "times of day")
    return parts


def lines_of(text: str) -> list[str]:
    """Splits a schedule into its lines, however a shell, a form or a calendar has joined or folded them."""
    unfolded = re.sub(r"\s|\\[rn]", "", text)
    return [line for line in re.split("(?i)(?=DTSTART[;:]|RRULE:|EXDATE|RDATE|EXRULE)", unfolded) if line]


def parse_schedule(text: str) -> Schedule:
    """A DTSTART alone occurs once. One with no zone is in UTC."""
    require_at_most("spec.schedule", len(text), _MAX_CHARS, "characters")
    first, *rules = sorted(lines_of(text), key=str.upper) or [""]
    if not (found := _START.fullmatch(first)) or [line[:6].upper() for line in rules] not in ([], ["RRULE:"]):
        raise _invalid(f"must be a DTSTART line and one RRULE line, and no others. For example: {_EXAMPLE}")
    start = _time("DTSTART", found["time"].upper(), zone := _zone(found["zone"]), "000000")
    if start.tzinfo is not zone:
        raise _invalid("has both a TZID and a time that ends in Z, which means UTC. Remove one.")
    parts = _parts(rules[0] if rules else "FREQ=DAILY;COUNT=1")
    until = _time("UNTIL", parts.pop("UNTIL"), zone, "235959") if "UNTIL" in parts else None
    try:
        frequency, interval, count = parts["FREQ"], int(parts.get("INTERVAL", 1)), int(parts.pop("COUNT", 0))
        if _PERIOD_S[frequency] * interval <= 3600 and parts.keys() <= _PLAIN_PARTS:
            start, zone = start.astimezone(UTC), UTC  # or it would pause in the hour that the clocks repeat
        wall = start.replace(tzinfo=None)
        rule = cast(rrule, rrulestr(";".join(map("=".join, parts.items())), dtstart=wall))
        schedule = Schedule(rule, wall, zone, frequency, interval, until)
        if not (earliest := list(islice(schedule.occurrences(), count or 2))):
            raise _TooSparse
    except _TooSparse:
        raise _invalid("never occurs, or too seldom to work out. Check its dates and its BY parts.") from None
    except (ValueError, IndexError, OverflowError) as failure:
        raise _invalid(f"has an RRULE that cannot be followed: {failure}") from None
    return replace(schedule, until=max(earliest)) if count else schedule
