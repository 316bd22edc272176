"""The migration runner, beside running calls and cut short, with migrations made up for the purpose."""

import asyncio
import re
import secrets
from contextlib import suppress

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cairn_core.errors import SetupError
from cairn_core.text import analysis
from cairn_db.database import Transaction, connect, open_database
from cairn_db.operator.logins import provision_logins
from cairn_db.upgrade import steps, terms, versions
from cairn_db.upgrade.migrate import migrate
from cairn_db.upgrade.versions import Migration, known_migrations, later_services
from cairn_runtime.replica import NotYet
from cairn_runtime.settings import DatabaseSettings
from tests.support.chart import ROOT
from tests.support.clients import eventually
from tools import schema

COUNTS = "CREATE TABLE counts (id bigint PRIMARY KEY, times int NOT NULL DEFAULT 0);\n"
COUNTS += "INSERT INTO counts SELECT generate_series(1, 25);\n"


@pytest.fixture(scope="module")
async def url(new_database):
    await migrate(url := new_database())
    return url


@pytest.fixture
def sql(url):
    with psycopg.connect(url, autocommit=True, options="-c search_path=cairn,public") as superuser:
        yield superuser
        superuser.execute("DROP TABLE IF EXISTS counts")
        superuser.execute("DELETE FROM migrations WHERE name > '9'; DELETE FROM migration_steps WHERE migration > '9'")


@pytest.fixture
def release(monkeypatch):
    """Adds a migration to this release's."""
    held = list(known_migrations())
    monkeypatch.setattr(versions, "known_migrations", lambda: held)
    return lambda text: held.append(Migration(f"9{len(held):03}_made_up", text))


async def can_start(url, service):
    login = (await provision_logins(url, b"key"))[service]
    with suppress(NotYet):
        async with open_database(DatabaseSettings(database_url=login), service):
            return True
    return False


async def test_a_migration_that_waits_for_a_lock_lets_calls_pass(url, sql, release):
    release(COUNTS)
    await migrate(url)
    release("CREATE TABLE half_done (); DROP TABLE half_done; ALTER TABLE counts ADD more int;")
    with psycopg.connect(url) as long_reader:
        long_reader.execute("SELECT FROM cairn.counts")
        with pytest.raises(SetupError, match=f"stayed locked.*{long_reader.info.backend_pid}"):
            await migrate(url, patience_s=0)
        migrating = asyncio.create_task(migrate(url, (news := []).append))

        async def is_queued():
            return sql.execute("SELECT FROM pg_locks WHERE relation = 'counts'::regclass AND NOT granted").rowcount

        await eventually(is_queued)
        async with await connect(url) as call:  # it queues behind the migration, which must therefore give up
            await asyncio.wait_for(call.execute("UPDATE cairn.counts SET times = 1"), 60)
        assert not migrating.done()
    assert len(await migrating) == 1 and "Waiting for a lock" in news[0]


async def test_a_migration_starts_only_with_every_lock_so_that_no_call_deadlocks_with_it(url, sql, release):
    release("DO $$ BEGIN RAISE 'It began.'; END $$;")
    with psycopg.connect(url) as call:
        call.execute("SELECT FROM cairn.vectors")
        with pytest.raises(SetupError, match="stayed locked"):
            await migrate(url, patience_s=0)
    with pytest.raises(psycopg.errors.RaiseException, match="It began"):
        await migrate(url)


async def test_a_backfill_resumes_and_services_wait_for_it(url, sql, release, monkeypatch):
    monkeypatch.setattr(steps, "BATCH_ROWS", 10)
    release(
        f"{COUNTS}ALTER TABLE counts ADD CONSTRAINT interruption CHECK (id <> 15 OR times = 0);\n"
        "-- step: backfill counts.id\nUPDATE counts SET times = times + 1 WHERE id BETWEEN $1 AND $2 AND id % 1 = 0;\n"
        "-- step: once\nALTER TABLE counts ADD CHECK (times = 1);\n"
    )
    with pytest.raises(psycopg.errors.CheckViolation):
        await migrate(url)
    assert sql.execute("SELECT sum(times) FROM counts").fetchone() == (10,)
    assert not await can_start(url, "memory")
    sql.execute("ALTER TABLE counts DROP CONSTRAINT interruption")
    assert await migrate(url) == []
    assert sql.execute("SELECT times, count(*) FROM counts GROUP BY times").fetchall() == [(1, 25)]
    assert await can_start(url, "memory")


async def test_an_index_is_built_beside_writes_and_again_after_an_interruption(url, sql, release):
    release(f"{COUNTS}-- step: index\n-- For a reason.\nCREATE UNIQUE INDEX CONCURRENTLY by_times ON counts (times);\n")
    validity = "SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass('by_times')"
    with pytest.raises(psycopg.errors.UniqueViolation):
        await migrate(url)
    assert sql.execute(validity).fetchall() == [(False,)]
    sql.execute("UPDATE counts SET times = id")
    with psycopg.connect(url) as writer:
        writer.execute("INSERT INTO cairn.counts VALUES (100, 100)")
        two_at_once = asyncio.gather(migrate(url), migrate(url))

        async def is_waiting_for_the_writer():
            waiting = "SELECT FROM pg_stat_activity WHERE query ~ 'INDEX CONCURRENTLY' AND wait_event_type = 'Lock'"
            return sql.execute(f"{waiting} AND datname = current_database()").rowcount

        await eventually(is_waiting_for_the_writer)
        sql.execute("SET lock_timeout = '10s'; INSERT INTO counts VALUES (101, 101)")
    await two_at_once
    assert sql.execute(validity).fetchall() == [(True,)]


@pytest.mark.parametrize("heading", ["indx", "backfill counts", "role"])
async def test_a_misspelt_step_changes_nothing(url, sql, release, heading):
    release(f"{COUNTS}-- step: {heading}\nSELECT 1;\n")
    with pytest.raises(SetupError, match=r"Step 1 of 9\d+_made_up must be"):
        await migrate(url)
    assert sql.execute("SELECT to_regclass('counts')").fetchone() == (None,)


@pytest.fixture
def worker(url, sql, release):
    """A service that a later release adds."""
    name = "".join(secrets.choice("abcdefgh") for _ in range(10))
    release(f"{COUNTS}-- step: role {name}\nGRANT SELECT ON counts TO cairn_{name};\n")
    yield name
    for (role,) in sql.execute("SELECT rolname FROM pg_roles WHERE rolname ~ %s", [name]).fetchall():
        sql.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")


async def test_a_superusers_run_adds_a_missing_role(url, worker):
    await migrate(url)
    assert await can_start(url, worker)


async def test_an_owner_migrates_without_a_new_role_and_the_worker_is_off_until_it_is_given(url, sql, worker):
    def why_off():
        return sql.execute("SELECT reason FROM workers_off() WHERE service = %s", [worker]).fetchone()

    sql.execute(f"CREATE ROLE owner_{worker} LOGIN PASSWORD 'owner' IN ROLE cairn_owner")
    as_owner = make_conninfo(url, user=f"owner_{worker}", password="owner")
    assert len(await migrate(as_owner, (news := []).append)) == 1
    assert f"`CREATE ROLE cairn_{worker}`" in news[0] and why_off() == ("no_role",)
    assert await can_start(url, "memory") and worker not in await provision_logins(url, b"key")

    sql.execute(f"CREATE ROLE cairn_{worker}")
    assert why_off() == ("not_migrated",) and not await can_start(url, worker)
    await migrate(as_owner)
    login = (await provision_logins(url, b"key"))[worker]
    async with open_database(DatabaseSettings(database_url=login), worker) as db:
        assert await db.session(None).value("SELECT count(*) FROM counts") == 25
        assert why_off() is None

    async def is_seen_to_be_stopped():
        return why_off() == ("not_running",)

    await eventually(is_seen_to_be_stopped)
    sql.execute(f"DROP ROLE {conninfo_to_dict(login)['user']}")
    assert why_off() == ("no_login",)


async def test_the_status_page_and_command_name_a_worker_that_is_off(cairn, org):
    await org.user("ada", "", "maintainer")
    admin = await org.browser("ada")
    assert "is off" not in (await admin.get("/status")).text
    await cairn.sql("INSERT INTO migration_steps (migration, number, service) VALUES ('9999_later', 1, 'herald')")
    try:
        page, said = (await admin.get("/status")).text, (await cairn.admin("status")).out
    finally:
        await cairn.sql("DELETE FROM migration_steps WHERE service = 'herald'")
    assert "The herald is off" in page and "<code>cairn_herald</code>" in page and 'id="comparison-backlog"' in page
    assert "workers_off: herald (no role)" in said and "comparison_backlog: " in said


def test_a_new_install_gets_every_role_and_login():
    for service in later_services():
        assert f"'{service}'" in (ROOT / "db/cairn_db/bootstrap.sql").read_text()
        assert f"IN ROLE cairn_{service};" in (ROOT / "deploy/logins.sql").read_text()


async def test_a_change_of_analyzer_holds_no_write_and_resumes(cairn, team, monkeypatch):
    """Here an older analyzer, which spelt every word backwards, is succeeded by today's."""
    notes = [await team.note(f"Walrus number {n}.") for n in range(3)]
    await team.writer.update(id=notes[0]["id"], expected_revision=1, body="Walrus, revised.")
    totals = "SELECT total_length FROM scope_counters JOIN scopes ON id = scope_id WHERE path = %(scope)s"
    before = await cairn.sql(totals, scope=team.scope)
    ids = [note["id"] for note in notes]
    async with await connect(cairn.database_url) as connection:
        await connection.execute("SET ROLE cairn_owner; SET search_path = cairn, public")
        session = Transaction(connection)
        for row in await session.rows("SELECT * FROM revisions WHERE memory_id = ANY (%(ids)s::uuid[])", ids=ids):
            older = analysis.analyze_revision("", f"{row['body'][::-1]} and more words")
            await session.rows(
                terms._REPLACE,
                **row | {"analyzer": 99, "terms": older.keys} | {"counts": older.counts, "length": older.length},
            )
        await session.rows("UPDATE revisions SET analyzer = 0 WHERE analyzer = 99")
        assert await team.reader.found("walrus", mode="text") == []

        class Interrupted(Exception):
            pass

        class CutShort:
            statements = 0

            async def rows(self, query, **params):
                if (statements := self.statements) == 3:
                    raise Interrupted
                self.statements = statements + 1
                found = await session.rows(query, **params)
                await team.writer.update(id=meanwhile["id"], expected_revision=statements + 1, tags=[f"t{statements}"])
                return found

        meanwhile = await team.writer.write("Written in the middle.")
        with pytest.raises(Interrupted):
            await terms.refresh_terms(CutShort())
    await migrate(cairn.database_url)
    assert set(await team.reader.found("walrus", mode="text")) == set(ids)
    assert await team.reader.found("surlaw", mode="text") == []
    assert await cairn.sql(totals, scope=team.scope) == before
    assert await cairn.sql("SELECT DISTINCT analyzer FROM revisions") == [{"analyzer": analysis.ANALYZER_VERSION}]


async def test_the_generated_schema_files_a_new_object_by_its_migration_and_shows_drift(
    url, sql, release, monkeypatch, tmp_path
):
    for name, text in (before := await schema.generate(url)).items():
        (tmp_path / name).write_text(text)
    assert schema.stale_files(before, tmp_path) == []
    assert (
        sum(text.count("\nCREATE POLICY") for text in before.values()) == sql.execute("SELECT FROM pg_policy").rowcount
    )
    release(f"-- Why it exists.\n{COUNTS}")
    monkeypatch.setattr(schema, "known_migrations", versions.known_migrations)
    await migrate(url)
    after = await schema.generate(url)
    assert schema.stale_files(after, tmp_path) == ["made_up.sql"]
    assert "-- Why it exists.\nCREATE TABLE counts (\n  id bigint NOT NULL," in after["made_up.sql"]


def test_the_data_models_diagram_has_every_table(sql):
    diagram = (ROOT / "docs/data-model.md").read_text().split("```")[1]
    tables = {name for (name,) in sql.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'cairn'")}
    assert tables - set(re.findall(r"\w+", diagram)) == set()
