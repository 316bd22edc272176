"""The outbox, which holds ids and never text."""

from cairn_db.database import Session, Transaction
from cairn_runtime.events import Notice

# SKIP LOCKED lets replicas relay side by side; consumers do not mind the order.
_TAKE = """
DELETE FROM outbox WHERE id = ANY (ARRAY(SELECT id FROM outbox ORDER BY id LIMIT %(limit)s FOR UPDATE SKIP LOCKED))
RETURNING scope_id, seq, traceparent
"""
_PRUNE = """
DELETE FROM outbox WHERE id = ANY (ARRAY(
  SELECT id FROM outbox
  WHERE id IN (SELECT id FROM (
    SELECT id, row_number() OVER (PARTITION BY scope_id ORDER BY seq DESC, id) AS place FROM outbox
  ) placed WHERE place > 1)
  FOR UPDATE SKIP LOCKED
))
"""


async def take(tx: Transaction, limit: int) -> list[Notice]:
    """Removes rows from the outbox, and returns them. They come back unless the transaction commits."""
    return [Notice(**row) for row in await tx.rows(_TAKE, limit=limit)]


async def prune(session: Session) -> None:
    """Keeps only each scope's newest row, which implies the earlier ones.

    So a broker's outage cannot fill the table.
    """
    await session.rows(_PRUNE)
