"""A full disk is named, refuses writes, serves reads, and loses no write that was acknowledged."""

import asyncio
import os
import secrets
import subprocess
from contextlib import suppress
from functools import partial

import httpx2
import psycopg
import pytest

from cairn_core.data_folder import DataFolder
from cairn_server.local.disk import Disk
from cairn_server.local.postgres import borrowed_postgres, owned_postgres
from tests.support.clients import Agent, Refused, eventually
from tests.support.instance import cairn_up, run_cairn


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if (
        os.geteuid()
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", disk], check=False).returncode
    ):
        pytest.skip("needs the right to mount a small file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(ballast):
    with suppress(OSError), ballast.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(65536))


def begin_a_log_segment(url, first_write):
    """PostgreSQL stops if it needs a new one on a full disk. Where the migrations left the log must not decide when."""
    with psycopg.connect(url, autocommit=True) as sql:
        sql.execute("SELECT pg_switch_wal()")
        sql.execute(first_write)


async def check_through_a_full_disk(http, urls, admin, ballast, while_full):
    token = (await admin("token", "create", "local", "admin")).out.strip()
    agent, acknowledged, readyz = Agent(http, urls["mcp_url"], token), {}, urls["mcp_url"].replace("/mcp", "/readyz")

    async def write():
        body = f"note{len(acknowledged)} " + " ".join(secrets.token_hex(4) for _ in range(300))
        acknowledged[(await agent.write(body))["id"]] = body

    async def reads():
        with suppress(Refused):
            for key, body in acknowledged.items():
                assert (await agent.read({"id": key}))["body"] == body
                assert (await agent.found(body.split()[0]))[0] == key
            return True

    async def is_ready():
        return (await http.get(readyz)).is_success

    await write()
    assert await is_ready()
    fill(ballast)
    with pytest.raises(Refused) as failure:
        while True:
            await write()
    assert (failure.value.fields["error"], "disk" in failure.value.fields["message"]) == ("unavailable", True)
    await eventually(lambda: negated(is_ready()))
    assert "disk is full" in (await http.get(readyz)).text
    doctor = await run_cairn("doctor", cwd=ballast.parent.parent, url=urls["mcp_url"], token=token)
    assert doctor.status == 1 and "disk is full" in doctor.out, doctor
    assert "disk: full" in (await admin("status")).out
    assert await reads()
    await while_full()
    await eventually(reads)

    ballast.unlink()
    await eventually(is_ready)
    await write()
    assert await reads() and "disk: ok" in (await admin("status")).out


async def negated(answer):
    return not await answer


async def test_a_data_folders_disk(small_disk, tmp_path):
    data, ballast = tmp_path / "data", small_disk / "ballast"
    (small_disk / "data").mkdir()
    data.symlink_to(small_disk / "data")

    async def stop_postgres_for_want_of_a_log_segment():
        with borrowed_postgres(DataFolder(data)) as url, pytest.raises(psycopg.OperationalError):
            sql = psycopg.connect(url, autocommit=True)
            while True:
                fill(ballast)
                sql.execute("SELECT pg_logical_emit_message(true, 'test', repeat('x', 1000000))")

    async with (
        httpx2.AsyncClient(trust_env=False, timeout=60) as http,
        cairn_up(data, embedder="none", rate_limit=0) as (_, urls),
    ):
        with borrowed_postgres(DataFolder(data)) as url:
            begin_a_log_segment(url, "SELECT pg_logical_emit_message(true, 'test', 'x')")
        admin = partial(run_cairn, "admin", "--data", data)
        await check_through_a_full_disk(http, urls, admin, ballast, stop_postgres_for_want_of_a_log_segment)


def test_room_for_the_next_restart_is_taken_back_first(small_disk):
    (small_disk / "ballast").write_bytes(bytes(130 * 2**20))
    disk = Disk(DataFolder(small_disk))
    disk.tend_reserve()
    assert disk.is_full() and (small_disk / "reserve").stat().st_size > 16 * 2**20  # a segment of the log


async def test_the_disk_of_a_server_of_ones_own(small_disk, tmp_path):
    """Cairn cannot see this disk, and learns of it from PostgreSQL."""
    with owned_postgres(DataFolder(small_disk / "server")) as url:
        # Vacuuming a catalog deletes a cache file, which the next connection could not write again.
        with psycopg.connect(url, autocommit=True) as sql:
            sql.execute("ALTER SYSTEM SET autovacuum = off")
            sql.execute("SELECT pg_reload_conf()")
        async with (
            httpx2.AsyncClient(trust_env=False, timeout=60) as http,
            cairn_up(tmp_path / "data", embedder="none", rate_limit=0, database_url=url) as (_, urls),
        ):
            begin_a_log_segment(url, "CHECKPOINT")  # which deletes the old segments now, so none makes room later
            admin = partial(run_cairn, "admin", database_url=url)
            await check_through_a_full_disk(http, urls, admin, small_disk / "ballast", partial(asyncio.sleep, 0))
