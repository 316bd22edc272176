"""How long the audit log and ended credentials are kept. By default they are kept for ever."""

import asyncio
import logging
from collections.abc import Mapping
from datetime import timedelta

from cairn_core.errors import InvalidArgument, Unavailable
from cairn_db.database import Database, Row, StatementFailed

BATCH_ROWS = 2000

_INTERVAL_S = 3600

log = logging.getLogger(__name__)


async def current(db: Database) -> Row:
    (row,) = await db.session(None).rows("SELECT audit, credentials FROM retention")
    return row


async def change(db: Database, periods: Mapping[str, timedelta | None]) -> None:
    """Sets the retention of `audit`, `credentials` or both. None means for ever."""
    if (audit := periods.get("audit")) is not None and audit < timedelta(days=1):
        raise InvalidArgument("The audit log is kept for at least a day.")
    async with db.transaction(None) as tx:
        (kept,) = await tx.rows("SELECT audit, credentials FROM retention FOR UPDATE")
        await tx.rows("UPDATE retention SET audit = %(audit)s, credentials = %(credentials)s", **{**kept, **periods})


async def apply(db: Database) -> int:
    """Deletes the rows that are too old, and returns how many."""
    total = 0
    while removed := await db.session(None).value("SELECT apply_retention(%(batch)s)", batch=BATCH_ROWS):
        total += removed
    return total


async def keep_applying(db: Database) -> None:
    while True:
        try:
            await apply(db)
        except (Unavailable, StatementFailed) as failure:
            log.warning("Retention was not applied, and is tried again in an hour: %s", type(failure).__name__)
        await asyncio.sleep(_INTERVAL_S)
