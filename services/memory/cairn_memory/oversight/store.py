"""The review queue, overviews and the audit log. Rows have the fields of their messages."""

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.listing import UNTOUCHED_DAYS
from cairn_memory.oversight.policy import AuditFilter, QueueFilter

_SQL = load_queries(__file__)


async def list_queue(session: Session, asked: QueueFilter) -> Row:
    (row,) = await session.rows(_SQL["list_queue"], **vars(asked))
    return row


async def get_overview(session: Session, scope: str) -> Row:
    (row,) = await session.rows(_SQL["get_overview"], scope=scope, untouched_days=UNTOUCHED_DAYS)
    return row | {"backlog": dict(row["backlog"] or ()), "untouched_days": UNTOUCHED_DAYS}


async def list_audit(session: Session, asked: AuditFilter) -> tuple[list[Row], bool]:
    """Returns a page of the audit log, and whether more follow."""
    rows = await session.rows(_SQL["list_audit"], **vars(asked))
    return rows[: asked.limit], len(rows) > asked.limit
