"""What the mesh adds to a search, how soon a write has its vector, and how fast the mirror commits."""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

import psycopg
from dulwich.repo import Repo
from pydantic import SecretStr

from cairn_core.data_folder import DataFolder
from cairn_db.database import Database, open_as_owner, open_database
from cairn_db.operator import mirrors
from cairn_db.operator.logins import provision_logins
from cairn_mirror import actions
from cairn_mirror.settings import Settings
from cairn_server.local.postgres import owned_postgres
from evals import filler
from evals.mcp_client import McpClient
from evals.scratch import Scratch, scratch_cairn
from tools.mesh import running_mesh

_NOTES = 1000
_SEARCHES = 200
_WRITES = 60
_FILES = {"bench/small": _NOTES, "bench/large": 10_000}
_BURSTS = {1: 20, 200: 5}  # events a push, and how many such pushes

_HAS_VECTOR = "SELECT FROM cairn.vectors JOIN cairn.memories ON key = memory_key WHERE id = %s"
_ADD_EVENTS = """
SELECT settle(id, %(type)s, 1)
FROM (SELECT id FROM memories WHERE scope = %(scope)s ORDER BY random() LIMIT %(count)s) m
"""

Line = tuple[str, str, str]


def _filled(cairn: Scratch) -> tuple[str, McpClient]:
    token = cairn.new_org("bench", list(_FILES))
    client, deadline = cairn.client(token), time.monotonic() + 300
    client.call("memory_create", body="The first note.", scope="bench")
    while client.call("memory_search", query="first note").get("degraded") and time.monotonic() < deadline:
        time.sleep(0.2)
    filler.fill(cairn, token, "bench/small", _NOTES)
    return token, client


def _search_ratio(through_mesh: McpClient, through_one: McpClient) -> float:
    times: dict[McpClient, list[float]] = {through_mesh: [], through_one: []}
    for query in filler.questions(_SEARCHES):
        for client, taken in times.items():
            if degraded := client.call("memory_search", query=query).get("degraded"):
                raise RuntimeError(f"A search ran degraded: {degraded}")
            taken.append(client.last_call_s)
    return statistics.median(times[through_mesh]) / statistics.median(times[through_one])


def _vector_delay_p95_s(mesh: Scratch, client: McpClient) -> float:
    delays = []
    with psycopg.connect(mesh.database_url, autocommit=True) as sql:
        for _, note in zip(range(_WRITES), filler.notes("writes"), strict=False):
            started = time.perf_counter()
            memory = client.call("memory_create", body=note.body, scope="bench")["memory"]
            while not sql.execute(_HAS_VECTOR, [memory["id"]]).rowcount:
                time.sleep(0.01)
            delays.append(time.perf_counter() - started)
    return statistics.quantiles(delays, n=20)[-1]


def _measure_calls(mesh: Scratch) -> list[Line]:
    token, client = _filled(mesh)
    with scratch_cairn() as one_process:
        ratio = _search_ratio(client, _filled(one_process)[1])
    delay_s = _vector_delay_p95_s(mesh, client)
    filler.fill(mesh, token, "bench/large", _FILES["bench/large"])
    return [
        (f"Median search of {_NOTES:,} notes, mesh / `cairn up`", f"{ratio:.2f}", "at most 1.3"),
        ("From a write to its vector through the mesh, p95", f"{delay_s:.2f} s", "at most 1 s"),
    ]


async def _measure_mirror(folder: DataFolder, owner: Database, database_url: str) -> list[Line]:
    """Calls the service's own step under its own role, so that no wait for a notice is counted."""
    settings = Settings(database_url=SecretStr((await provision_logins(database_url, folder.key()))["mirror"]))
    async with open_database(settings, "mirror") as db:

        async def seconds_per_event(scope: str, count: int, event_type: str) -> float:
            await owner.session(None).rows(_ADD_EVENTS, scope=scope, count=count, type=event_type)
            mirror_id = await owner.session(None).value("SELECT id FROM mirrors WHERE scope = %(scope)s", scope=scope)
            started = time.perf_counter()
            while (step := await actions.advance(db, settings, mirror_id)) is actions.Step.MOVED:
                pass
            if step is not actions.Step.IDLE:
                raise RuntimeError(f"The mirror was held up: {await mirrors.list_mirrors(owner)}")
            return (time.perf_counter() - started) / count

        lines = []
        for scope, files in _FILES.items():
            Repo.init_bare(remote := str(folder.path / f"{files}.git"), mkdir=True).close()
            await mirrors.add_mirror(owner, scope, remote)
            rate = 1 / await seconds_per_event(scope, files, "created")
            lines.append((f"Mirror: events a second, backfilling {files:,}", f"{rate:,.0f}", "at least 100"))
        for count, pushes in _BURSTS.items():
            costs = [[await seconds_per_event(scope, count, "revised") for scope in _FILES] for _ in range(pushes)]
            small, large = map(statistics.median, zip(*costs, strict=True))
            lines.append(
                (f"Mirror: cost with 10,000 files / 1,000, {count} a push", f"{large / small:.2f}", "at most 2")
            )
        return lines


async def _measure(folder: DataFolder, database_url: str) -> list[Line]:
    async with running_mesh(folder, folder.path, database_url, os.environ | {"CAIRN_RATE_LIMIT": "0"}) as mesh:
        scratch = Scratch(**mesh.urls, database_url=database_url, data=folder.path, pid=0)
        lines = await asyncio.to_thread(_measure_calls, scratch)
    async with open_as_owner(database_url) as owner:
        return lines + await _measure_mirror(folder, owner, database_url)


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="cairn-mesh-") as temporary:
        folder = DataFolder(Path(temporary))
        with owned_postgres(folder) as database_url:
            lines = asyncio.run(_measure(folder, database_url))
    print("| Measure | Result | Target |\n|---|---|---|")
    for line in lines:
        print(f"| {' | '.join(line)} |")
