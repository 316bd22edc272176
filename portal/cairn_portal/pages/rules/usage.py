"""Rules' counts by week, and which rules they call into doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from cairn_api.v1.rules_pb2 import RuleUsage

WEEKS = 12
UNUSED_DAYS = 30
_COUNTED = ("sent", "fired", "heeded", "overridden")
_LEAST_OVERRIDES = 3  # fewer may be the very exceptions that a stop allows


def today() -> date:
    return datetime.now(UTC).date()


def monday_of(day: date) -> str:
    return str(day - timedelta(days=day.weekday()))


def last_weeks(day: date) -> list[str]:
    return [monday_of(day - timedelta(weeks=back)) for back in reversed(range(WEEKS))]


def by_week(rules: Sequence[RuleUsage], weeks: Sequence[str]) -> dict[str, list[int]]:
    """For each of the four counts, its sum over the rules in each week."""
    sums = {name: dict.fromkeys(weeks, 0) for name in _COUNTED}
    for counts in (counts for rule in rules for counts in rule.weeks if counts.week in weeks):
        for name in _COUNTED:
            sums[name][counts.week] += getattr(counts, name)
    return {name: list(of_weeks.values()) for name, of_weeks in sums.items()}


@dataclass(frozen=True)
class Doubt:
    rule: RuleUsage
    overridden: int = 0  # 0 for a rule that never applied
    stops: int = 0


def doubts(rules: Sequence[RuleUsage], day: date) -> list[Doubt]:
    """A rule is judged from the week in which its text came into force, so an edit gives it a new start."""
    # Where no hook reports, silence says nothing about a rule.
    reporting = {rule.scope for rule in rules if rule.weeks}
    heard = {
        "/".join(parts[:end]) for parts in (path.split("/") for path in reporting) for end in range(len(parts) + 1)
    }
    found = []
    for rule in rules:
        since = datetime.fromisoformat(rule.counted_since).date()
        weeks = [counts for counts in rule.weeks if counts.week >= monday_of(since)]
        overridden, heeded = sum(counts.overridden for counts in weeks), sum(counts.heeded for counts in weeks)
        is_unused = not any(counts.sent or counts.fired for counts in weeks)
        if overridden >= _LEAST_OVERRIDES and overridden > heeded:
            found.append(Doubt(rule, overridden, overridden + heeded))
        elif is_unused and rule.scope in heard and (day - since).days >= UNUSED_DAYS:
            found.append(Doubt(rule))
    return sorted(found, key=lambda doubt: -doubt.overridden)
