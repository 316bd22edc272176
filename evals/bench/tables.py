"""Tables of a million rows: imports, queries beside a plain PostgreSQL table, and what a heavy query costs others.

CAIRN_BENCH_ROWS names another size.
"""

import asyncio
import os
import random
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import psycopg

from cairn_client.tables import upload
from cairn_client.transport import Server
from cairn_core.data_folder import DataFolder
from cairn_core.errors import CairnError
from cairn_core.proofs import token_proof
from cairn_db.database import open_database
from cairn_db.operator.logins import provision_logins
from cairn_memory.tables.policy.query import Condition, Order, Query, checked_query
from cairn_memory.tables.policy.span import span_of
from cairn_memory.tables.store import row_store
from cairn_memory.tables.store.statement import Statement, stored_rows
from cairn_runtime.settings import DatabaseSettings
from evals import filler
from evals.metrics import p50_p95_ms
from evals.scratch import Scratch, scratch_cairn

_ROWS = int(os.environ.get("CAIRN_BENCH_ROWS", "1000000"))
_SCOPES = [f"acme/team{number}" for number in range(10)]
_TYPES = {"name": "string", "tier": "string", "owner": "string", "cost": "number", "pods": "integer", "due": "date"}
_SPEC = {"fields": [{"name": name, "type": kind} for name, kind in _TYPES.items()], "primary_key": ["name"]}
_PHASE_S = 8

_PLAIN = """
CREATE TABLE public.plain AS
SELECT scope_id, memory_id, place, updated_at, scope, author, updated_by, cells ->> 'name' AS name,
       cells ->> 'tier' AS tier, cells ->> 'owner' AS owner, (cells -> 'cost')::numeric AS cost,
       (cells -> 'pods')::bigint AS pods, (cells ->> 'due')::date AS due
FROM cairn.table_rows WHERE memory_id IN (SELECT id FROM cairn.memories WHERE title = 'spread');
ALTER TABLE public.plain ADD PRIMARY KEY (memory_id, name);
CREATE INDEX ON public.plain (memory_id, place);
SET max_parallel_workers_per_gather = 0; SET jit = off; SET work_mem = '32MB'
"""
_GOLD = "FROM public.plain WHERE tier = 'gold' AND cost > 500"
_COMPARED = {
    "A filtered, sorted page with its total": (
        Query([Condition("tier", "eq", "gold"), Condition("cost", "gt", 500)], [Order("cost", True, False)]),
        f"SELECT (SELECT count(*) {_GOLD}), * {_GOLD} ORDER BY cost DESC NULLS LAST, scope, place LIMIT 20",
    ),
    "A grouped sum": (
        Query(metric="sum", of="cost", group_by=["owner"], limit=200),
        "SELECT owner, sum(cost), count(*) FROM public.plain GROUP BY owner ORDER BY owner LIMIT 200",
    ),
}
_HEAVIEST = {
    "table": "spread",
    "search": " ".join(f"team{number}" for number in range(20)),
    "metric": "median",
    "of": "cost",
    "group_by": [*_TYPES, "_scope", "_author", "_updated_by", "_updated_at"],
}


def _rows(count: int, seed: str) -> Iterator[dict[str, Any]]:
    chance = random.Random(seed)
    for number in range(count):
        yield {
            "name": f"service-{number * 7919 % count}",  # out of order, as a file's keys often are
            "tier": chance.choice(["gold", "silver", "bronze"]),
            "owner": f"team{chance.randrange(100)}",
            "cost": chance.randrange(100_000) / 100,
            "pods": chance.randrange(50),
            "due": f"2027-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}",
        }


@contextmanager
def _repeating(work: Callable[[], object], pause_s: float, threads: int = 1) -> Iterator[None]:
    def repeat() -> None:
        while not stopped.wait(pause_s):
            work()

    stopped, running = threading.Event(), [threading.Thread(target=repeat) for _ in range(threads)]
    for thread in running:
        thread.start()
    try:
        yield
    finally:
        stopped.set()
        for thread in running:
            thread.join()


def _private_mb(pid: int) -> float:
    with suppress(OSError):
        if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0


def _imported(cairn: Scratch, server: Server, table: str, scope: str, count: int) -> list[float]:
    """Its seconds, and the peak memory of this process, the server and PostgreSQL's largest process."""

    def sample() -> None:
        backends = [pid for (pid,) in sql.execute("SELECT pid FROM pg_stat_activity WHERE usename <> current_user")]
        now = [_private_mb(os.getpid()), _private_mb(cairn.pid), max(map(_private_mb, backends), default=0)]
        peaks[:] = map(max, peaks, now)

    peaks = [0.0] * 3
    with psycopg.connect(cairn.database_url, autocommit=True) as sql, _repeating(sample, 0.2):
        started = time.perf_counter()
        upload(server, table, scope, _rows(count, scope), spec=_SPEC)
        return [time.perf_counter() - started, *peaks]


def _report(name: str, figure: float, base: float, unit: str, target: str) -> None:
    print(f"| {name} | {figure:,.2f} to {base:,.2f} {unit} | {figure / base:.2f} | {target} |", flush=True)


async def _time_sql(cairn: Scratch, token: str, plain: psycopg.Connection[Any]) -> None:
    """Each pair takes turns, so that the machine's drift falls on both."""

    async def own_ms(table: str, query: Query) -> float:
        async with db.transaction(token_proof(token)) as tx:
            source = stored_rows(span_of(await row_store.tables_named(tx, table)))
            statement = Statement(source, checked_query(query, source.types), list(source.types))
            started = time.perf_counter()
            assert (await row_store.run_query(tx, statement))["total"]
            return (time.perf_counter() - started) * 1000

    def plain_ms(sql: str) -> float:
        started = time.perf_counter()
        plain.execute(sql.encode(), prepare=False).fetchall()
        return (time.perf_counter() - started) * 1000

    login = (await provision_logins(cairn.database_url, DataFolder.at(cairn.data).key()))["memory"]
    async with open_database(DatabaseSettings.model_validate({"database_url": login}), "memory") as db:
        for name, (query, sql) in _COMPARED.items():
            own, base = map(
                median, zip(*[(await own_ms("spread", query), plain_ms(sql)) for _ in range(5)], strict=True)
            )
            _report(f"{name}, to a plain table", own, base, "ms", "at most 3")
        searched = "over the limit"
        with suppress(CairnError):
            searched = f"{await own_ms('spread', Query(search='gold')):,.0f} ms"
        print(f"| A search for a word that a third of them have | {searched} | | under 5 s |", flush=True)
        lookups = [Query([Condition("name", "eq", f"service-{number}")]) for number in range(100)]
        pairs = [(await own_ms("spread", query), await own_ms("small", query)) for query in lookups]
        own, base = map(median, zip(*pairs, strict=True))
        _report("A lookup by key, to one among 1,000 rows", own, base, "ms", "at most 1.5")


def _time_searches(cairn: Scratch, heavy: Server) -> None:
    def searches() -> list[float]:
        seconds, deadline = [], time.monotonic() + _PHASE_S
        while time.monotonic() < deadline:
            client.call("memory_search", query=f"{random.choice(questions)} {random.randrange(10**6)}")
            seconds.append(client.last_call_s)
            time.sleep(0.05)
        return seconds

    def query() -> None:
        with suppress(CairnError):  # it may reach its time limit
            heavy.call_once("table_query", **_HEAVIEST)

    filler.fill(cairn, token := cairn.new_org("other"), "other", 200)
    cairn.wait_until_idle()
    client, questions = cairn.client(token), filler.questions(100)
    client.call("memory_search", query=questions[0])
    calm = searches()
    with _repeating(query, 0, threads=2):
        beside = searches()
    name = "Another's search p95 beside the heaviest query, to calm"
    _report(name, p50_p95_ms(beside)[1], p50_p95_ms(calm)[1], "ms", "at most 2")


def run() -> None:
    with scratch_cairn(comparer="none") as cairn, psycopg.connect(cairn.database_url, autocommit=True) as sql:
        server = Server(cairn.mcp_url, token := cairn.new_org("acme", _SCOPES))
        for scope in _SCOPES:
            upload(server, "small", scope, _rows(100, scope), spec=_SPEC)
        print(f"| {_ROWS:,} rows in ten scopes | Figures | Ratio | Target |\n|---|---|---|---|")
        tenths = [_imported(cairn, server, "spread", scope, _ROWS // 10) for scope in _SCOPES]
        sql.execute(_PLAIN)
        sql.execute("VACUUM ANALYZE public.plain, cairn.table_rows")
        asyncio.run(_time_sql(cairn, token, sql))
        whole = _imported(cairn, server, "whole", "acme", _ROWS)
        _report(
            "An import of them into one table, to a tenth",
            whole[0],
            median(each[0] for each in tenths),
            "s",
            "at most 12",
        )
        for place, process in enumerate(("the client", "the server", "PostgreSQL's largest process"), 1):
            _report(f"Its peak memory in {process}", whole[place], max(each[place] for each in tenths), "MB", "flat")
        _time_searches(cairn, server)
