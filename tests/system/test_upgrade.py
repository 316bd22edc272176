"""Upgrades from the released versions, whose own code is taken from git's history and run."""

import asyncio
import json
import subprocess
from collections import Counter
from contextlib import asynccontextmanager
from itertools import count
from pathlib import Path

import httpx2
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cairn_core.data_folder import DataFolder
from cairn_db.upgrade.migrate import migrate
from cairn_server.local.postgres import borrowed_postgres, owned_postgres
from tests.support.clients import Agent, Refused, eventually
from tests.support.drill import outcome_of
from tests.support.instance import Org, cairn_up, environment, reaching, run_cairn, stop
from tests.support.outside.git_remotes import Repository
from tests.support.releases import release_or_skip
from tests.system.upgrades.record import TOKEN
from tools.releases import COMMITS

# Bookkeeping that a migration or a running worker rightly changes.
CHANGING = {"migrations", "migration_steps", "analyzer", "leases", "outbox", "models"}
RENAMED = {("webhooks", "is_gone"): "is_stopped"}
# What a restore does on purpose: it ends every credential, and has passkeys confirmed again.
ENDED_BY_A_RESTORE = {"credentials", "sign_in_links", "refresh_tokens", "connections", "passkeys", "passkey_challenges"}


async def released_admin(release, data, *arguments, **settings):
    command = [*release.cairn, "admin", "--data", data, *arguments]
    options = {"env": environment(**settings), "capture_output": True, "text": True, "timeout": 120}
    ran = await asyncio.to_thread(subprocess.run, command, **options)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.strip()


@asynccontextmanager
async def released_up(release, data, **settings):
    """Yields its MCP URL. Its log is `released.log` beside the data folder."""
    command = [*release.cairn, "up", "--data", data, "--port=0", "--portal-port=0", "--json"]
    variables, log = environment(rate_limit=0, drain_s=0, **settings), data.with_name("released.log")
    with log.open("ab") as errors:
        process = await asyncio.create_subprocess_exec(*command, env=variables, stdout=subprocess.PIPE, stderr=errors)
    try:
        line = await asyncio.wait_for(process.stdout.readline(), 300)
        assert line, log.read_text()
        yield json.loads(line)["mcp_url"]
    finally:
        await stop(process)


def rows_by_table(url):
    with psycopg.connect(url) as sql:
        tables = [name for (name,) in sql.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'cairn'")]
        return {name: [row for (row,) in sql.execute(f"SELECT to_jsonb(t) FROM cairn.{name} t")] for name in tables}


def lost_rows(before, url, ignored):
    """By table. A row may gain columns, but keeps each value."""
    after = rows_by_table(url)
    before = {
        table: [{RENAMED.get((table, column), column): value for column, value in row.items()} for row in rows]
        for table, rows in before.items()
    }
    for mirror in before.get("mirrors", []):
        mirror.pop("seen_at", None)  # the worker looks at its remote again once enough time has passed
    lost = {
        table: [row for row in rows if not any(row.items() <= kept.items() for kept in after.get(table, []))]
        for table, rows in before.items()
        if table not in ignored
    }
    return {table: rows for table, rows in lost.items() if rows}


def load_recording(version, url):
    with psycopg.connect(url) as sql:
        sql.execute("SET session_replication_role = replica")
        for table in rows_by_table(url):
            sql.execute(f"DELETE FROM cairn.{table}")
        sql.execute((Path(__file__).with_name("upgrades") / f"v{version}.sql").read_text())
        for table in {"credentials", "connections", "refresh_tokens"} & rows_by_table(url).keys():
            sql.execute(f"UPDATE cairn.{table} SET expires_at = expires_at + '100 years'")  # the recording ages


async def check_what_version_1_wrote(cairn):
    agent = cairn.agent(TOKEN)
    assert (await agent.list(status="any", group_by="status"))["groups"] == {"active": 3, "superseded": 1}
    (rule,) = (await agent.search(query="retries", mode="text"))["results"]
    assert (rule["revision"], rule["approved_by"], rule["pending_revision"]) == (1, "mai", 2)
    assert (rule["tags"], rule["flags"]) == (["http"], [{"kind": "reader", "count": 1}])
    assert (await agent.found("how often do we try again", mode="vector"))[0] == rule["id"]
    assert len(await agent.found("zurich", mode="text")) == len(await agent.found("缓存", mode="text")) == 1

    review = (await agent.get(id=rule["id"]))["review"]
    await (await Org(cairn, "acme").browser("mai")).approve(review)
    assert (await agent.read(rule))["body"] == "Retries stop after five attempts."


async def check_what_version_2_added(cairn):
    agent, maintainer = cairn.agent(f"{TOKEN}-globex"), await Org(cairn, "globex").browser("mai")
    (pinned, *_) = (await agent.brief(scope="globex/web", paths=["billing/tax.py"]))["results"]
    assert (pinned["title"], pinned["pinned"]) == ("Cents", True)
    memory = await agent.read(pinned)
    assert (memory["anchors"], memory["review_by"]) == (["billing/**"], "2999-01-01")
    assert "Jobs wait in Redis" in str(await agent.recall(task="where do jobs wait", scope="globex/web"))
    assert "docs/adr/0001-queue-jobs.md" in str(await agent.call("import_inventory", scope="globex/web"))
    pages = {
        "/dashboard": "All about money",
        "/inbox": "Friday",
        "/connections": "Editor",
        "/notifications": "127.0.0.1",
    }
    for path, words in pages.items():
        assert words in (await maintainer.get(path, scope="globex/web")).text, path


@pytest.mark.parametrize("version", COMMITS)
async def test_a_released_folder_and_its_backup_open_whole(version, tmp_path):
    """The release makes the folder, serves what upgrades/record.py had it write, and backs that up."""
    release, data, backup = release_or_skip(version), tmp_path / "data", tmp_path / "backup"
    remote = Repository(tmp_path / "mirror.git").create()

    def mirrors(memory):
        return asyncio.to_thread(lambda: remote.head and memory["id"] in str(remote.files()))

    await released_admin(release, data, "migrate")
    with borrowed_postgres(DataFolder(data)) as url:
        load_recording(version, url)
    async with released_up(release, data, embedder="none") as mcp_url, httpx2.AsyncClient(trust_env=False) as http:
        await released_admin(release, data, "mirror", "add", "acme/web", remote.path)
        (rule,) = (await Agent(http, mcp_url, TOKEN).search(query="retries"))["results"]
        await eventually(lambda: mirrors(rule))
    await released_admin(release, data, "backup", backup)
    with borrowed_postgres(DataFolder(data)) as url:
        before = rows_by_table(url)

    restored = DataFolder(tmp_path / "restored")
    ran = await run_cairn("admin", "--data", restored.path, "restore", backup)
    assert ran.status == 0, ran.err
    with owned_postgres(restored) as url:
        assert lost_rows(before, url, CHANGING | ENDED_BY_A_RESTORE) == {}

    async with cairn_up(data, rate_limit=0) as (_, urls):
        with borrowed_postgres(DataFolder(data)) as url:
            assert lost_rows(before, url, CHANGING) == {}
            async with reaching(urls, data, url) as cairn:
                await check_what_version_1_wrote(cairn)
                if version >= 2:
                    await check_what_version_2_added(cairn)
                # The model is known again, so its vectors stay in use.
                assert await cairn.sql("SELECT id, is_active FROM models") == [{"id": 1, "is_active": True}]
                later = await cairn.agent(TOKEN).write("Written after the upgrade.", "acme/web")
                await eventually(lambda: mirrors(later))
                sizes = "SELECT sum(bytes) FROM scope_sizes UNION ALL SELECT sum(revision_bytes(r)) FROM revisions r"
                counted, stored = await cairn.sql(sizes)
                assert counted == stored
    assert "Traceback" not in (tmp_path / "up.log").read_text()


class Writers:
    """Each tries a write at every gateway in turn, until one acknowledges it."""

    def __init__(self, agent):
        self.agents, self.acknowledged, self.outcomes = {"old": agent}, {}, Counter()
        self._numbers, self._is_over = count(), False

    async def _insist(self, body):
        while True:
            for age, agent in list(self.agents.items()):
                try:
                    self.acknowledged[(await agent.write(body, "local"))["id"]] = body
                except (Refused, httpx2.HTTPError) as failure:
                    self.outcomes[age, outcome_of(failure)] += 1
                else:
                    self.outcomes[age, "ok"] += 1
                    return
            await asyncio.sleep(0.2)

    async def _keep_writing(self):
        while not self._is_over:
            await self._insist(f"Note {next(self._numbers)} of an upgrade.")
            await asyncio.sleep(0.02)

    async def meet(self, age, outcome, times=10):
        wanted = self.outcomes[age, outcome] + times

        async def have_met():
            return self.outcomes[age, outcome] >= wanted

        await eventually(have_met)

    def start(self, tasks):
        self._tasks = [tasks.create_task(self._keep_writing()) for _ in range(4)]

    async def stop(self):
        self._is_over = True
        await asyncio.gather(*self._tasks)


@pytest.fixture
def database(new_database):
    """A superuser's connection, its URL, and the URL of a login that has no role yet."""
    url = new_database()
    login = f"migration_{conninfo_to_dict(url)['dbname']}"
    with psycopg.connect(url, autocommit=True) as sql:
        sql.execute(f"CREATE ROLE {login} LOGIN PASSWORD 'x'")
        yield sql, url, make_conninfo(url, user=login, password="x")
        sql.execute(f"DROP ROLE {login}")


FAIL_THE_MIGRATION = """
CREATE FUNCTION public.fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
CREATE TRIGGER fail BEFORE INSERT ON cairn.migrations EXECUTE FUNCTION public.fail();
"""
# To drop the trigger would need a lock that the running services keep from it.
LET_IT_PASS = "CREATE OR REPLACE FUNCTION public.fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'"


async def test_an_upgrade_under_load_shuts_the_old_services_out_and_loses_no_write(database, tmp_path):
    """As with the chart and Compose: the migration runs beside the last release, and the new services come after."""
    release, (sql, url, migration_url) = release_or_skip(max(COMMITS)), database
    old_data, settings = tmp_path / "old", {"database_url": url, "embedder": "none"}
    async with (
        released_up(release, old_data, **settings) as old_url,
        httpx2.AsyncClient(trust_env=False, timeout=60) as http,
    ):
        sql.execute(f"GRANT cairn_owner TO {conninfo_to_dict(migration_url)['user']}")
        token = await released_admin(release, old_data, "token", "create", "local", "admin", **settings)
        writers = Writers(Agent(http, old_url, token))
        async with asyncio.TaskGroup() as tasks:
            writers.start(tasks)
            await writers.meet("old", "ok")
            sql.execute(FAIL_THE_MIGRATION)
            with pytest.raises(psycopg.errors.DiskFull):
                await migrate(migration_url)
            sql.execute(LET_IT_PASS)
            await writers.meet("old", "ok")

            await migrate(migration_url)
            (stored,) = sql.execute("SELECT count(*) FROM cairn.memories").fetchone()
            await writers.meet("old", "unavailable")
            async with cairn_up(tmp_path / "new", rate_limit=0, **settings) as (_, urls):
                assert sql.execute("SELECT count(*) FROM cairn.memories").fetchone() == (stored,)
                writers.agents["new"] = Agent(http, urls["mcp_url"], token)
                await writers.meet("new", "ok")

                with sql.transaction():  # with nothing to change, a migration waits for no call
                    sql.execute("SELECT FROM cairn.schema_version, cairn.credentials, cairn.memories LIMIT 1")
                    assert await asyncio.wait_for(migrate(migration_url), 60) == []
                await writers.stop()

    print(dict(writers.outcomes))
    assert writers.outcomes.keys() == {("old", "ok"), ("old", "unavailable"), ("new", "ok")}
    assert writers.outcomes["old", "ok"] == stored
    assert dict(sql.execute("SELECT memory_id::text, body FROM cairn.revisions").fetchall()) == writers.acknowledged
    assert "Traceback" not in (log := (tmp_path / "released.log").read_text()), log


async def test_a_migration_waits_for_a_released_workers_transaction_that_has_read_nothing_yet(database, tmp_path):
    """It holds no lock on a table, so only the wait keeps its next statement off the new schema."""
    sql, url, worker_url = database
    await released_admin(release_or_skip(max(COMMITS)), tmp_path, "migrate", database_url=url)
    login = conninfo_to_dict(worker_url)["user"]
    sql.execute(f"GRANT cairn_embedder TO {login}")

    async def has_added_the_check():
        return sql.execute("SELECT FROM pg_proc WHERE proname = 'enter' AND prosrc ~ 'cannot_connect_now'").rowcount

    with psycopg.connect(worker_url) as worker:
        newest = "SELECT max(name) FROM cairn.migrations"
        before = sql.execute(newest).fetchone()
        worker.execute("SELECT cairn.enter(NULL, '')")
        migrating = asyncio.create_task(migrate(url))
        await eventually(has_added_the_check)
        await asyncio.wait([migrating], timeout=2)
        assert worker.execute(newest).fetchone() == before
        worker.commit()
        await migrating
        with pytest.raises(psycopg.errors.CannotConnectNow):
            worker.execute("SELECT cairn.enter(NULL, '')")
