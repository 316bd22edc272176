"""`cairn up` and `cairn admin` on a data folder, with its private PostgreSQL."""

import asyncio
import json
import os
import pwd
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import psycopg
import pytest

from cairn_core.data_folder import DataFolder, try_lock
from cairn_server.local.postgres import borrowed_postgres, owned_postgres
from tests.support.clients import Agent, Person, eventually
from tests.support.instance import cairn_up, run_cairn, stop


def postgres_is_stopped(data):
    with DataFolder(data).open_lock("postgres") as lock:
        return try_lock(lock)


def says_one_thing(ran, words, status=1):
    assert (ran.status, ran.out, len(ran.err.strip().splitlines())) == (status, "", 1), ran
    assert words in ran.err


async def test_a_folder_through_its_life(tmp_path):
    """One test, because each start takes seconds."""
    data = tmp_path / "dätä folder"

    async def admin(*arguments):
        ran = await run_cairn("admin", "--data", data, *arguments)
        assert ran.status == 0, ran.err
        return ran.out

    async with httpx2.AsyncClient(trust_env=False) as http:
        async with cairn_up(data, embedder="none") as (process, urls):
            assert list(urls) == ["mcp_url", "portal_url", "login_url"]
            says_one_thing(await run_cairn("up", "--data", data, "--port", 0), "already running")
            await admin("scope", "create", "Local/Web/API/", "--description", "The API.")
            await admin("user", "create", "local", "dev", "--email", "dev@example.com")
            await admin("grant", "local/web", "dev", "writer", "--cascade")
            (token,) = (await admin("token", "create", "local", "dev", "--expires", "1d")).splitlines()
            assert token not in await admin("token", "list")
            assert (await admin("login-link", "local", "dev")).startswith(f"{urls['portal_url']}/sign-in/")
            agent = Agent(http, urls["mcp_url"], token)
            memory = await agent.write("Survives everything.", "local/web/api")
            person = await Person(urls["portal_url"]).sign_in(urls["login_url"])
            await person.approve(await agent.ask_review(memory))
            await person.http.aclose()
            process.kill()

        assert not postgres_is_stopped(data)
        async with cairn_up(data, embedder="none") as (process, urls):  # it adopts the survivor
            before_the_cut = await Agent(http, urls["mcp_url"], token).write("Survives a power cut.")
            pid_file = data / "postgres" / "postmaster.pid"
            lines = pid_file.read_text().splitlines()
            process.kill()
            with suppress(ProcessLookupError):
                os.kill(int(lines[0]), signal.SIGKILL)
        await eventually(lambda: asyncio.to_thread(postgres_is_stopped, data))

        bystander = await asyncio.create_subprocess_exec("sleep", "300")  # U1: it now has the old pid
        pid_file.write_text("\n".join([str(bystander.pid), *lines[1:]]))
        async with cairn_up(data, embedder="none") as (process, urls):
            agent = Agent(http, urls["mcp_url"], token)
            assert set(await agent.found("survives")) == {memory["id"], before_the_cut["id"]}
            assert (await agent.read(memory))["approved_by"] == "admin"
            moved = data.rename(tmp_path / "moved")  # it stops cleanly even so
            assert await asyncio.wait_for(stop(process), 120) == 0
        assert "was moved" in (tmp_path / "up.log").read_text() and not data.exists()
        assert postgres_is_stopped(moved) and not (moved / "postgres" / "postmaster.pid").exists()
        moved.rename(data)

        async with cairn_up(data, embedder="none") as (process, _):
            os.kill(int(pid_file.read_text().split()[0]), signal.SIGQUIT)
            assert await asyncio.wait_for(process.wait(), 60) == 1
            assert "PostgreSQL stopped" in (tmp_path / "up.log").read_text()
        assert bystander.returncode is None
        await stop(bystander)

    assert postgres_is_stopped(data)
    assert json.loads(await admin("status", "--json"))["memories"] == 2
    assert postgres_is_stopped(data)
    assert "Traceback" not in (tmp_path / "up.log").read_text()

    with borrowed_postgres(DataFolder(data)) as url, psycopg.connect(url) as sql:  # U2
        sql.execute("INSERT INTO cairn.migrations VALUES ('9999_future', '')")
    says_one_thing(await run_cairn("up", "--data", data, "--port", 0, "--portal-port", 0), "newer Cairn")
    assert postgres_is_stopped(data)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs the database as another user")
def test_under_root_the_database_has_a_user_id_of_its_own(tmp_path):
    folder, nobody = DataFolder(tmp_path), pwd.getpwnam("nobody")

    def user_id():
        with owned_postgres(folder) as url, psycopg.connect(url) as sql:
            places = [Path(sql.info.host), Path(f"/proc/{sql.info.backend_pid}"), *folder.postgres.glob("*")]
            (owner,) = {(place.stat().st_uid, place.stat().st_gid) for place in places}
            as_nobody = {"user": nobody.pw_uid, "group": nobody.pw_gid, "capture_output": True}
            assert subprocess.run(["ls", sql.info.host], check=False, **as_nobody).returncode
        assert owner[0] not in {account.pw_uid for account in pwd.getpwall()}
        return owner[0]

    assert user_id() == user_id()
    subprocess.run(["chown", "-R", f"{nobody.pw_uid}:{nobody.pw_gid}", folder.postgres], check=True)  # as of release 2
    assert user_id() != nobody.pw_uid


async def test_each_fault_at_the_start_gets_one_sentence(tmp_path, migrated_database):
    up = ("up", "--data", tmp_path / "data", "--portal-port", 0, "--port")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        says_one_thing(await run_cairn(*up, port), f"Port {port} is in use")
    says_one_thing(await run_cairn(*up, 0, database_url=f"postgresql://127.0.0.1:{port}/x"), "Cannot reach PostgreSQL")
    says_one_thing(
        await run_cairn(*up, 0, embedder="magic", database_url=migrated_database()), "CAIRN_EMBEDDER is not valid"
    )
    says_one_thing(await run_cairn("admin", "--data", tmp_path / "typo", "status"), "There is no Cairn in")


async def test_a_failed_download_is_explained(tmp_path, monkeypatch):
    with socket.socket() as nobody_listens:
        nobody_listens.bind(("127.0.0.1", 0))
        for name in ("HTTPS_PROXY", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{nobody_listens.getsockname()[1]}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        ran = await run_cairn(
            "up", "--data", tmp_path / "data", "--port", 0, "--portal-port", 0, cache_dir=tmp_path / "cache"
        )
    assert (ran.status, "Traceback" in ran.err) == (1, False)
    assert "Could not download PostgreSQL" in ran.err.splitlines()[-1]


async def test_admin_mistakes_are_named(cairn, team):
    org = team.org.name
    says_one_thing(await cairn.admin("grant", f"{org}/wbe", "wren", "writer"), "There is no scope")
    says_one_thing(await cairn.admin("grant", team.scope, "nemo", "writer"), "no user or agent named nemo")
    says_one_thing(await cairn.admin("grant", team.scope, "wren", "boss"), "reader, writer, maintainer", 2)
    says_one_thing(await cairn.admin("scope", "create", f"{org}/personal"), "is not `personal`", 2)
    says_one_thing(await cairn.admin("token", "create", org, "wren", "--expires", "soon"), "such as 90d", 2)


async def test_purge_leaves_only_the_fact(cairn, team):
    memory = await team.approved("Erase xylophone.", title="xylophone", tags=["xylophone"])
    await team.reader.flag(id=memory["id"], revision=1, reason="xylophone")
    await cairn.embedded()
    assert (await cairn.admin("purge", memory["id"], "--no-scrub")).status == 0
    for row in await cairn.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'cairn'"):
        assert await cairn.sql(f"SELECT FROM {row['tablename']} t WHERE t::text ~ 'xylophone'") == []
    assert (await team.reader.list(as_of=memory["updated_at"]))["total"] == 0
    assert await cairn.sql("SELECT FROM audit WHERE action = 'memory.purged' AND target = %(id)s", id=memory["id"])
