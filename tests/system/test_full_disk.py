"""A full disk refuses writes, and loses none that were acknowledged."""

import itertools
import os
import secrets
import subprocess

import httpx2
import pytest

from tests.support.clients import Agent, Refused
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


async def test_a_full_disk_loses_no_acknowledged_write(small_disk, tmp_path):
    data, ballast, acknowledged = tmp_path / "data", small_disk / "ballast", {}
    (small_disk / "data").mkdir()
    data.symlink_to(small_disk / "data")
    async with httpx2.AsyncClient(trust_env=False, timeout=60) as http:
        async with cairn_up(data, embedder="none", rate_limit=0) as (_, urls):
            token = (await run_cairn("admin", "--data", data, "token", "create", "local", "admin")).out.strip()
            agent, room = Agent(http, urls["mcp_url"], token), os.statvfs(small_disk)
            ballast.write_bytes(bytes(room.f_bavail * room.f_frsize - 1_000_000))
            with pytest.raises((Refused, httpx2.HTTPError)) as failure:
                for number in itertools.count():
                    body = f"note{number} " + " ".join(secrets.token_hex(4) for _ in range(300))
                    acknowledged[(await agent.write(body))["id"]] = body
            if failure.type is Refused:  # or else Cairn has stopped along with PostgreSQL
                assert failure.value.fields["error"] == "unavailable"
            ballast.unlink()

        async with cairn_up(data, embedder="none", rate_limit=0) as (_, urls):
            agent = Agent(http, urls["mcp_url"], token)
            assert acknowledged
            for key, body in acknowledged.items():
                assert (await agent.read({"id": key}))["body"] == body
                assert (await agent.found(body.split()[0]))[0] == key
            assert (await agent.create(body="There is room again."))["created"]
