"""What one organization's flood or deletion costs the others, and what a teammate costs an import."""

import asyncio
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from pathlib import Path
from statistics import median

import aiohttp

from cairn_db.database import open_as_owner
from cairn_identity.actions import scopes
from evals import filler
from evals.bench.importing import decision_records
from evals.load import Traffic
from evals.metrics import p50_p95_ms
from evals.scratch import Scratch, scratch_cairn

_DELETED = int(os.environ.get("CAIRN_BENCH_DELETED", "100000"))
_NEIGHBOURS = 5
_NOTES_PER_ORG = 200
_MEAN_PAUSE_S = 0.4  # so about 12 searches a second in all
_FLOODERS = 50
_PHASE_S = 12
_LONGEST_ERASURE_S = 45
_RECORDS = 200
_IMPORT_PAIRS = 3
_TEAMMATES_PAUSE_S = 0.25


def _filled_org(cairn: Scratch, org: str, *paths: str) -> str:
    filler.fill(cairn, token := cairn.new_org(org, paths), org, _NOTES_PER_ORG)
    return token


def _queries(seed: object) -> Iterator[str]:
    """All different, so that no cache answers them."""
    chance, questions = random.Random(str(seed)), filler.questions(200)
    while True:
        yield f"{chance.choice(questions)} {chance.randrange(1_000_000)}"


@contextmanager
def _teammate_searching(cairn: Scratch, token: str) -> Iterator[None]:
    client, queries, stopped = cairn.client(token), _queries(time.time()), threading.Event()

    def search() -> None:
        while not stopped.wait(_TEAMMATES_PAUSE_S):
            client.call("memory_search", query=next(queries))

    client.call("memory_search", query=next(queries))
    (thread := threading.Thread(target=search)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
        client.close()


def _imports_s(cairn: Scratch) -> tuple[float, float]:
    """The median beside a teammate, and alone. They alternate, in case the machine drifts."""
    paths = [f"importing/run{number}" for number in range(2 * _IMPORT_PAIRS)]
    environment = os.environ | {"CAIRN_URL": cairn.mcp_url, "CAIRN_TOKEN": _filled_org(cairn, "importing", *paths)}
    (teammate,), seconds = cairn.new_readers("importing", 1), []
    with tempfile.TemporaryDirectory() as temporary:
        (folder := Path(temporary, "adr")).mkdir()
        for number, record in enumerate(decision_records(_RECORDS, seed=0), 1):
            (folder / f"{number:04}-record.md").write_text(record)
        for number, path in enumerate(paths):
            command = [sys.executable, "-m", "cairn_cli", "import", "adr", "--scope", path]
            with nullcontext() if number % 2 else _teammate_searching(cairn, teammate):
                started = time.perf_counter()
                subprocess.run(command, env=environment, cwd=temporary, check=True, capture_output=True)
                seconds.append(time.perf_counter() - started)
            cairn.wait_until_embedded()
    return median(seconds[::2]), median(seconds[1::2])


@asynccontextmanager
async def _searching(url: str, tokens: list[str], mean_pause_s: float) -> AsyncIterator[tuple[Traffic, list[float]]]:
    """With no pause it is a flood, which ignores Retry-After."""

    async def search(token: str) -> None:
        chance, queries = random.Random(), _queries((token, time.time()))
        while not is_over:
            await asyncio.sleep(mean_pause_s and chance.expovariate(1 / mean_pause_s))
            started = time.perf_counter()
            await traffic.call(token, "memory_search", query=next(queries))
            if not is_over:
                seconds.append(time.perf_counter() - started)

    is_over, seconds = False, list[float]()
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http, asyncio.TaskGroup() as group:
        traffic = Traffic(url, http)
        for token in tokens:
            group.create_task(search(token))
        try:
            yield traffic, seconds
        finally:
            is_over = True


async def _during(work: Awaitable[None], cairn: Scratch, neighbours: list[str]) -> list[float]:
    async with _searching(cairn.mcp_url, neighbours, _MEAN_PAUSE_S) as (traffic, seconds):
        await work
    if traffic.outcomes.keys() != {"200"}:
        sys.exit(f"The other organizations were not all served: {dict(traffic.outcomes)}.")
    return seconds


async def _flood(cairn: Scratch, flooders: list[str], remarks: list[str]) -> None:
    async with _searching(cairn.mcp_url, flooders, 0) as (traffic, _):
        await asyncio.sleep(_PHASE_S)
        rates = ", ".join(f"{count / _PHASE_S:.0f} with {outcome}" for outcome, count in traffic.outcomes.items())
    remarks.append(f"The flood's calls a second: {rates}.")


async def _delete(cairn: Scratch, remarks: list[str]) -> None:
    async with open_as_owner(cairn.database_url) as db:
        started = time.perf_counter()
        await scopes.delete_scope(db, None, "leaving/archive")
        hidden_s, left = time.perf_counter() - started, _DELETED
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_ERASURE_S):
                while left := await db.session(None).value("SELECT coalesce(sum(memories_left), 0) FROM erasures"):  # noqa: ASYNC110
                    await asyncio.sleep(0.5)
    erased = f"{_DELETED - left:,} of them were erased in the {time.perf_counter() - started:.0f} s that were measured"
    remarks.append(f"The {_DELETED:,} memories were hidden after {hidden_s * 1000:.0f} ms, and {erased}.")


async def _phases(cairn: Scratch, neighbours: list[str], flooders: list[str], remarks: list[str]) -> list[list[float]]:
    """Calm, before and after the flood; the flood; the deletion."""
    await _during(asyncio.sleep(2), cairn, neighbours)
    calm = await _during(asyncio.sleep(_PHASE_S), cairn, neighbours)
    flooded = await _during(_flood(cairn, flooders, remarks), cairn, neighbours)
    calm += await _during(asyncio.sleep(_PHASE_S), cairn, neighbours)
    return [calm, flooded, await _during(_delete(cairn, remarks), cairn, neighbours)]


def run() -> None:
    remarks: list[str] = []
    with scratch_cairn(rate_limit="50", comparer="none") as cairn:
        beside_s, alone_s = _imports_s(cairn)
        neighbours = [_filled_org(cairn, f"neighbour{number}") for number in range(_NEIGHBOURS)]
        _filled_org(cairn, "flooding")
        flooders = cairn.new_readers("flooding", _FLOODERS)
        filler.fill(cairn, cairn.new_org("leaving", ["leaving/archive"]), "leaving/archive", _DELETED)
        cairn.wait_until_idle()
        calm, flooded, deleting = asyncio.run(_phases(cairn, neighbours, flooders, remarks))
    calm_ms = p50_p95_ms(calm)[1]
    print("| Measure | Figures | Ratio | Target |\n|---|---|---|---|")
    for name, seconds in (
        (f"{_FLOODERS} principals of one flood", flooded),
        (f"{_DELETED:,} memories are deleted", deleting),
    ):
        p95_ms = p50_p95_ms(seconds)[1]
        figures = f"{p95_ms:.1f} to {calm_ms:.1f} ms, of {len(seconds)} and {len(calm)} searches"
        print(f"| Other organizations' p95 while {name}, to calm | {figures} | {p95_ms / calm_ms:.2f} | at most 2 |")
    name = f"An import of {_RECORDS} records beside a teammate who searches every {_TEAMMATES_PAUSE_S} s, to alone"
    print(f"| {name} | {beside_s:.2f} to {alone_s:.2f} s | {beside_s / alone_s:.2f} | about 1 |\n")
    print(" ".join(remarks))
