"""The filters of the review queue and the audit log."""

from dataclasses import dataclass
from datetime import datetime

QUEUE_TYPES = ("approve", "retire", "supersede", "promote", "restore", "flag", "overdue")


@dataclass(frozen=True)
class QueueFilter:
    scope: str
    types: list[str]
    raised_by: str
    limit: int
    offset: int
    as_overview: bool = False


@dataclass(frozen=True)
class AuditFilter:
    scope: str
    actor: str
    action: str
    target: str
    since: datetime | None
    before: datetime | None
    before_id: int | None
    limit: int
