"""A PostgreSQL that someone else runs: with a managed service's limits, CloudNativePG's log, and restarts."""

import asyncio
import secrets

import psycopg
import pytest
import yaml
from psycopg.conninfo import make_conninfo

from cairn_core.errors import SetupError, Unavailable
from cairn_db.database import open_database
from cairn_db.upgrade.migrate import migrate
from cairn_runtime.settings import DatabaseSettings
from tests.support.clients import eventually
from tests.support.instance import new_team, running_instance
from tests.support.kubernetes.chart import ROOT
from tests.support.own_postgres import own_postgres


@pytest.fixture(scope="module")
def server():
    """With the example's settings for the log, and the two that CloudNativePG fixes."""
    example = yaml.safe_load((ROOT / "helm/examples/cloudnative-pg.yaml").read_text())
    settings = {name: value for name, value in example["spec"]["postgresql"]["parameters"].items() if "log_" in name}
    settings |= {"logging_collector": "on", "log_destination": "csvlog"}
    with own_postgres() as postgres:
        postgres.create("".join(f"{name} = '{value}'\n" for name, value in settings.items()))
        yield postgres


def managed_database(server, owner):
    """Its admin is no superuser, and pgvector is there already, in another schema. Returns the admin's URL."""
    name = f"managed_{secrets.token_hex(4)}"
    with psycopg.connect(server.superuser_url, autocommit=True) as sql:
        sql.execute(f"CREATE ROLE {name} LOGIN CREATEROLE PASSWORD 'admin'")
        # As if it had made them: roles belong to the whole server.
        for (role,) in sql.execute("SELECT rolname FROM pg_roles WHERE rolname ~ '^cairn_[a-z]+$'").fetchall():
            sql.execute(f"GRANT {role} TO {name} WITH ADMIN true, INHERIT false, SET false")
        sql.execute(f"CREATE DATABASE {name} OWNER {owner or name}")
        sql.execute(f"GRANT CREATE ON DATABASE {name} TO {name}")
    with psycopg.connect(server.superuser_url, dbname=name) as sql:
        sql.execute(f"CREATE SCHEMA extensions AUTHORIZATION {name}; CREATE EXTENSION vector WITH SCHEMA extensions")
    return name, make_conninfo(host="127.0.0.1", port=server.port, dbname=name, user=name, password="admin")


async def test_pgvector_may_be_in_another_schema_and_the_admin_no_superuser(server, tmp_path):
    _, url = managed_database(server, owner=None)
    async with running_instance(tmp_path / "data", url) as cairn:
        team = await new_team(await cairn.org())
        memory = await team.approved("Retries stop after three attempts.")
        await cairn.embedded()
        assert await team.reader.found("how often do we try again", mode="vector") == [memory["id"]]
        ran = await cairn.admin("purge", memory["id"])
        assert "is gone from the files" in ran.out and "Only a superuser's" in ran.out, ran
    assert "Traceback" not in cairn.log(), cairn.log()


async def test_temporary_tables_that_the_admin_cannot_forbid_are_named(server):
    name, url = managed_database(server, owner="postgres")
    with pytest.raises(SetupError, match=f"`REVOKE TEMP ON DATABASE {name} FROM PUBLIC`"):
        await migrate(url)
    with psycopg.connect(server.superuser_url, autocommit=True) as sql:
        sql.execute(f"REVOKE TEMP ON DATABASE {name} FROM PUBLIC")
        await migrate(url, (news := []).append)
        assert news == []
        sql.execute(f"GRANT TEMP ON DATABASE {name} TO PUBLIC")  # as an earlier release may have left it
    await migrate(url, news.append)
    assert "REVOKE TEMP" in news[0]


async def test_the_examples_settings_keep_a_failing_row_out_of_csvlog(server):
    async def log_up_to(mark):
        text = "".join(path.read_text() for path in (server.data / "log").glob("*.csv"))
        return mark in text and text

    with psycopg.connect(server.superuser_url, autocommit=True) as sql:
        sql.execute("CREATE TEMP TABLE notes (body text CHECK (false))")
        for word, setting in (
            ("xylophone", "RESET ALL"),
            ("marimba", "SET log_min_messages = warning; SET log_error_verbosity = terse"),
        ):
            sql.execute(setting)
            with pytest.raises(psycopg.errors.CheckViolation):
                sql.execute("INSERT INTO notes VALUES (%s)", [word])
    assert "xylophone" not in await eventually(lambda: log_up_to("marimba"))


async def test_the_first_calls_after_a_restart_are_answered(server):
    await migrate(server.url("migration"))
    async with open_database(DatabaseSettings(database_url=server.url("search")), "search") as db:

        async def several_calls():
            return await asyncio.gather(*(db.session(None).value("SELECT 1 FROM pg_sleep(0.1)") for _ in range(6)))

        await several_calls()
        await asyncio.to_thread(server.run, "pg_ctl", "stop", "-D", server.data, "--mode=fast")
        await asyncio.to_thread(server.start)
        assert await db.session(None).value("SELECT 1") == 1
        assert await several_calls() == [1] * 6


async def test_a_standby_is_never_read(server):
    await migrate(server.url("migration"))
    settings = DatabaseSettings(database_url=server.url("search"))
    async with open_database(settings, "search") as db:
        await asyncio.to_thread(server.run, "pg_ctl", "stop", "-D", server.data, "--mode=fast")
        server.run("touch", server.data / "standby.signal")
        await asyncio.to_thread(server.start)
        with pytest.raises(Unavailable):
            await db.session(None).value("SELECT 1")
        with pytest.raises(SetupError, match="is a standby"):
            await open_database(settings, "search").__aenter__()
        await asyncio.to_thread(server.run, "pg_ctl", "promote", "-D", server.data)
        assert await db.session(None).value("SELECT 1") == 1
