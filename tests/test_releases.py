"""A rolling upgrade from each released format version: its own code, out of git, beside today's on one database."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime

import httpx2
import psycopg
import pytest

from cairn_common.settings import DatabaseSettings
from cairn_common.tasks import in_background
from cairn_db import operator, terms
from cairn_db.database import open_as_owner, open_database
from cairn_db.migrate import migrate
from cairn_db.versions import known_migrations
from tests.support.clients import eventually
from tests.support.git_remotes import Repository
from tests.support.instance import Instance, Org, Team, environment, new_team
from tests.support.releases import colocated, release_or_skip, running, undecodable
from tests.support.workplace import write_files
from tools import releases
from tools.processes import free_address
from tools.releases import COMMITS

# Run by the release, whose operator's commands alone know its schema.
SET_UP = """
import asyncio, json, sys
from cairn_db.database import open_as_owner
from cairn_identity.actions import credentials, grants, principals, scopes
from cairn_identity.rules import TokenTerms

async def set_up():
    async with open_as_owner(sys.argv[1]) as db:
        await scopes.create_scope(db, None, "acme/web")
        for name, role in (("wren", "writer"), ("mai", "maintainer")):
            await principals.create_user(db, "acme", name)
            await grants.give_grant(db, None, "acme", name, role, True)
        token = await credentials.create_token(db, None, "wren", TokenTerms(), "acme")
        print(json.dumps([token, await credentials.create_sign_in_link(db, "acme", "mai")]))

asyncio.run(set_up())
"""
# Which release is the gateway and the portal, and which the services behind them.
PAIRS = ["old", "old before new", "new before old", "new"]
PAGES = "/ /reviews /memories /memories?status=any /dashboard /audit /status /scopes /people /tokens /connections /new"


@dataclass
class Upgrade:
    release: releases.Release
    url: str
    folder: object
    fronts: dict = field(default_factory=dict)
    written: list = field(default_factory=list)  # by the release, before and during the migration

    def logs(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))


async def fill(upgrade, old):
    made = await asyncio.to_thread(subprocess.check_output, [*upgrade.release.python, "-c", SET_UP, upgrade.url])
    token, secret = json.loads(made)
    writer, browser = old.agent(token), await old.person().sign_in(f"{old.portal_url}/sign-in/{secret}")
    upgrade.team = team = Team(None, "acme/web", writer, writer, browser, writer)
    upgrade.rule = await team.approved("Retries stop after three attempts.", kind="convention", tags=["HTTP"])
    await writer.update(id=upgrade.rule["id"], expected_revision=1, body="Retries stop after five attempts.")
    await writer.flag(id=upgrade.rule["id"], revision=1, reason="The code says four.")
    former = await team.note("Builds run on Jenkins.")
    await writer.create(body="Builds run on Actions.", supersedes=former["id"], supersedes_revision=1)
    upgrade.guide = await team.note("# Guide\n\n## Caching\nZürich keeps a 缓存.\n\n## Queues\nJobs wait in Redis.")
    await writer.search(query="retries")  # so that its statements are prepared on the old schema
    await writer.list(scope="acme/web")


async def migrate_under_load(upgrade):
    async def keep_writing():
        while True:
            upgrade.written.append(await upgrade.team.note(f"Heron {len(upgrade.written)} flew during the migration."))
            assert await upgrade.team.writer.found("heron", mode="text")

    async def has_written():
        return upgrade.written

    async def keep_reading():
        while True:
            await upgrade.team.writer.list(scope="acme/web")

    async with in_background(keep_writing()), in_background(keep_reading()):
        await eventually(has_written)
        await migrate(upgrade.url)


async def start_replicas(upgrade, stack, old):
    """New replicas, and old ones that start on the new schema. Each release's edge also calls the other's services."""
    logins = await old.logins()
    inner = {age: {name: free_address() for name in ("identity", "memory", "search")} for age in ("old", "new")}
    embedder = free_address()

    def services(age):
        return [
            [name, {"listen": address, "database_url": logins[name], "embedder_address": embedder}]
            for name, address in inner[age].items()
        ]

    def edge(pair, behind):
        gateway, portal = free_address(), free_address()
        urls = {"public_url": f"http://{gateway}", "portal_url": f"http://{portal}"}
        upgrade.fronts[pair] = Instance(
            stack, urls | {"mcp_url": f"http://{gateway}/mcp"}, old.data, upgrade.url, old.db, old.http
        )
        shared = urls | {f"{name}_address": address for name, address in inner[behind].items()}
        return [["gateway", shared | {"listen": gateway}], ["portal", shared | {"listen": portal}]]

    workers = [
        ["embedder", {"listen": embedder, "database_url": logins["embedder"]}],
        ["mirror", {"listen": free_address(), "database_url": logins["mirror"]}],
    ]
    olds = services("old") + edge("old before new", "new")
    news = workers + services("new") + edge("new before old", "old") + edge("new", "new")
    async with asyncio.TaskGroup() as starting:
        for python, its, log in ((upgrade.release.python, olds, "old.log"), ([sys.executable, "-P"], news, "new.log")):
            starting.create_task(stack.enter_async_context(colocated(python, its, upgrade.folder / log)))
    for front in upgrade.fronts.values():
        for url in (front.mcp_url.removesuffix("/mcp"), front.portal_url):

            async def is_ready(url=url):
                return (await old.http.get(f"{url}/readyz")).is_success

            await eventually(is_ready)


@pytest.fixture(scope="module", params=COMMITS, ids="version {}".format)
async def upgrade(request, tmp_path_factory, new_database):
    upgrade = Upgrade(release_or_skip(request.param), new_database(), tmp_path_factory.mktemp("upgrade"))
    data = upgrade.folder / "data"
    up = [*upgrade.release.cairn, "up", "--data", data, "--port=0", "--portal-port=0", "--json"]
    async with AsyncExitStack() as stack:
        urls = await stack.enter_async_context(running(up, upgrade.folder / "up.log", database_url=upgrade.url))
        http = await stack.enter_async_context(httpx2.AsyncClient(trust_env=False, timeout=60))
        upgrade.fronts["old"] = old = Instance(stack, urls, data, upgrade.url, None, http)
        await fill(upgrade, old)
        await migrate_under_load(upgrade)
        old.db = await stack.enter_async_context(open_as_owner(upgrade.url))
        await start_replicas(upgrade, stack, old)
        yield upgrade
    assert "Traceback" not in (logs := upgrade.logs()), logs


@pytest.mark.parametrize("pair", PAIRS)
async def test_what_the_release_wrote_is_served(upgrade, pair):
    agent, rule = upgrade.fronts[pair].agent(upgrade.team.writer.token), upgrade.rule
    (hit,) = (await agent.search(query="retries", mode="text", tags=["HTTP"]))["results"]
    assert (hit["id"], hit["revision"], hit["approved_by"], hit["pending_revision"]) == (rule["id"], 1, "mai", 2)
    assert hit["flags"] == [{"kind": "reader", "count": 1}]
    assert await agent.found("zurich 缓存", mode="text") == [upgrade.guide["id"]]
    assert upgrade.written[-1]["id"] in await agent.found(f"heron {len(upgrade.written) - 1}", mode="text")
    assert "three attempts" in (await agent.brief(scope="acme/web"))["results"][0]["snippet"]
    again = await agent.create(body="Builds run on Actions.", scope="acme/web")
    assert not again["created"]
    await upgrade.fronts[pair].embedded()

    async def is_found_by_meaning():  # today's embedder may still be loading its model
        found = await agent.search(query="how often do we try again")
        return not found.get("degraded") and found["results"][0]["id"] == rule["id"]

    await eventually(is_found_by_meaning)


@pytest.mark.parametrize("pair", PAIRS)
async def test_each_pair_does_the_whole_job_and_every_other_sees_it(upgrade, pair):
    team = await new_team(await upgrade.fronts[pair].org())
    org, writer = team.org, team.writer
    await org.grant("mai", "", "maintainer", cascade=True)
    rule = await team.approved("Deploys freeze on Friday.", kind="convention", anchors=["deploy/"], tags=["ops"])
    edit = await writer.update(id=rule["id"], expected_revision=1, body="Deploys freeze on Thursday.")
    await team.maintainer.approve(edit["review"])
    await team.reader.flag(id=rule["id"], revision=2, reason="Not in December.")
    promotion = (await writer.promote(id=rule["id"], revision=2))["review"]
    replaced = await team.approved("Logs are kept for a week.")
    proposal = await writer.create(body="Logs are kept for a month.", supersedes=replaced["id"], supersedes_revision=1)
    retired = await team.note("Staging is shared.")
    await writer.retire(id=retired["id"], expected_revision=1, reason="It is gone.")
    rejected = await team.note("Tabs, not spaces.")
    await team.maintainer.reject(await writer.ask_review(rejected), "No.")
    await writer.promote(id=(await writer.write("Quokkas guard the cache."))["id"], revision=1, scope=team.scope)

    for front in upgrade.fronts.values():
        browser = await Org(front, org.name).browser("mai")
        pages = [f"/reviews/{review['id']}" for review in (promotion, proposal["review"])]
        pages += [f"/memories/{rule['id']}{part}" for part in ("", "/history", "/edit")]
        every_page = [*PAGES.split(), f"/scopes/{team.scope}", "/people/wren", *pages]
        for page in every_page if pair == "new" or front is upgrade.fronts[pair] else pages:
            assert (await browser.get(page)).status_code == 200, (page, upgrade.logs()[-3000:])
    for review in (promotion, proposal["review"]):
        await team.maintainer.approve(review)
    (await team.maintainer.post(f"/memories/{retired['id']}/restore", revision=1)).raise_for_status()

    for front in upgrade.fronts.values():
        agent = front.agent(writer.token)
        listed = await agent.list(status="any", group_by="status", as_of=datetime.now(UTC).isoformat())
        assert listed["groups"] == {"active": 4, "promoted": 2, "superseded": 1, "rejected": 1}
        (hit,) = (await agent.search(query="deploys", mode="text"))["results"]
        assert (hit["scope"], hit["trust"], hit["snippet"]) == (org.name, "approved", "Deploys freeze on Thursday.")
        assert len(await agent.found("quokka", mode="text")) == 1
        assert len((await agent.get(id=rule["id"], history=True))["history"]) == 2
        assert hit["id"] in [
            each["id"] for each in (await agent.brief(scope=team.scope, paths=["deploy/a"]))["results"]
        ]


async def test_the_release_serves_through_a_change_of_analyzer(upgrade, monkeypatch):
    """Its writes carry its own analyzer's number, by which the embedder finds them after the migration has ended."""
    old = upgrade.fronts["old"]
    team = await new_team(await old.org())
    memory = await team.note("Otters hold hands.")
    stamps = "SELECT analyzer FROM revisions WHERE memory_id = %(id)s::uuid"
    assert await old.sql(stamps, id=memory["id"]) == [{"analyzer": 1}]
    monkeypatch.setattr(terms, "ANALYZER_VERSION", 100)
    async with open_database(DatabaseSettings(database_url=(await old.logins())["embedder"]), "embedder") as db:
        await terms.refresh_terms(db.session(None))
    assert await old.sql(stamps, id=memory["id"]) == [{"analyzer": 100}]
    assert await team.reader.found("otter", mode="text") == [memory["id"]]
    await team.writer.update(id=memory["id"], expected_revision=1, body="Beavers build dams.")
    assert [await team.reader.found(word, mode="text") for word in ("otter", "beaver")] == [[], [memory["id"]]]


async def test_both_releases_mirrors_commit_each_event_once(upgrade, tmp_path):
    old, repository = upgrade.fronts["old"], Repository(tmp_path / "memory.git").create()
    team = await new_team(await old.org())
    await operator.add_mirror(old.db, team.scope, str(repository.path))
    for pair, front in upgrade.fronts.items():
        await front.agent(team.writer.token).write(f"Written through {pair}.", team.scope)

    async def is_current():
        return [mirror["state"] for mirror in await operator.list_mirrors(old.db)] == ["current"]

    await eventually(is_current)
    await operator.remove_mirror(old.db, team.scope)
    assert [kind for _, _, kind in repository.events()] == ["created"] * len(PAIRS)


@pytest.mark.parametrize("notes", [1, 60], ids=["at once", "in batches"])
async def test_a_scope_that_the_release_deletes_is_hidden_from_both_and_erased(upgrade, notes):
    old = upgrade.fronts["old"]
    team = await new_team(await old.org())
    await team.org.grant("mai", "", "maintainer", cascade=True)
    memories = [await team.note(f"Dodo {number}.") for number in range(notes)]
    (await team.maintainer.post(f"/scopes/{team.scope}/-/delete", confirmation=team.scope)).raise_for_status()
    await team.org.grant("wren", "web", "writer")
    for front in upgrade.fronts.values():
        agent = front.agent(team.writer.token)
        assert await agent.found("dodo", mode="text") == []
        assert (await agent.refusal("memory_get", id=memories[-1]["id"]))["error"] == "not_found"

    async def is_erased():
        return not await old.sql("SELECT FROM memories WHERE scope = %(scope)s", scope=team.scope)

    await eventually(is_erased, 60 if notes > 1 else 0)


async def test_the_releases_commands_work_against_todays_server(upgrade, tmp_path):
    team = await new_team(await upgrade.fronts["new"].org())
    await team.approved("Deploy on Tuesdays.", kind="convention", anchors=["deploy.sh"])
    (home := tmp_path / "home").mkdir()
    repo = tmp_path / "repo"
    write_files(repo, {"deploy.sh": "", "docs/adr/0001-queue.md": "# Use Redis\n\nStatus: accepted\n\nIt is simple.\n"})
    subprocess.run(["git", "init", "-q", repo], check=True)
    variables = environment(url=team.writer.mcp_url, token=team.writer.token, scope=team.scope, hook_timeout=60)
    variables = {name: value for name, value in variables.items() if not name.startswith("XDG_")} | {"HOME": str(home)}

    def run(arguments):
        command = [*upgrade.release.cairn, *arguments.split()]
        ran = subprocess.run(command, cwd=repo, env=variables, capture_output=True, text=True, timeout=120)
        assert ran.returncode == 0, ran
        return ran.stdout

    run(f"connect claude-code --scope {team.scope}")
    run("doctor")
    run("import docs/adr --request-review")
    run("import docs/adr")
    assert [row["latest_revision"] for row in (await team.writer.list(kinds=["decision"]))["results"]] == [1]
    assert "Use Redis" in run("search redis")
    assert "Tuesdays" in json.loads(run("brief --hook claude-code"))["hookSpecificOutput"]["additionalContext"]
    run("check")
    run(f"export --output {tmp_path / 'export'}")
    assert len(list((tmp_path / "export").rglob("*.md"))) >= 2


def test_the_releases_operator_commands_leave_the_newer_schema_alone(upgrade):
    if len(list(upgrade.release.folder.glob("db/cairn_db/migrations/*.sql"))) == len(known_migrations()):
        pytest.skip("the schema has not changed since this release")
    command = [*upgrade.release.cairn, "admin", "migrate"]
    ran = subprocess.run(command, env=environment(database_url=upgrade.url), capture_output=True, text=True)
    assert ran.returncode == 1 and "written by a newer Cairn" in ran.stderr


def test_the_release_decodes_every_memory_and_would_notice_a_new_key(upgrade):
    assert undecodable(upgrade.release, upgrade.url) == ""
    with psycopg.connect(upgrade.url, autocommit=True) as sql:
        change = "UPDATE cairn.reviews SET requested_by = requested_by {}"
        sql.execute("SET session_replication_role = replica")
        sql.execute(change.format("|| '{\"novel\": 1}'"))
        try:
            assert re.search("no .novel. field", undecodable(upgrade.release, upgrade.url))
        finally:
            sql.execute(change.format("- 'novel'"))


def test_a_copy_without_history_says_what_it_lacks(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    monkeypatch.setattr(releases, "_ROOT", tmp_path)
    monkeypatch.setenv("CAIRN_CACHE_DIR", str(tmp_path / "cache"))
    with pytest.raises(releases.NoHistory, match=f"git fetch origin {COMMITS[1]}"):
        releases.released(1)
