"""Erases what deleted scopes held, in short batches. The progress is in PostgreSQL, so any process can continue."""

import asyncio
import logging
from collections.abc import Callable
from datetime import timedelta

from cairn_core.errors import Unavailable
from cairn_db.database import Database, StatementFailed
from cairn_db.scrubbing import keep_scrubbing

_BATCH = timedelta(milliseconds=50)
_PAUSE_S = 0.05  # so that erasing takes at most half of one of the database's cores
_IDLE_S = 5

log = logging.getLogger(__name__)


async def erase_batch(db: Database, allowed: timedelta = _BATCH) -> int | None:
    """Erases one batch. Returns how many memories are left, or None once the scopes' events are gone too."""
    left: int | None = await db.session(None).value("SELECT erase_batch(%(allowed)s)", allowed=allowed)
    return left


async def finish(db: Database, report: Callable[[int], None] = lambda _: None) -> None:
    while (left := await erase_batch(db)) is not None:
        report(left)
        await asyncio.sleep(_PAUSE_S)


async def keep_erasing(db: Database) -> None:
    await asyncio.gather(_keep_deleting(db), keep_scrubbing(db))


async def _keep_deleting(db: Database) -> None:
    while True:
        try:
            await finish(db)
        except (Unavailable, StatementFailed) as failure:
            log.warning("Erasing deleted scopes failed, and is tried again: %s", type(failure).__name__)
        await asyncio.sleep(_IDLE_S)
