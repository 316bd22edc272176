"""Runs work that needs table locks without holding up the services.

While anything waits for a table's lock, every call queues behind it.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

import psycopg

from cairn_core.errors import SetupError
from cairn_db.database import Connection, Transaction
from cairn_runtime.background import backoff_s

Result = TypeVar("Result")

# Autovacuum yields only to a wait that outlasts deadlock_timeout, which is a second by default.
_LOCK_WAITS = ("250ms", "250ms", "250ms", "1500ms")
_HOLDERS = """
SELECT string_agg(DISTINCT pid::text, ', ') FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
WHERE granted AND c.relnamespace = to_regnamespace('cairn') AND pid <> pg_backend_pid()
  AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class StillLocked(SetupError):
    """The lock did not come free in time, and the transaction was rolled back."""


@dataclass(frozen=True)
class Patience:
    connection: Connection
    report: Callable[[str], None]
    limit_s: float

    async def transact(self, work: Callable[[], Awaitable[Result]]) -> Result:
        async def in_transaction() -> Result:
            async with self.connection.transaction():
                return await work()

        return await self.run(in_transaction)

    async def run(self, work: Callable[[], Awaitable[Result]]) -> Result:
        """Runs `work`. Whenever a lock is not free soon, it rolls back and starts again."""
        tx, deadline, attempts = Transaction(self.connection), time.monotonic() + self.limit_s, count()
        while True:
            attempt = next(attempts)
            wait = _LOCK_WAITS[attempt % len(_LOCK_WAITS)]
            await tx.rows("SELECT set_config('lock_timeout', %(wait)s, false)", wait=wait)
            try:
                return await work()
            except (psycopg.errors.LockNotAvailable, psycopg.errors.DeadlockDetected):
                holders = f"PostgreSQL's processes with locks on Cairn's tables: {await tx.value(_HOLDERS) or 'none'}"
            finally:
                if not self.connection.closed:
                    await self.connection.execute("SET lock_timeout = 0")
            if time.monotonic() > deadline:
                raise StillLocked(
                    f"A table stayed locked for {self.limit_s:g} s ({holders}). "
                    "Nothing is lost: let that work finish, or end it, and run this again."
                )
            if attempt == 0:
                self.report(f"Waiting for a lock, and letting calls go first ({holders}).")
            await asyncio.sleep(backoff_s(attempt + 1, cap_s=5))
