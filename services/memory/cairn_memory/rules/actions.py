"""Deletes the rules' old counts."""

import asyncio

from cairn_db.database import Database
from cairn_memory.rules import store
from cairn_runtime.events import log_failure

_EXPIRY_S = 3600


async def expire_rule_counts(db: Database) -> None:
    """Deletes old counts every hour, until it is cancelled."""
    while True:
        try:
            await store.expire_rule_counts(db.session(None))
        except Exception as failure:
            log_failure("Erasing old counts of rules", failure)
        await asyncio.sleep(_EXPIRY_S)
