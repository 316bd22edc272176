"""Clears deleted text out of PostgreSQL's files. A DELETE and a plain VACUUM leave it there.

The identity service may run this through a pooler, so no lock or timeout lasts beyond a transaction. One connection
rewrites the tables. A second one watches it, and keeps other scrubs from starting.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count

import psycopg
from psycopg.rows import scalar_row

from cairn_core.errors import SetupError, Unavailable
from cairn_db.database import Connection, Database, StatementFailed, Transaction, connect, translated_errors
from cairn_db.queries import load_queries
from cairn_runtime.background import backoff_s

_SQL = load_queries(__file__, "scrubbing.sql")
# Calls queue behind a wait for a table. Autovacuum yields only to one that outlasts deadlock_timeout, a second.
_LOCK_WAITS_S = (0.25, 0.25, 0.25, 1.5)
_IDLE_S = 2
_UNNOTICED_S = 5
_REST = 20  # times as long as a longer rewrite took, so that one deletion after another cannot keep the tables closed

log = logging.getLogger(__name__)


class HeldUp(SetupError):
    """The scrub is blocked by an older transaction, a standby, a lock or another scrub."""


@dataclass
class Scrubbed:
    cleared_statistics: bool = False
    cleared_wal: bool = False
    rewriting_s: float = 0


@asynccontextmanager
async def _session(url: str) -> AsyncIterator[Connection]:
    async with await connect(url) as connection:
        connection.prepare_threshold = None
        if await Transaction(connection).value(_SQL["must_become_owner"]):
            await connection.execute("SET ROLE cairn_owner")
        yield connection


class _Scrub:
    def __init__(self, worker: Connection, watcher: Connection, patience_s: float) -> None:
        self._worker, self._watcher, self._patience_s = Transaction(worker), watcher, patience_s
        self.outcome = Scrubbed()

    async def _watch(self, query: str, **params: str) -> bool:
        """Queries by the simple protocol.

        The extended one leaves a portal open, whose snapshot would keep deleted rows alive.
        """
        cursor = await psycopg.AsyncClientCursor(self._watcher, row_factory=scalar_row).execute(query, params)
        return bool(await cursor.fetchone())

    async def _until(self, holds: Callable[[int], Awaitable[bool]]) -> None:
        deadline = time.monotonic() + self._patience_s
        for attempt in count():
            if await holds(attempt):
                return
            if time.monotonic() > deadline:
                raise HeldUp("A long transaction, a backup, a standby or another scrub is using PostgreSQL's files.")
            await asyncio.sleep(backoff_s(attempt, cap_s=3))

    async def _maintain(self, command: str, table: str) -> None:
        async def gets_its_lock(attempt: int) -> bool:
            started, work = time.monotonic(), asyncio.create_task(self._worker.rows(f"{command} {table}"))
            try:
                while not (await asyncio.wait([work], timeout=_LOCK_WAITS_S[attempt % len(_LOCK_WAITS_S)]))[0]:
                    if await self._watch(_SQL["is_awaited"], table=table):
                        return False
                work.result()
                self.outcome.rewriting_s += time.monotonic() - started
                return True
            finally:
                work.cancel()
                await asyncio.wait([work])

        await self._until(gets_its_lock)

    async def _outlive_old_snapshots(self) -> None:
        """Waits for older transactions to end. A rewrite keeps any deleted row that one of them could still see."""
        now = await self._worker.value(_SQL["new_transaction_id"])
        await self._until(lambda _: self._worker.value(_SQL["has_no_older_snapshot"], xid=now))

    async def _clear_wal(self) -> None:
        """Clears the write-ahead log.

        A checkpoint deletes the full segments, but an earlier release's folder also has recycled ones.
        """
        last, is_past = await self._worker.value(_SQL["last_segment"]), False
        while not is_past:
            await self._worker.rows(_SQL["new_transaction_id"])  # an empty segment is not switched
            await self._worker.rows("SELECT pg_switch_wal()")
            await self._worker.rows("CHECKPOINT")
            is_past = await self._worker.value(_SQL["is_past_segment"], last=last)
        self.outcome.cleared_wal = await self._worker.value(_SQL["has_only_later_segments"], last=last)

    async def run(self, only_if_due: bool) -> None:
        await self._until(lambda _: self._watch(_SQL["take_turn"]))
        due = await self._worker.value("SELECT cairn.due_scrubs()")
        if only_if_due and not due:
            return
        is_superuser, tables = await self._worker.value(_SQL["is_superuser"]), await self._worker.value(_SQL["tables"])
        for table in tables:  # the statistics hold no text, but may hold the hash of a word
            if is_superuser:
                await self._worker.rows(_SQL["forget_statistics"], table=table)
            await self._maintain("ANALYZE", table)
        await self._outlive_old_snapshots()
        for table in tables:
            await self._maintain("VACUUM FULL", table)
            await self._maintain("VACUUM", table)  # marks the new pages visible, so a search can read indexes alone
        if is_superuser:
            await self._maintain("VACUUM FULL", "pg_catalog.pg_statistic")
            self.outcome.cleared_statistics = True
            if await self._worker.value(_SQL["deletes_old_wal"]):
                await self._clear_wal()
        await self._worker.rows("SELECT cairn.finish_scrubs(%(ids)s::bigint[])", ids=due)


async def scrub(db: Database, patience_s: float = 30, *, only_if_due: bool = False) -> Scrubbed:
    """Rewrites the tables, for the operator or the identity service. Raises HeldUp if any one wait lasts too long."""
    with translated_errors():
        async with _session(db.url) as worker, _session(db.url) as watcher, watcher.transaction():
            await watcher.execute(_SQL["lift_transaction_limits"])
            await worker.execute("SET statement_timeout = 0")
            try:
                await (work := _Scrub(worker, watcher, patience_s)).run(only_if_due)
            finally:
                with suppress(psycopg.Error):
                    await worker.execute("RESET statement_timeout")
            return work.outcome


async def keep_scrubbing(db: Database) -> None:
    failures = 0
    while True:
        rest_s = 0.0
        try:
            if await db.session(None).value("SELECT due_scrubs()"):
                rest_s = _REST * ((await scrub(db, 600, only_if_due=True)).rewriting_s - _UNNOTICED_S)
            failures = 0
        except (Unavailable, StatementFailed, SetupError) as failure:
            cause = failure if isinstance(failure, Unavailable | HeldUp) else type(failure).__name__
            log.warning("Deleted text is still in PostgreSQL's files, and clearing it is tried again: %s", cause)
            failures += 1
            rest_s = min(2.0 ** min(failures, 10), 600)
        await asyncio.sleep(max(rest_s, _IDLE_S))
