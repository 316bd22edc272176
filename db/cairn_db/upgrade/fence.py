"""Stops the services of releases 1 and 2 from using a newer schema.

Every transaction starts with `enter`, which refuses a service that was built for another schema. In those two releases
`enter` has no such check, so it is added before their schema changes. It refuses nobody until the migration commits.
"""

import asyncio
import time
from collections.abc import Callable

from cairn_db.database import Connection, Transaction
from cairn_db.lock_waits import StillLocked
from cairn_db.queries import load_queries

_SQL = load_queries(__file__, "fence.sql")


async def fence_early_releases(connection: Connection, report: Callable[[str], None], patience_s: float) -> None:
    """Adds the check, and waits for the services' transactions that began without it. Call it outside a transaction."""
    session = Transaction(connection)
    if not await session.value(_SQL["is_early_schema"]):
        return
    await connection.execute(_SQL["add_check"])
    unchecked = set(await session.value(_SQL["open_transactions"]))
    started, has_reported = time.monotonic(), False
    while unchecked:
        if not has_reported and time.monotonic() > started + 1:
            report(f"Waiting up to {patience_s:g} s for the services' open transactions to end ({len(unchecked)}).")
            has_reported = True
        if time.monotonic() > started + patience_s:
            raise StillLocked(
                f"A service's transaction stayed open for {patience_s:g} s. "
                "Nothing is lost: let it finish, or stop that service, and run this again."
            )
        await asyncio.sleep(0.05)
        unchecked &= set(await session.value(_SQL["open_transactions"]))
