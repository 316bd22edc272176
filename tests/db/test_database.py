"""Reaching PostgreSQL through a pooler, and past a replica that froze."""

import asyncio
import os
import pwd
import shutil
import signal
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cairn_core.errors import Unavailable
from cairn_core.proofs import token_proof
from cairn_db import database
from cairn_db.database import connect, open_database
from cairn_runtime.replica import NotYet, this
from cairn_runtime.settings import DatabaseSettings
from tests.conftest import missing
from tests.support.clients import eventually
from tests.support.instance import stop
from tests.support.replicas import free_address
from tests.support.servicers import answering


@asynccontextmanager
async def pgbouncer(url):
    """In transaction mode, with one server connection that all clients share. Yields its URL."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        missing("needs the system package pgbouncer")
    server, port = conninfo_to_dict(url), free_address().rpartition(":")[2]
    target = " ".join(
        f"{key}='{server[key]}'" for key in ("host", "port", "dbname", "user", "password") if key in server
    )
    settings = tempfile.NamedTemporaryFile("w", buffering=1)  # noqa: SIM115
    settings.write(
        f"[databases]\npooled = {target}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
        "unix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    user = os.geteuid()
    if user == 0:  # which it refuses, and only the database's own user can reach a local socket
        user = Path(server["host"]).stat().st_uid if server["host"].startswith("/") else pwd.getpwnam("nobody").pw_uid
        os.chown(settings.name, user, -1)
    process = await asyncio.create_subprocess_exec(program, "--quiet", settings.name, user=user)
    pooled = make_conninfo(host="127.0.0.1", port=port, dbname="pooled", user=server["user"])

    async def answers():
        assert process.returncode is None
        try:
            await (await connect(pooled)).close()
        except NotYet:
            return False
        return True

    try:
        await eventually(answers)
        yield pooled
    finally:
        await stop(process)
        settings.close()


async def test_callers_stay_apart_behind_pgbouncer(cairn, team, monkeypatch):
    """CAIRN_DATABASE_PREPARE=true tries prepared statements, which PgBouncer follows by default from 1.24."""
    monkeypatch.setenv("CAIRN_DATABASE_PREPARE", os.environ.get("CAIRN_DATABASE_PREPARE", "false"))
    await team.writer.write("The writer's own.")
    await team.reader.write("The reader's own.")
    callers = [
        (token_proof(team.writer.token), ["The writer's own."]),
        (token_proof(team.reader.token), ["The reader's own."]),
        (None, []),
    ]
    query = "SELECT ARRAY(SELECT body FROM revisions)"
    async with (
        pgbouncer((await cairn.logins())["memory"]) as url,
        open_database(DatabaseSettings(database_url=url), "memory") as db,
    ):

        async def look(proof, own):
            for _ in range(10):
                assert await db.session(proof).value(query) == own
                async with db.transaction(proof) as tx:
                    assert await tx.value(query) == own
                with pytest.raises(RuntimeError, match="22012"):
                    await db.session(proof).value("SELECT 1 / 0")

        await asyncio.gather(*(look(*caller) for caller in callers * 2))
        async with db.connection() as connection:
            left = await (await connection.execute("SELECT current_setting('cairn.proof') AS proof")).fetchone()
    assert left == {"proof": ""}


async def test_a_frozen_replica_loses_its_locks(cairn, team, monkeypatch):
    monkeypatch.setattr(this, "service", "memory")
    monkeypatch.setattr(database, "_END_IF_ABANDONED", database._END_IF_ABANDONED.replace("8s", "1s"))
    settings = DatabaseSettings(database_url=(await cairn.logins())["memory"])
    async with open_database(settings, "memory") as db:
        with pytest.raises(Unavailable):
            async with db.transaction(token_proof(team.writer.token)) as frozen:
                await frozen.rows("SELECT pg_advisory_xact_lock(7)")
                await asyncio.wait_for(cairn.sql("SELECT pg_advisory_xact_lock(7)"), 60)
        assert await db.session(None).value("SELECT 1") == 1


async def test_a_frozen_database_hangs_no_caller(cairn, team):
    """The server's process behind the only connection is stopped in the middle of calls."""
    if os.environ.get("CAIRN_TEST_DATABASE"):
        pytest.skip("needs the embedded PostgreSQL, whose processes are ours to stop")
    settings = DatabaseSettings(database_url=(await cairn.logins())["memory"], database_connections=1)
    async with open_database(settings, "memory") as db:
        session = db.session(token_proof(team.writer.token))
        async with answering("memory", "GetMemory", lambda _: session.rows("SELECT 1")) as call:
            backend = await session.value("SELECT pg_backend_pid()")
            os.kill(backend, signal.SIGSTOP)
            try:
                for _ in range(2):  # one holds the connection, and one waits for it
                    with pytest.raises(Unavailable):
                        await call(timeout_s=0.5)
            finally:
                os.kill(backend, signal.SIGCONT)
            await call()


async def test_work_that_is_stopped_just_as_it_gets_a_connection_stops(cairn):
    """Or a worker's loop would go on, and its process would never end."""
    for delay in range(6):  # in turns of the event loop, between the handing over and the stop
        async with cairn.db.connection():  # its only one

            async def work():
                async with cairn.db.connection():
                    await asyncio.Event().wait()

            waiting = asyncio.create_task(work())
            await asyncio.sleep(0.01)
        for _ in range(delay):
            await asyncio.sleep(0)
        waiting.cancel()
        _, still_running = await asyncio.wait([waiting], timeout=10)
        waiting.cancel()
        assert not still_running
    assert await cairn.sql("SELECT 1")
