"""What a claim costs among many tasks, and whether clients finish each task once while services are killed."""

import argparse
import asyncio
import os
import random
import secrets
import statistics
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
import psycopg

from cairn_core.data_folder import DataFolder
from cairn_core.proofs import token_proof
from cairn_core.text.analysis import ANALYZER_VERSION
from cairn_db.queries import load_queries
from cairn_server.local.postgres import owned_postgres
from evals.scratch import Scratch, scratch_cairn
from tools.mesh import Mesh, running_mesh

_FEW = 1000
_CLAIMS = 200
_CLIENTS = 32
_LEASE_S = 20
_ABANDONED = 0.01  # the share of claims whose holder vanishes
_IN_THE_PATH = ("gateway", "memory", "identity")

_SQL = load_queries(__file__, "tasks.sql")

Line = tuple[str, str, str]


def _filled(cairn: Scratch, count: int, is_mixed: bool) -> str:
    token = cairn.new_org("bench")
    with psycopg.connect(cairn.database_url, autocommit=True) as sql:
        with sql.transaction():
            sql.execute("SELECT cairn.enter(%s)", [token_proof(token)])
            sql.execute("SET LOCAL session_replication_role = replica")
            sql.execute(_SQL["fill"], {"count": count, "is_mixed": is_mixed, "analyzer": ANALYZER_VERSION})
        sql.execute("VACUUM ANALYZE")
        sql.execute("CHECKPOINT")
    return token


def _claim_costs(many: int) -> list[Line]:
    with scratch_cairn(embedder="none") as small, scratch_cairn(embedder="none") as large:
        few_token, many_token = _filled(small, _FEW, True), _filled(large, many, True)
        few_client, many_client = small.client(few_token), large.client(many_token)
        rounds = []
        for number in range(_CLAIMS):
            taken = []
            for client in (few_client, many_client):
                if not client.call("task_claim", scope="bench")["task"]:
                    raise RuntimeError("A claim found no task.")
                taken.append(client.last_call_s)
            few_client.call("memory_create", body=f"The pool of service {number} holds ten.", scope="bench")
            rounds.append([*taken, few_client.last_call_s])
    few_s, many_s, write_s = map(statistics.median, zip(*rounds, strict=True))
    return [
        (f"Median claim among {many:,} tasks", f"{many_s * 1000:.1f} ms", ""),
        (f"The same / among {_FEW:,}", f"{many_s / few_s:.2f}", "at most 2"),
        (f"The same / a write among {_FEW:,}", f"{many_s / write_s:.2f}", "at most 1"),
    ]


class _Drain:
    def __init__(self, mesh: Mesh, http: httpx2.AsyncClient, count: int) -> None:
        self.mesh, self.http, self.count = mesh, http, count
        self.finished: Counter[str] = Counter()  # as the clients were told
        self.kills = self.abandoned = 0
        self._progress = asyncio.Event()

    async def _call(self, path: str, **arguments: Any) -> Any:
        """Sends it until it is answered, through any gateway."""
        arguments["request_id"] = secrets.token_hex()
        async with asyncio.timeout(300):
            while True:
                gateway = random.choice(self.mesh.replicas["gateway"])
                with suppress(httpx2.TransportError):
                    reply = await self.http.post(f"http://{gateway.address}/api/v1/tasks/{path}", json=arguments)
                    if reply.status_code not in (429, 503):
                        return reply.json() if reply.status_code == 409 else reply.raise_for_status().json()
                await asyncio.sleep(0.2)

    async def work(self) -> None:
        while len(self.finished) < self.count:
            claimed = await self._call("claim", lease_s=_LEASE_S)
            if not claimed["task"]:
                await asyncio.sleep(2)
            elif random.random() < _ABANDONED:
                self.abandoned += 1
            elif "error" not in await self._call("report", claim=claimed["claim"]["id"], state="done"):
                self.finished[claimed["task"]["id"]] += 1
                self._progress.set()

    async def kill(self) -> None:
        """One replica after each twentieth of the work, and every replica of a service now and then."""
        for step in range(1, 20):
            while len(self.finished) < self.count * step // 20:
                self._progress.clear()
                await self._progress.wait()
            replicas = self.mesh.replicas[_IN_THE_PATH[step % len(_IN_THE_PATH)]]
            victims = replicas if step % 5 == 0 else [random.choice(replicas)]
            await asyncio.gather(*(victim.kill() for victim in victims))
            self.kills += len(victims)
            await asyncio.gather(*(victim.start() for victim in victims))


async def _drained(folder: DataFolder, database_url: str, count: int) -> list[Line]:
    settings = os.environ | {"CAIRN_RATE_LIMIT": "0", "CAIRN_EMBEDDER": "none", "CAIRN_DRAIN_S": "0"}
    async with running_mesh(folder, folder.path, database_url, settings, replicas=2) as mesh:
        scratch = Scratch(**mesh.urls, database_url=database_url, data=folder.path, pid=0)
        token, started = await asyncio.to_thread(_filled, scratch, count, False), time.monotonic()
        async with httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False
        ) as http:
            drain = _Drain(mesh, http, count)
            async with asyncio.timeout(600 + count / 5):  # a lost task would be waited for without end
                await asyncio.gather(drain.kill(), *(drain.work() for _ in range(_CLIENTS)))
        took_s = time.monotonic() - started
    with psycopg.connect(database_url) as sql:
        once = sum(times == drain.finished[task] == 1 for task, times in sql.execute(_SQL["times_done"]))
    faults = f"{drain.kills} kills and {drain.abandoned} abandoned claims, in {took_s:.0f} s"
    return [(f"Tasks that {_CLIENTS} clients finished exactly once, through {faults}", f"{once:,}", f"{count:,}")]


def run(many: int = 100_000, drained: int = 10_000) -> None:
    lines = _claim_costs(many) if many else []
    if drained:
        with tempfile.TemporaryDirectory(prefix="cairn-tasks-") as temporary:
            folder = DataFolder(Path(temporary))
            with owned_postgres(folder) as database_url:
                lines += asyncio.run(_drained(folder, database_url, drained))
    print("| Measure | Result | Target |\n|---|---|---|")
    for line in lines:
        print(f"| {' | '.join(line)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--many", type=int, default=100_000, help="tasks to claim among; 0 skips that")
    parser.add_argument("--drained", type=int, default=10_000, help="tasks to finish while services are killed")
    run(**vars(parser.parse_args()))
