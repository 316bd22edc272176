"""The limits on a task's leases and notes."""

from datetime import timedelta

from cairn_core.errors import require_at_most
from cairn_core.kinds.tasks import REPORTS

MAX_NOTES = 100  # as many as `add_task_note` keeps
NOTE_STATES = (*REPORTS, "reopened")

_DEFAULT_LEASE_S = 900
_MAX_LEASE_S = 86_400  # nobody can take a task from its holder


def lease_of(seconds: int) -> timedelta:
    require_at_most("lease_s", seconds, _MAX_LEASE_S, "seconds")
    return timedelta(seconds=max(seconds, 0) or _DEFAULT_LEASE_S)
