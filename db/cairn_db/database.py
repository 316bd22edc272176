"""The one way to reach PostgreSQL: every statement runs under the caller's proof."""

import asyncio
import json
import logging
import math
import select
import sys
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext
from typing import Any

import psycopg
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool

from cairn_core.errors import CairnError, Forbidden, InvalidState, SetupError, Unavailable, no_live_credential
from cairn_core.proofs import Proof
from cairn_core.scopes import unknown_scope
from cairn_core.text.analysis import ANALYZER_VERSION
from cairn_db.readiness import require_operator, require_ready
from cairn_db.upgrade.versions import known_version
from cairn_runtime.replica import NotYet, this
from cairn_runtime.settings import DatabaseSettings, Settings
from cairn_runtime.telemetry import metrics, tracing

Row = DictRow
Connection = psycopg.AsyncConnection[Row]

# A new revision is stamped with the analyzer that made its terms.
_ENTER = f"SELECT cairn.enter(%s, %s, %s), set_config('cairn.analyzer', '{ANALYZER_VERSION}', true)"
# The outbox copies this setting, which carries a trace on to the consumers.
_ENTER_TRACED = f"{_ENTER}, set_config('cairn.traceparent', %s, true)"
# A replica that freezes in the middle of a write must not keep its scope locked against the others.
_END_IF_ABANDONED = ", set_config('idle_in_transaction_session_timeout', '8s', true)"
_ABANDONED = "25P03"
_REFUSE_BULK = ", set_config('cairn.disk', 'full', true)"
_DISK_FULL = "53100"
_DISK_RECHECK_S = 1
_POOL_WAIT_S = 5
_CONNECTION = {
    "autocommit": True,
    "row_factory": dict_row,
    "connect_timeout": 5,
    "target_session_attrs": "primary",  # a standby that lags would honour a revoked token (promise 5)
    # Without these, a worker would wait hours for a server that vanished.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
_NO_SPAN = nullcontext()

log = logging.getLogger(__name__)
# The driver warns whenever `enter` refuses a proof or a scope, which any caller can make it do.
logging.getLogger("psycopg").addFilter(lambda record: not record.getMessage().endswith("pipeline aborted"))


class PoolerSettings(Settings):
    database_prepare: bool = True  # off for a pooler that cannot follow prepared statements


class StatementFailed(RuntimeError):
    """A bug. The log shows its SQLSTATE even where it withholds the message."""

    def __init__(self, failure: psycopg.Error) -> None:
        # The driver's full text can quote a whole row.
        super().__init__(f"SQLSTATE {failure.sqlstate}: {failure.diag.message_primary or failure}")
        self.sqlstate = failure.sqlstate


class ParentDeleted(StatementFailed):
    """A foreign key failed. In a worker that is no bug: it takes no locks, so what it has just read may be gone."""


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as failure:
        if failure.sqlstate == "28000":
            raise no_live_credential() from None
        if failure.sqlstate == "CA001":
            raise unknown_scope(failure.diag.message_detail or "") from None
        if failure.sqlstate == "CAERR":
            raise CairnError.from_json(json.loads(failure.diag.message_detail or "")) from None
        if failure.sqlstate == "CAUP1":
            log.warning("The database has another release's schema: replace this service.")
            raise Unavailable("Cairn is being upgraded. It is safe to try again.") from None
        if failure.sqlstate == "CAPK1":
            unsigned = json.loads(failure.diag.message_detail or "{}")
            raise Forbidden("This needs a passkey, in the portal.", needs="passkey", **unsigned) from None
        if failure.sqlstate == "CATB1":  # a table's rows rule it out
            raise InvalidState(failure.diag.message_primary or "") from None
        if failure.diag.constraint_name == "memories_by_name":
            raise InvalidState(
                "That scope already has an active memory of this kind and name. Edit that one, or choose another name.",
                field="title",
            ) from None
        if failure.sqlstate == "42501" and "row-level security" in str(failure):
            raise Forbidden("Your access changed during the call, and no longer allows it.") from None
        if failure.sqlstate == _DISK_FULL or (this.is_disk_full and isinstance(failure, psycopg.OperationalError)):
            metrics.DATABASE_OUTAGES.add(1)
            log.warning("PostgreSQL's disk is full.")
            raise Unavailable(
                "The disk of Cairn's database is full. The operator must make room before you try again.",
                cause="disk_full",
            ) from None
        if isinstance(failure, psycopg.OperationalError) or failure.sqlstate == _ABANDONED:
            metrics.DATABASE_OUTAGES.add(1)
            log.warning("PostgreSQL is unavailable: %s", failure.sqlstate or type(failure).__name__)
            raise Unavailable("Cairn's database did not answer. It is safe to try again.") from None
        if isinstance(failure, psycopg.errors.ForeignKeyViolation):
            raise ParentDeleted(failure) from None
        raise StatementFailed(failure) from None


def _statement_span() -> AbstractContextManager[object]:
    """Named after the store's function, which shares its query's name. It holds no SQL and no parameter."""
    if not tracing.is_sampled():
        return _NO_SPAN
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return tracing.span(f"SQL {frame.f_code.co_name}", "client")


def _has_unread_input(connection: Connection) -> bool:
    poller = select.poll()
    poller.register(connection.fileno(), select.POLLIN)
    return bool(poller.poll(0))


class Session:
    """Runs statements with named parameters."""

    async def rows(self, query: str, /, **params: Any) -> list[Row]:
        raise NotImplementedError

    async def row(self, query: str, /, **params: Any) -> Row | None:
        return next(iter(await self.rows(query, **params)), None)

    async def value(self, query: str, /, **params: Any) -> Any:
        """The first column of the first row, or None."""
        row = await self.row(query, **params)
        return next(iter(row.values())) if row else None


class Transaction(Session):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def rows(self, query: str, /, **params: Any) -> list[Row]:
        with _statement_span():
            cursor = await self._connection.execute(query, params, binary=True)
        return await cursor.fetchall() if cursor.rownumber is not None else []

    @asynccontextmanager
    async def savepoint(self) -> AsyncIterator[None]:
        """A failure inside undoes only that part, and comes out as one of Cairn's errors."""
        with translated_errors():
            async with self._connection.transaction():
                yield

    async def unprepared(self, query: str, params: Mapping[str, Any]) -> list[Row]:
        """For a statement that is built for one call, and would push the others out of the prepared ones."""
        with _statement_span():
            return await (await self._connection.execute(query, params, binary=True, prepare=False)).fetchall()


class _SingleStatements(Session):
    def __init__(self, db: "Database", proof: Proof | None, within: str) -> None:
        self._db = db
        self._proof = proof
        self._within = within

    async def rows(self, query: str, /, **params: Any) -> list[Row]:
        return (await self._db.at_once(self._proof, [query], params, self._within))[0]


class Database:
    """A proof of None means no caller: the operator, a worker, or a sign-in. `within` narrows reads."""

    def __init__(self, pool: AsyncConnectionPool[Connection]) -> None:
        self._pool = pool
        self._version = known_version()
        self._disk_checked_at, self._had_room = -math.inf, True

    @property
    def url(self) -> str:
        return str(self._pool.conninfo)

    def _entry(self, proof: Proof | None, within: str) -> tuple[str, tuple[str | None, ...]]:
        disk = _REFUSE_BULK if this.is_disk_full else ""
        if traceparent := tracing.traceparent():
            return _ENTER_TRACED + disk, (proof, within, self._version, traceparent)
        return _ENTER + disk, (proof, within, self._version)

    async def has_room(self) -> bool:
        """Anyone may ask /readyz, so PostgreSQL is asked at most once a second."""
        if time.monotonic() - self._disk_checked_at > _DISK_RECHECK_S:
            self._disk_checked_at = time.monotonic()
            try:
                self._had_room = await self.session(None).value("SELECT disk_has_room()")
            except Unavailable as failure:
                self._had_room = failure.details.get("cause") != "disk_full"
        return self._had_room

    def session(self, proof: Proof | None, within: str = "") -> Session:
        """Each statement is a transaction of its own."""
        return _SingleStatements(self, proof, within)

    async def at_once(
        self, proof: Proof | None, queries: Sequence[str], params: Mapping[str, Any], within: str = ""
    ) -> list[list[Row]]:
        """One transaction in one round trip, for statements that need none of each other's rows."""
        with _statement_span():
            async with self.connection() as connection:
                async with connection.pipeline():  # an implicit transaction: BEGIN and COMMIT would each be a trip
                    await connection.execute(*self._entry(proof, within))
                    cursors = [await connection.execute(query, params, binary=True) for query in queries]
                return [await cursor.fetchall() if cursor.rownumber is not None else [] for cursor in cursors]

    @asynccontextmanager
    async def transaction(self, proof: Proof | None, within: str = "") -> AsyncIterator[Transaction]:
        enter, params = self._entry(proof, within)
        async with self.connection() as connection, connection.transaction():
            await connection.execute(enter + _END_IF_ABANDONED if proof and this.service else enter, params)
            yield Transaction(connection)

    async def _next_connection(self) -> Connection:
        """Under Python 3.11, the pool loses a cancellation that comes just as a connection is handed over."""
        stops = (task := asyncio.current_task()) and task.cancelling()
        connection = await self._pool.getconn()
        if task and task.cancelling() != stops:
            await self._pool.putconn(connection)
            raise asyncio.CancelledError
        return connection

    async def _live_connection(self) -> Connection:
        """If an idle connection has data to read, PostgreSQL has closed it.

        The pool's `check_connection` would add a round trip to every call, and with any `check` the pool sleeps
        for seconds between the dead connections that a restart leaves.
        """
        while _has_unread_input(connection := await self._next_connection()):
            try:
                await connection.close()
            finally:
                await self._pool.putconn(connection)
        return connection

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        with translated_errors():
            asked_at = time.monotonic()
            try:
                connection = await self._live_connection()
            finally:
                metrics.POOL_WAIT_SECONDS.observe(time.monotonic() - asked_at, self._pool.name)
            try:
                yield connection
            finally:
                was_lost = connection.broken
                await self._pool.putconn(connection)
                if was_lost:  # the server restarted, so the idle ones are dead too
                    await self._pool.drain()

    async def report_pool(self) -> None:
        stats = self._pool.get_stats()
        states = {"max": "pool_max", "open": "pool_size", "idle": "pool_available", "waiting": "requests_waiting"}
        for state, key in states.items():
            metrics.POOL.set(stats[key], self._pool.name, state)

    async def report_backlog(self) -> None:
        try:
            totals = await self.session(None).rows("SELECT * FROM backlog_totals()")
        except Unavailable:
            metrics.BACKLOG.forget()
            metrics.BACKLOG_AGE.forget()
            return
        for total in totals:
            metrics.BACKLOG.set(total["items"], total["queue"])
            metrics.BACKLOG_AGE.set(total["age_s"], total["queue"])


def _pool(url: str, role: str, size: int, configure: Any, prepare: bool = True) -> AsyncConnectionPool[Connection]:
    return AsyncConnectionPool(
        url,
        connection_class=Connection,
        kwargs=_CONNECTION | {"prepare_threshold": 0 if prepare else None},
        name=role,
        configure=configure,
        min_size=1,
        max_size=size,
        max_waiting=this.max_calls,
        timeout=_POOL_WAIT_S,
        reconnect_timeout=2,  # later attempts back off for minutes; the next caller starts afresh instead
        open=False,
    )


def _prepares() -> bool:
    try:
        return PoolerSettings().database_prepare
    except ValueError:
        raise SetupError("CAIRN_DATABASE_PREPARE is not valid: it must be true or false.") from None


async def connect(url: str) -> Connection:
    try:
        return await Connection.connect(url, autocommit=True, row_factory=dict_row, connect_timeout=5)
    except psycopg.OperationalError as failure:
        raise NotYet(f"Cannot reach PostgreSQL: {str(failure).splitlines()[0]}.") from None
    except psycopg.ProgrammingError:  # its text would quote the password
        raise SetupError("CAIRN_DATABASE_URL is not a PostgreSQL connection URL.") from None


@asynccontextmanager
async def open_database(settings: DatabaseSettings, service: str) -> AsyncIterator[Database]:
    """For a service. Refuses a role that could get past row-level security."""
    url = settings.database_url.get_secret_value()
    async with await connect(url) as connection:
        try:
            await require_ready(connection, service)
        except psycopg.OperationalError:
            raise NotYet("PostgreSQL closed the connection.") from None
    async with _pool(url, service, settings.database_connections, None, _prepares()) as pool:
        db = Database(pool)
        # The memory service reports the workers' backlog, which matters most when they are not there to.
        reports = [db.report_pool, db.report_backlog] if service == "memory" else [db.report_pool]
        if service == "memory":
            this.has_room = db.has_room
        with metrics.before_each_scrape(*reports):
            yield db


@asynccontextmanager
async def open_as_owner(url: str) -> AsyncIterator[Database]:
    """For the operator's commands."""

    async def become_owner(connection: Connection) -> None:
        await connection.execute("SET ROLE cairn_owner")

    async with await connect(url) as connection:
        await require_operator(connection)
    async with _pool(url, "owner", 1, become_owner) as pool:
        yield Database(pool)
