"""The length of a lease."""

from datetime import timedelta

from cairn_core.errors import require_at_most

_DEFAULT_LEASE_S = 900
_MAX_LEASE_S = 86_400  # nobody can take a task from its holder


def lease_of(seconds: int) -> timedelta:
    require_at_most("lease_s", seconds, _MAX_LEASE_S, "seconds")
    return timedelta(seconds=max(seconds, 0) or _DEFAULT_LEASE_S)
