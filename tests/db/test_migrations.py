"""The migration runner, beside running calls and failing, with migrations and routines made up for the purpose."""

import asyncio
import re
import secrets
from contextlib import suppress
from unittest.mock import patch

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from cairn_core.errors import SetupError, Unavailable
from cairn_core.text import analysis
from cairn_db.database import Transaction, connect, open_as_owner, open_database
from cairn_db.operator.logins import provision_logins
from cairn_db.operator.status import status
from cairn_db.readiness import SERVICES
from cairn_db.upgrade import terms, versions
from cairn_db.upgrade.migrate import migrate
from cairn_db.upgrade.versions import Migration, known_migrations
from cairn_embedder import app as embedder
from cairn_runtime.replica import NotYet
from cairn_runtime.settings import DatabaseSettings
from tests.db.released import LAST_MIGRATIONS, build_released, described
from tests.support.clients import eventually
from tests.support.instance import run_cairn
from tests.support.kubernetes.chart import ROOT

COUNTS = "CREATE TABLE counts (id bigint PRIMARY KEY, times int NOT NULL DEFAULT 0);\n"
COUNTS += "INSERT INTO counts SELECT generate_series(1, 25);\n"
COUNTING = """
CREATE FUNCTION doubled(n int) RETURNS {type} IMMUTABLE RETURN (n * 2)::{type};
CREATE VIEW doubles AS SELECT doubled(times) FROM counts;
CREATE FUNCTION first_double() RETURNS {type} RETURN (SELECT min(doubled) FROM doubles);
CREATE TRIGGER append_only BEFORE DELETE ON counts EXECUTE FUNCTION refuse_change();
CREATE POLICY read ON counts TO cairn_memory USING (doubled(times) IS NOT NULL);
GRANT SELECT, UPDATE (times) ON counts TO cairn_memory;
GRANT EXECUTE ON FUNCTION doubled, section_key TO cairn_memory;
"""
OPERATORS_OWN = """
GRANT SELECT ON audit TO pg_monitor;
CREATE POLICY monitor ON audit TO pg_monitor USING (true);
CREATE FUNCTION public.nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER own AFTER INSERT ON audit EXECUTE FUNCTION public.nothing();
"""
CUT_SHORT = """
SET session_replication_role = replica;
INSERT INTO scopes (org_id, lineage, path) VALUES (1, '{1}', 'acme');
INSERT INTO principals (org_id, name, kind) VALUES (1, 'before the position', 'user'), (1, 'after it', 'user');
INSERT INTO credentials (principal_id, proof_hash, channel, expires_at) SELECT id, int8send(id), 'token', now() FROM principals;
UPDATE migration_steps SET done_at = NULL WHERE migration >= '0013';
UPDATE migration_steps SET position = '1' WHERE migration = '0013_sign_ins';
DROP INDEX memories_in_force;
INSERT INTO models (spec) VALUES ('{"name": "one"}'), ('{"name": "another (pooling: cls)"}');
"""


@pytest.fixture
def url(migrated_database):
    return migrated_database()


@pytest.fixture
def sql(url):
    with superuser(url) as connection:
        yield connection


@pytest.fixture
def release(monkeypatch):
    """Adds a migration to this release's."""
    held = list(known_migrations())
    monkeypatch.setattr(versions, "known_migrations", lambda: held)
    return lambda text: held.append(Migration(f"9{len(held):03}_made_up", text))


@pytest.fixture
def routines(monkeypatch):
    """This release's files, to change."""
    held = dict(versions.known_routines())
    monkeypatch.setattr(versions, "known_routines", lambda: held)
    return held


def superuser(url):
    return psycopg.connect(url, autocommit=True, options="-c search_path=cairn,public")


async def as_service(url, service):
    return open_database(DatabaseSettings(database_url=(await provision_logins(url, b"key"))[service]), service)


async def can_start(url, service):
    with suppress(NotYet):
        async with await as_service(url, service):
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


async def test_every_release_upgrades_to_what_a_new_install_has(url, sql, new_database):
    fresh = described(url)
    for version in LAST_MIGRATIONS:
        await build_released(old := new_database(), version)
        await migrate(old)
        assert described(old) ^ fresh == set()
    sql.execute("UPDATE schema_version SET digest = 'another'")
    assert await migrate(url) == [] and described(url) ^ fresh == set()


async def test_an_upgrade_to_release_2_that_was_cut_short_is_finished(new_database):
    await build_released(url := new_database(), 2)
    with superuser(url) as sql:
        sql.execute(CUT_SHORT)
        with psycopg.connect((await provision_logins(url, b"key"))["memory"]) as stuck:
            stuck.execute("SELECT cairn.enter(NULL, '')")
            with pytest.raises(SetupError, match="stayed open"):
                await migrate(url, patience_s=0)
        await migrate(url)
        marked = sql.execute("SELECT name, has_had_token FROM principals ORDER BY id").fetchall()
        assert marked == [("before the position", False), ("after it", True)]
        assert sql.execute("SELECT FROM pg_indexes WHERE indexname = 'memories_in_force'").rowcount
        assert sql.execute("SELECT spec FROM models ORDER BY id").fetchall() == [
            ({"name": "one", "pooling": "mean"},),
            ({"name": "another", "pooling": "cls"},),
        ]


async def test_routines_change_with_no_migration_and_the_operators_own_objects_stay(url, sql, release, routines):
    sql.execute(OPERATORS_OWN)
    release(COUNTS)
    await migrate(url)
    without = described(url)
    for name, value in (("int", 50), ("text", "50")):
        routines["99_counts"] = COUNTING.format(type=name)
        assert not await can_start(url, "memory")
        assert await migrate(url) == []
        async with await as_service(url, "memory") as db:
            assert await db.session(None).value("SELECT doubled(count(*)::int) FROM counts") == value
    del routines["99_counts"]
    await migrate(url)
    assert described(url) ^ without == set()
    assert len([statement for statement in without if "pg_monitor" in statement or "TRIGGER own " in statement]) == 3


async def test_a_migration_sees_every_row_and_the_basics_and_its_steps_see_the_routines(url, sql, release, routines):
    release(COUNTS)
    routines["99_counts"] = COUNTING.format(type="int")
    await migrate(url)
    routines["00_basics"] += "CREATE OR REPLACE FUNCTION halved(n bigint) RETURNS bigint IMMUTABLE RETURN n / 2;"
    release(
        "ALTER TABLE counts ALTER times TYPE smallint;\n"  # which a policy and a view read
        "UPDATE counts SET times = 1; CREATE INDEX by_half ON counts (halved(id));\n"
        "-- step: once\nUPDATE counts SET times = doubled(times);\n"
    )
    await migrate(url)
    assert sql.execute("SELECT times, count(*) FROM counts GROUP BY times").fetchall() == [(2, 25)]
    assert sql.execute("SELECT FROM pg_indexes WHERE indexname = 'by_half'").rowcount


@pytest.mark.parametrize(
    ("step", "routine", "error"),
    [
        ("-- step: once\nSELECT 1 / 0;", "", "division by zero"),
        ("-- step: index\nSELECT 1;", "", r"Each step of 9\d+_made_up must be"),
        ("", "CREATE FUNCTION role_in(scope_id bigint) RETURNS int RETURN 1;", "(?s)already exists.*99_broken.sql"),
    ],
)
async def test_a_failed_upgrade_changes_nothing_and_the_services_serve_on(
    url, sql, release, routines, step, routine, error
):
    async with await as_service(url, "memory") as db:
        release(COUNTS + step)
        routines["99_broken"] = routine
        with pytest.raises(Exception, match=error):
            await migrate(url)
        assert await db.session(None).value("SELECT to_regclass('counts') IS NULL")


async def test_a_service_runs_only_on_its_own_releases_schema(url, sql, routines, monkeypatch):
    async with await as_service(url, "notifier") as db:
        with psycopg.connect(url) as long_reader:  # with nothing to change, it waits for no lock
            long_reader.execute("SELECT FROM cairn.memories")
            await migrate(url, patience_s=0)
        routines["99_later"] = "-- Another release's."
        async with db.transaction(None) as under_way:
            with pytest.raises(SetupError, match="stayed locked"):
                await migrate(url, patience_s=0)
            assert await under_way.value("SELECT 1") == 1
        await migrate(url)
        with pytest.raises(Unavailable, match="being upgraded"):
            await db.session(None).value("SELECT 1")
    assert await can_start(url, "notifier")
    del routines["99_later"]
    assert not await can_start(url, "notifier")

    sql.execute("INSERT INTO migrations VALUES ('9999_future', '')")
    for attempt in (can_start(url, "notifier"), migrate(url), open_as_owner(url).__aenter__()):
        with pytest.raises(SetupError, match=r"newer Cairn .*9999_future"):
            await attempt
    with psycopg.connect((await provision_logins(url, b"key"))["memory"], autocommit=True) as release_2:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            release_2.execute("SELECT name, checksum FROM cairn.migrations")
        with pytest.raises(psycopg.errors.CannotConnectNow):
            release_2.execute("SELECT cairn.enter(NULL, '')")


async def test_a_new_role_is_made_by_a_login_that_may_and_asked_for_by_one_that_may_not(url, sql, release, monkeypatch):
    name = f"herald_{secrets.token_hex(4)}"
    for module in ("migrate", "routines"):
        monkeypatch.setattr(f"cairn_db.upgrade.{module}.SERVICES", (*SERVICES, name))
    release(COUNTS)
    sql.execute(f"CREATE ROLE owner_{name} LOGIN PASSWORD 'owner' IN ROLE cairn_owner")
    try:
        with pytest.raises(SetupError, match=f"nothing was changed.*`CREATE ROLE cairn_{name} NOLOGIN`"):
            await migrate(make_conninfo(url, user=f"owner_{name}", password="owner"))
        assert len(await migrate(url)) == 1
        assert sql.execute("SELECT has_schema_privilege(%s, 'cairn', 'USAGE')", [f"cairn_{name}"]).fetchone()[0]
    finally:
        for (role,) in sql.execute("SELECT rolname FROM pg_roles WHERE rolname ~ %s", [name]).fetchall():
            sql.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")


async def test_an_optional_worker_that_is_off_is_named_with_the_reason(url, sql):
    reasons = "SELECT service, reason FROM workers_off()"
    async with await as_service(url, "comparer") as db:
        await db.session(None).value("SELECT 1")
        assert sql.execute(reasons).fetchall() == [("notifier", "not_running")]
    assert "notifier (not running)" in (await run_cairn("admin", "status", database_url=url)).out
    with sql.transaction(force_rollback=True):
        logins = "SELECT member::regrole::text FROM pg_auth_members WHERE roleid = 'cairn_notifier'::regrole"
        for (login,) in sql.execute(logins).fetchall():
            sql.execute(f"ALTER ROLE {login} NOLOGIN")
        assert ("notifier", "no_login") in sql.execute(reasons).fetchall()


def test_a_new_install_gets_every_role_and_login():
    for service in SERVICES:
        assert f"'{service}'" in (ROOT / "db/cairn_db/bootstrap.sql").read_text()
        assert f"IN ROLE cairn_{service};" in (ROOT / "deploy/logins.sql").read_text()


def test_a_new_migration_holds_no_routine():
    """It would be dropped before the upgrade is over."""
    routine = r"^\s*(GRANT|CREATE (OR REPLACE |CONSTRAINT )?(FUNCTION|PROCEDURE|VIEW|TRIGGER|POLICY))\b"
    for migration in known_migrations():
        assert migration.holds_routines or not re.search(routine, migration.sql, re.MULTILINE), migration.name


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
    with patch("cairn_db.upgrade.migrate.refresh_terms", side_effect=Interrupted):
        await migrate(cairn.database_url, (news := []).append)  # which must succeed, or no new service would start
    assert "The embedder goes on" in news[-1]
    assert (await status(cairn.db))["search_terms_backlog"] > 0

    async def is_rebuilt():
        return not (await status(cairn.db))["search_terms_backlog"]

    async def fails_once(session, refresh=terms.refresh_terms, failures=[Interrupted]):  # noqa: B006
        if failures:
            raise failures.pop()
        return await refresh(session)

    monkeypatch.setattr(terms, "refresh_terms", fails_once)
    login = (await cairn.logins())["embedder"]
    async with embedder.running(embedder.Settings(database_url=login, listen="127.0.0.1:0", embedder="none")):
        await eventually(is_rebuilt)
    assert set(await team.reader.found("walrus", mode="text")) == set(ids)
    assert await team.reader.found("surlaw", mode="text") == []
    assert await cairn.sql(totals, scope=team.scope) == before
    assert await cairn.sql("SELECT DISTINCT analyzer FROM revisions") == [{"analyzer": analysis.ANALYZER_VERSION}]


def test_the_data_models_diagram_has_every_table(sql):
    diagram = (ROOT / "docs/data-model.md").read_text().split("```")[1]
    tables = {name for (name,) in sql.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'cairn'")}
    assert tables - set(re.findall(r"\w+", diagram)) == set()


async def test_an_old_pgvector_is_named_before_anything_changes(new_database):
    with psycopg.connect(url := new_database(), autocommit=True) as database:
        database.execute(
            "CREATE EXTENSION vector; UPDATE pg_extension SET extversion = '0.6.2' WHERE extname = 'vector'"
        )
        with pytest.raises(SetupError, match=r"pgvector 0\.7 or later, and this database has 0\.6\.2"):
            await migrate(url)
        assert database.execute("SELECT to_regnamespace('cairn')").fetchone() == (None,)
