"""What the review queue, an overview and the audit log are asked for."""

from dataclasses import dataclass
from datetime import datetime

QUEUE_TYPES = ("approve", "retire", "supersede", "promote", "restore", "flag", "overdue")
UNTOUCHED_DAYS = 180


@dataclass(frozen=True)
class QueueFilter:
    scope: str
    types: list[str]
    raised_by: str
    limit: int
    offset: int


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
