"""`make restore-drill`: loses a PostgreSQL server, and brings it back with pgBackRest as docs/backups.md says."""

import asyncio
import json
import re
import secrets
import shlex
import shutil
import subprocess
import time
from contextlib import contextmanager

import psycopg

from cairn_db.operator import mirrors
from tests.drills.debian import debian_root
from tests.support.clients import eventually
from tests.support.instance import new_team, run_cairn, running_instance
from tests.support.kubernetes.chart import ROOT
from tests.support.outside.git_remotes import Repository
from tests.support.own_postgres import own_postgres

NOTES_A_PHASE = 100
FIRST_FOR_POSTGRESQL_17 = (2, 54)


def pgbackrest_command():
    """This machine's if it is recent enough, or else Debian 13's, run with that system's libraries."""
    if program := shutil.which("pgbackrest"):
        numbers = re.findall(r"\d+", subprocess.check_output([program, "version"], text=True))
        if tuple(map(int, numbers)) >= FIRST_FOR_POSTGRESQL_17:
            return [program]
    root = debian_root()
    (loader,) = root.glob("usr/lib/*-linux-gnu/ld-linux-*")
    return [str(loader), "--library-path", str(loader.parent), str(root / "usr/bin/pgbackrest")]


class Backups:
    def __init__(self, postgres, remote):
        self._postgres, self._remote, folder = postgres, remote, postgres.folder
        script = folder / "pgbackrest"
        script.write_text(f'#!/bin/sh\nexec {shlex.join(pgbackrest_command())} "$@"\n')
        script.chmod(0o755)
        shutil.copy(ROOT / "deploy/pgbackrest.conf", folder)
        options = {
            "config": folder / "pgbackrest.conf",
            "cmd": script,
            "repo1_path": folder / "repository",
            "repo1_cipher_pass": secrets.token_hex(32),
            "pg1_path": postgres.data,
            "pg1_port": postgres.port,
            "pg1_socket_path": folder,
            "pg1_user": "postgres",
            **dict.fromkeys(("log_path", "lock_path", "spool_path"), folder),
        }
        postgres.environment |= {f"PGBACKREST_{name.upper()}": str(value) for name, value in options.items()}
        postgres.environment["PATH"] = f"{folder}:{postgres.environment['PATH']}"

    def run(self, *arguments):
        self._postgres.run("pgbackrest", "--stanza=cairn", *arguments)

    async def restore(self, *target):
        """Up to the point where the services may start."""
        postgres = self._postgres
        postgres.crash()
        shutil.rmtree(postgres.data, ignore_errors=True)
        self.run(*target, "restore")
        postgres.start()
        await eventually(lambda: asyncio.to_thread(lambda: not ask(postgres, "SELECT pg_is_in_recovery()")), 600)
        await self.admin("after-restore")
        (mirror,) = json.loads(await self.admin("mirror", "list", "--json"))
        self._remote.git("update-ref", "refs/heads/main", mirror["head"])

    async def admin(self, *arguments):
        ran = await run_cairn("admin", *arguments, database_url=self._postgres.url("migration"))
        assert ran.status == 0, ran.err
        return ran.out


def ask(postgres, query):
    with psycopg.connect(postgres.superuser_url) as connection:
        return connection.execute(query).fetchone()[0]


@contextmanager
def timed(report, name):
    started = time.monotonic()
    yield
    report[name] = f"{time.monotonic() - started:.1f} s"


async def write_phase(team, phase):
    """What a reader must get back, by id. Every tenth is approved."""
    memories = [
        await (team.note if number % 10 else team.approved)(f"Note {number} {phase}: {secrets.token_hex(4)}.")
        for number in range(NOTES_A_PHASE)
    ]
    return {memory["id"]: await team.reader.read(memory) for memory in memories}


async def mirrored(cairn):
    async def is_current():
        return [mirror["state"] for mirror in await mirrors.list_mirrors(cairn.db)] == ["current"]

    await eventually(is_current, 300)


async def verify(cairn, remote, expected, private, old_tokens):
    """Contents, approvals, isolation and both consumers. Returns the tokens that it made."""
    for token in old_tokens:
        assert (await cairn.agent(token).post("tools/list")).status_code == 401
    org = await cairn.org("acme")
    reader, writer, outsider = await org.token("rui"), await org.token("wren"), await org.token("olu")
    assert (await reader.list())["total"] == len(expected)
    assert {key: await reader.read(memory) for key, memory in expected.items()} == expected
    assert (await reader.list(min_trust="approved"))["total"] == len(expected) // 10

    assert await writer.read(private) == private
    assert (await reader.refusal("memory_get", id=private["id"]))["error"] == "not_found"
    assert (await outsider.list())["total"] == 0
    assert (await outsider.refusal("memory_get", id=min(expected)))["error"] == "not_found"

    later = await writer.write("The kettle is broken.", org / "web")
    await cairn.embedded()
    assert (await writer.found("cannot boil water for tea", mode="vector"))[0] == later["id"]
    await mirrored(cairn)
    assert set(re.findall(r"[0-9a-f-]{36}(?=\.md)", str(remote.files()))) == {*expected, later["id"]}
    return [reader.token, writer.token]


async def test_a_lost_server_comes_back(tmp_path):
    report, remote = {}, Repository(tmp_path / "mirror.git").create()

    def cairn_running():
        return running_instance(tmp_path / "data", postgres.superuser_url)

    with own_postgres() as postgres:
        backups = Backups(postgres, remote)
        postgres.create((ROOT / "deploy/archiving.conf").read_text())
        backups.run("stanza-create")

        async with cairn_running() as cairn:
            team = await new_team(await cairn.org("acme"))
            outsider, private = await team.org.user("olu", "sales"), await team.writer.write("For my eyes only.")
            tokens = [team.writer.token, team.reader.token, outsider.token]
            await backups.admin("mirror", "add", team.scope, remote.path)
            backed_up = await write_phase(team, "before the backup")
            await mirrored(cairn)
            with timed(report, "Full backup"):
                backups.run("--type=full", "backup")
            before_the_point = await write_phase(team, "after the backup")
            point = ask(postgres, "SELECT clock_timestamp()::text")
            after_the_point = await write_phase(team, "after the point in time")
            backups.run("check")  # closes the WAL segment, and waits until it is archived
            report["Database size"] = ask(postgres, "SELECT pg_size_pretty(pg_database_size('cairn'))")
            archived = backed_up | before_the_point | after_the_point
            archived_at = time.monotonic()
            unarchived = await team.writer.write("Written just before the disk died.", team.scope)
            postgres.crash()
            assert time.monotonic() - archived_at < 60, "archive_timeout may have saved the last write"

        with timed(report, "Restore to the end of the archive"):
            await backups.restore()
        async with cairn_running() as cairn:
            present = {row["id"] for row in await cairn.sql("SELECT id::text FROM memories")}
            tokens += await verify(cairn, remote, archived, private, tokens)
        for name, written in {"Archived": set(archived), "Unarchived": {unarchived["id"]}}.items():
            report[f"{name} memories lost"] = f"{len(written - present)} of {len(written)}"

        with timed(report, "Restore to a point in time"):
            await backups.restore("--type=time", f"--target={point}", "--target-action=promote")
        async with cairn_running() as cairn:
            await verify(cairn, remote, backed_up | before_the_point, private, tokens)
        report["Memories after that point, undone"] = len(after_the_point)

    print("\n\n| Measure | Result |\n|---|---|", *(f"| {name} | {value} |" for name, value in report.items()), sep="\n")
