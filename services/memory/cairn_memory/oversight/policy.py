"""What the review queue, an overview and the audit log are asked for."""

from dataclasses import dataclass
from datetime import datetime

QUEUE_TYPES = ("approve", "retire", "supersede", "promote", "restore", "flag", "overdue")
UNTOUCHED_DAYS = 180
IDLE_DAYS = 180  # without use, after which an approved note is worth a look
JUNK_DAYS = 60  # and an unreviewed one is offered for retirement
CONFIRMATION_WORTH = 10  # in times served, since most hits are never read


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
