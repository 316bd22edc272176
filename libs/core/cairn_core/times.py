"""Times and durations, as people type them."""

import re
from datetime import UTC, datetime, timedelta

from cairn_core.errors import InvalidArgument

_DURATION = re.compile(r"(\d{1,9})\s*([smhdwy])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}


def parse_time(field: str, typed: str) -> datetime | None:
    """None for blank input. No offset means UTC, wherever the server is."""
    if not typed.strip():
        return None
    try:
        moment = datetime.fromisoformat(typed.strip().upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InvalidArgument(
            f"`{field}` must be an ISO 8601 date or time, such as 2026-03-01 or 2026-03-01T09:00:00Z.",
            field=field,
        ) from None


def parse_duration(field: str, typed: str) -> timedelta:
    found = _DURATION.fullmatch(typed.strip().lower())
    seconds = int(found[1]) * _SECONDS[found[2]] if found else 0
    if not 0 < seconds <= 100 * _SECONDS["y"]:
        raise InvalidArgument(f"`{field}` must be a length of time from 1s to 100y, such as 90d or 12h.", field=field)
    return timedelta(seconds=seconds)
