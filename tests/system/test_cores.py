"""`cairn serve` as several processes, which must look like one replica."""

import asyncio
import os
import signal
import sys
from collections import Counter
from pathlib import Path

import httpx2
import pytest

from cairn_server import cores
from tests.support.clients import Agent, eventually
from tests.support.instance import run_cairn
from tests.support.replicas import Replica, started
from tests.support.workplace import write_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a service is one process")

GIB = 2**30
BURST = 60


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "max 100000", "memory.max": "max"}, (16, None)),
        ({"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000", "a/b/memory.max": "4096"}, (3, 4096)),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, (1, None)),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1", "memory/memory.limit_in_bytes": "9"}, (16, 9)),
    ],
    ids=["no limit", "a parent's limit", "version 1", "version 1's memory"],
)
def test_a_containers_limits_count(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16))
    whole = cores.given_bytes(tmp_path)
    write_files(tmp_path, {"proc/self/cgroup": "4:memory:/a\n3:cpu,cpuacct:/a\n0::/a/b\n"})
    write_files(tmp_path / "sys/fs/cgroup", files)
    assert (cores.given_cores(tmp_path), cores.given_bytes(tmp_path)) == (expected[0], expected[1] or whole)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (("gateway", 8, 2 * GIB, None), (8, "")),
        (("gateway", 8, GIB // 2, None), (2, "2,048 MiB of memory")),
        (("search", 8, 8 * GIB, 6), (3, "CAIRN_DATABASE_CONNECTIONS=16")),
        (("memory", 1, GIB // 4, 1), (1, "")),
        (("mirror", 8, 8 * GIB, 6), (1, "")),
    ],
)
def test_a_core_gets_a_process_where_memory_and_connections_allow(given, expected):
    assert cores.plan(*given) == expected


def siblings_of(replica):
    pid = replica.process.pid
    return [
        int(child) for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]


async def has_ended(pid):
    async def is_gone():
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
        except OSError:
            return True

    return await eventually(is_gone)


async def test_two_processes_share_an_address_limits_and_metrics_and_end_together(cairn, team, tmp_path):
    """One test, because each start takes seconds."""
    logins = await cairn.logins()
    identity, memory = (Replica(name, tmp_path, database_url=logins[name], cores=2) for name in ("identity", "memory"))
    peers = {"identity_address": identity.address, "memory_address": memory.address, "count_use": False}
    gateway = Replica("gateway", tmp_path, cores=2, rate_limit=0.001, rate_burst=BURST, **peers)
    fresh = httpx2.Limits(max_keepalive_connections=0)
    async with (
        started(identity, memory, gateway),
        httpx2.AsyncClient(trust_env=False, limits=fresh, timeout=60) as http,
    ):
        for replica in (identity, memory, gateway):
            await replica.says("is listening on .*, as 2 processes")
        writer, reader = (
            Agent(http, f"http://{gateway.address}/mcp", each.token) for each in (team.writer, team.reader)
        )
        (second,), outcomes = siblings_of(gateway), Counter()
        for frozen in (gateway.process.pid, second):  # so that the other one takes the calls
            os.kill(frozen, signal.SIGSTOP)
            try:
                for _ in range(BURST // 2 + 2):
                    outcomes[(await writer.post("tools/call", {"name": "memory_list"})).status_code] += 1
                if frozen == second:
                    probes = await asyncio.gather(gateway.private("/healthz"), gateway.private("/metrics"))
                    assert [probe.status_code for probe in probes] == [503, 503]
            finally:
                os.kill(frozen, signal.SIGCONT)
        assert outcomes == {200: BURST, 429: 4}
        assert await gateway.metric("cairn_http_requests_total", status="200") == BURST
        assert await gateway.metric("cairn_http_request_seconds_count", route="/mcp") == BURST + 4
        assert await memory.metric("cairn_rpc_served_total", method="ListMemories", code="ok") == BURST
        assert (await memory.metric("cairn_db_pool", state="max"), await memory.metric("cairn_ready")) == (6, 1)

        taken = await run_cairn("serve", "memory", **memory.settings | {"metrics_listen": ""})
        assert (taken.status, "is in use" in taken.err) == (1, True)

        async with cairn.db.transaction(None) as tx:  # holds a write in flight, in whichever process
            await tx.rows(
                "SELECT lock_any_scopes(ARRAY(SELECT id FROM scopes WHERE owner_id IS NOT NULL AND org_id = (SELECT id FROM scopes WHERE path = %(org)s)))",
                org=team.org.name,
            )
            write = asyncio.create_task(reader.write("Sent before the stop."))

            async def is_waiting():
                return await tx.rows("SELECT FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))")

            await eventually(is_waiting)
            gateway.process.terminate()
        assert (await write)["revision"] == 1
        assert (await gateway.process.wait(), await has_ended(second)) == (0, True)

        os.kill(*siblings_of(memory), signal.SIGKILL)
        (orphan,) = siblings_of(identity)
        identity.process.kill()
        assert (await memory.process.wait(), await has_ended(orphan)) == (1, True)
        assert "ended with status -9" in memory.log
    assert "Traceback" not in gateway.log + memory.log + identity.log
