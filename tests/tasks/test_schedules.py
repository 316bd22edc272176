"""When a schedule is due, and what a hostile one can cost."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from dateutil.rrule import rrulestr

from cairn_core.errors import InvalidArgument
from cairn_memory.notes.policy.schedules import parse_schedule


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def times(text, since, count):
    return [f"{moment:%m-%d %H:%M}" for moment in islice(parse_schedule(text).occurrences(utc(since)), count)]


def test_a_nightly_time_keeps_to_the_wall_clock_and_occurs_once_when_the_clocks_change():
    nightly = "DTSTART;TZID=Europe/Berlin:20200101T023000\r\nRRULE:FREQ=DAILY"
    assert times(nightly, "2026-03-28", 3) == ["03-28 01:30", "03-29 01:30", "03-30 00:30"]
    assert times(nightly, "2026-10-24", 3) == ["10-24 00:30", "10-25 00:30", "10-26 01:30"]
    assert parse_schedule(nightly).latest(utc("2026-10-25T01:45")) == utc("2026-10-25T00:30")
    frequent = "DTSTART;TZID=Europe/Berlin:20200101T000000 RRULE:FREQ=MINUTELY;INTERVAL=30"
    assert times(frequent, "2026-10-25T00:30", 3) == ["10-25 00:30", "10-25 01:00", "10-25 01:30"]


@pytest.mark.parametrize(
    "rule",
    [
        "FREQ=HOURLY;INTERVAL=7;BYDAY=SA",
        "FREQ=MINUTELY;INTERVAL=25;BYHOUR=9;BYDAY=MO",
        "FREQ=DAILY;INTERVAL=3;BYHOUR=1,13",
        "FREQ=DAILY;BYMONTH=2;BYMONTHDAY=29",
        "FREQ=DAILY;COUNT=400",
        "FREQ=WEEKLY;INTERVAL=2;WKST=SU;BYDAY=SU,TU",
        "FREQ=WEEKLY;BYDAY=MO,WE,SA;BYSETPOS=1",
        "FREQ=WEEKLY;UNTIL=20250301T000000Z",
        "FREQ=MONTHLY",
        "FREQ=MONTHLY;INTERVAL=5;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=1,-1",
        "FREQ=MONTHLY;BYDAY=FR;BYMONTHDAY=13",
        "FREQ=YEARLY;INTERVAL=2;BYWEEKNO=1;BYDAY=MO",
    ],
)
def test_skipping_ahead_finds_what_a_walk_from_the_start_finds(rule):
    text = f"DTSTART;TZID=America/New_York:20240131T091500\nRRULE:{rule}"
    schedule, whole = parse_schedule(text), rrulestr(text, cache=True)
    for now in (utc("2024-01-20") + timedelta(hours=997 * step) for step in range(25)):
        assert (schedule.latest(now), schedule.following(now)) == (whole.before(now, inc=True), whole.after(now))


@pytest.mark.parametrize(
    ("text", "latest"),
    [
        ("DTSTART:19000101T000000Z RRULE:FREQ=SECONDLY", "2026-06-01T12:00:07"),
        ("rrule:freq=daily;\\ndtstart;tzid=asia/tokyo:20260101t090000", "2026-06-01T00:00"),
        ("DTSTART;VALUE=DATE:20260101\nRRULE:FREQ=DAILY;\r\n UNTIL=20260310", "2026-03-10T00:00"),
        ("DTSTART:20260505T101500Z", "2026-05-05T10:15"),
        ("DTSTART:19000101T000000Z RRULE:FREQ=YEARLY;INTERVAL=10", "2020-01-01"),
    ],
)
def test_only_the_latest_occurrence_is_due(text, latest):
    assert parse_schedule(text).latest(utc("2026-06-01T12:00:07.5")) == utc(latest)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 2 * * *", "DTSTART line"),
        ("RRULE:FREQ=DAILY", "DTSTART line"),
        ("DTSTART:20260101T000000Z RRULE:FREQ=DAILY EXDATE:20260102T000000Z", "no others"),
        ("DTSTART;TZID=Mars/Olympus:20260101T000000 RRULE:FREQ=DAILY", "unknown time zone"),
        ("DTSTART;TZID=../../etc/passwd:20260101T000000 RRULE:FREQ=DAILY", "unknown time zone"),
        ("DTSTART;TZID=Europe/Berlin:20260101T000000Z RRULE:FREQ=DAILY", "both a TZID"),
        ("DTSTART:20260230T000000Z RRULE:FREQ=DAILY", "real time"),
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL"),
        ("FREQ=DAILY;COUNT=999999999", "COUNT"),
        ("FREQ=DAILY;BYHOUR=24", "BYHOUR"),
        ("FREQ=DAILY;BYDAY=XX", "BYDAY"),
        ("FREQ=DAILY;BYEASTER=0", "BYEASTER"),
        ("FREQ=MONTHLY;BYDAY=60MO", "cannot be followed"),
        ("FREQ=DAILY;UNTIL=20200101T000000Z", "never occurs"),
        ("FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "BYMONTH"),
        *((f"FREQ={each};BYMONTH=2;BYMONTHDAY=30", "never occurs") for each in ("HOURLY", "DAILY", "WEEKLY", "YEARLY")),
        ("FREQ=MINUTELY;INTERVAL=7;BYHOUR=0;BYMINUTE=0;BYDAY=MO", "never occurs"),
    ],
)
def test_a_bad_schedule_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidArgument, match=cause):
        parse_schedule(f"DTSTART:20260101T000000Z RRULE:{text}" if text.startswith("FREQ") else text)


@pytest.mark.parametrize("frequency", ["HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"])
def test_the_library_is_stopped_long_before_the_year_9999(frequency, monkeypatch):
    from dateutil.rrule import _iterinfo

    years, rebuild = [], _iterinfo.rebuild
    monkeypatch.setattr(_iterinfo, "rebuild", lambda own, year, month: years.append(year) or rebuild(own, year, month))
    with pytest.raises(InvalidArgument):
        parse_schedule(f"DTSTART:20260101T000000Z RRULE:FREQ={frequency};BYMONTH=2;BYMONTHDAY=30")
    assert 2036 < max(years) < 2100
