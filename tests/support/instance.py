"""A running Cairn, and organizations in it."""

import asyncio
import itertools
import json
import multiprocessing
import os
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from cairn_api.v1.embedder_pb2 import EmbedQueryRequest
from cairn_api.v1.embedder_pb2_grpc import EmbedderServiceStub
from cairn_core.data_folder import DataFolder
from cairn_core.errors import Unavailable
from cairn_db.database import open_as_owner
from cairn_db.operator.logins import provision_logins
from cairn_identity.actions import credentials, grants, principals, scopes
from cairn_identity.policy import TokenTerms
from cairn_runtime.rpc import call, channel
from tests.support.clients import Agent, Person, eventually, http_client
from tools.forks import Fork
from tools.mesh import running_mesh

CAIRN = (sys.executable, "-m", "cairn_cli")

multiprocessing.set_forkserver_preload(["tools.preloaded", "tests.support.patient"])

_org_numbers = itertools.count(1)


def environment(**settings):
    """The developer's own settings must not reach a test, but their download cache may."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("CAIRN_") or k == "CAIRN_CACHE_DIR"}
    inherited["TZ"] = inherited["PGTZ"] = "Asia/Tokyo"  # nothing may depend on the zone
    settings.setdefault("comparer", "none")  # it would take the processor, and add links that no test asked for
    settings.setdefault("cores", 1)  # many services share this machine
    settings.setdefault("query_embedding_timeout_s", 5)  # a busy machine must not turn a search to text mode
    settings.setdefault("log_unsafe_text", "true")  # so that a failing test shows why
    return inherited | {f"CAIRN_{name.upper()}": str(value) for name, value in settings.items() if value is not None}


@dataclass
class Ran:
    status: int
    out: str
    err: str


async def run_cairn(*arguments, cwd=None, **settings):
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        process = Fork(arguments, environment(**settings), out, err, cwd)
        try:
            await asyncio.wait_for(process.wait(), 120)
        finally:
            await stop(process)
        return Ran(process.returncode, out.read_bytes().decode(), err.read_bytes().decode())


async def stop(process):
    if process.returncode is None:
        process.terminate()
    return await process.wait()


@asynccontextmanager
async def cairn_up(data, *arguments, **settings):
    """Yields the process and what it printed when ready. Its log is `up.log` beside the data folder."""
    command = ["up", "--data", data, "--port", "0", "--portal-port", "0", "--json", *arguments]
    log, out = data.parent / "up.log", data.parent / f"{data.name}.out"
    out.write_text("")
    process = Fork(command, environment(**settings), out, log)

    async def printed():
        assert process.returncode is None, log.read_text()
        return out.read_text().endswith("\n") and json.loads(out.read_text())

    try:
        yield process, await eventually(printed, 300)
    finally:
        await stop(process)


class Instance:
    def __init__(self, stack, urls, data, database_url, db, http):
        self._stack, self.data, self.database_url, self.db, self.http = stack, data, database_url, db, http
        self.mcp_url, self.portal_url = urls["mcp_url"], urls["portal_url"]
        self._finished_orgs = []

    async def admin(self, *arguments):
        return await run_cairn("admin", "--data", self.data, *arguments, database_url=self.database_url)

    def log(self):
        return "".join(path.read_text() for path in sorted(self.data.parent.glob("*.log")))

    async def logins(self):
        """Each service's own database URL."""
        return await provision_logins(self.database_url, DataFolder(self.data).key())

    async def sql(self, query, **params):
        """As the owner, who sees everything."""
        return await self.db.session(None).rows(query, **params)

    async def hold_long_texts(self, scope):
        """Only the shared instance holds any back."""

    async def release_long_texts(self):
        pass

    async def embedded(self):
        await self.release_long_texts()

        async def is_drained():
            return not await self.sql(
                "SELECT FROM (SELECT * FROM models ORDER BY id DESC LIMIT 1) newest WHERE NOT is_active OR 0 < "
                "embedding_backlog(id, ARRAY(SELECT s.id FROM scopes s JOIN scopes o ON o.id = s.org_id "
                "WHERE o.path <> ALL (%(finished)s::text[])))",
                finished=self._finished_orgs,
            )

        await eventually(is_drained, 600)

    async def mesh_is_ready(self, with_model):
        """As `cairn up --json` waits: until calls get through, and every embedder has its model."""
        for replica in self.mesh.replicas["gateway"] + self.mesh.replicas["portal"]:

            async def is_ready(address=replica.address):
                return (await self.http.get(f"http://{address}/readyz")).is_success

            await eventually(is_ready)
        for replica in self.mesh.replicas["embedder"] if with_model else ():
            async with channel(replica.address) as embedder:

                async def has_model(stub=EmbedderServiceStub(embedder)):  # noqa: B008
                    with suppress(Unavailable):
                        return await call(stub.EmbedQuery, EmbedQueryRequest(text="ready"))

                await eventually(has_model, 300)

    async def reranker_loaded(self, agent, query_with_a_hit):
        async def is_loaded():
            return (await agent.search(query=query_with_a_hit, mode="precise"))["mode"] == "precise"

        await eventually(is_loaded, 300)

    async def skip_backlog(self, org):
        """What a finished test wrote needs no vectors, and the next test that wants its own would wait for them."""
        self._finished_orgs.append(org.name)
        behind = await self.sql(
            "SELECT n.consumer, c.scope_id, c.last_event "
            "FROM (SELECT DISTINCT consumer FROM cursors WHERE consumer LIKE 'embedder%%') n, "
            "scope_counters c JOIN scopes s ON s.id = c.scope_id JOIN scopes o ON o.id = s.org_id "
            "WHERE o.path = %(org)s AND c.last_event > "
            "coalesce((SELECT seq FROM cursors WHERE (consumer, scope_id) = (n.consumer, c.scope_id)), 0)",
            org=org.name,
        )
        for cursor in behind:  # one row at a time, or this could deadlock with the embedder
            await self.sql(
                "INSERT INTO cursors VALUES (%(consumer)s, %(scope_id)s, %(last_event)s) "
                "ON CONFLICT (consumer, scope_id) DO UPDATE SET seq = excluded.seq",
                **cursor,
            )

    def agent(self, token):
        return Agent(self.http, self.mcp_url, token)

    def person(self):
        person = Person(self.portal_url)
        self._stack.push_async_callback(person.http.aclose)
        return person

    async def org(self, name=None):
        org = Org(self, name or f"org{next(_org_numbers)}")
        await org.scope("")
        return org


@asynccontextmanager
async def reaching(urls, data, database_url, kind=Instance):
    async with AsyncExitStack() as stack:
        db = await stack.enter_async_context(open_as_owner(database_url))
        http = await stack.enter_async_context(http_client())
        yield kind(stack, urls, data, database_url, db, http)


@asynccontextmanager
async def running_instance(data, database_url, kind=Instance, **settings):
    async with (
        cairn_up(data, database_url=database_url, **{"rate_limit": 0, **settings}) as (_, urls),
        reaching(urls, data, database_url, kind) as instance,
    ):
        yield instance


@asynccontextmanager
async def mesh_instance(data, database_url, replicas=1, kind=Instance, **settings):
    """Its processes are in `instance.mesh`."""
    variables = environment(**{"rate_limit": 0, **settings})
    async with (
        running_mesh(DataFolder(data), data.parent, database_url, variables, replicas) as mesh,
        reaching(mesh.urls, data, database_url, kind) as instance,
    ):
        instance.mesh = mesh
        await instance.mesh_is_ready(with_model=settings.get("embedder") != "none")
        yield instance


class Org:
    """Set up through the operator's own actions. Paths are relative to the organization: `org / "web"`."""

    def __init__(self, instance, name):
        self.instance, self.db, self.name = instance, instance.db, name

    def __truediv__(self, path):
        return f"{self.name}/{path}".rstrip("/")

    async def scope(self, path, description=""):
        scope = (await scopes.create_scope(self.db, None, self / path, description))[0]
        await self.instance.hold_long_texts(scope)
        return scope

    async def grant(self, name, path, role, cascade=False):
        await grants.give_grant(self.db, None, await self.scope(path), name, role, cascade)

    async def revoke(self, name, path):
        assert await grants.revoke_grant(self.db, None, self / path, name)

    async def token(self, name, **terms):
        return self.instance.agent(await credentials.create_token(self.db, None, name, TokenTerms(**terms), self.name))

    async def user(self, name, path=None, role="writer", cascade=False):
        """Returns an agent that holds their token."""
        await principals.create_user(self.db, self.name, name)
        if path is not None:
            await self.grant(name, path, role, cascade)
        return await self.token(name, client="laptop")

    async def link(self, name):
        return f"{self.instance.portal_url}/sign-in/{await credentials.create_sign_in_link(self.db, self.name, name)}"

    async def browser(self, name):
        return await self.instance.person().sign_in(await self.link(name))


@dataclass
class Team:
    """One scope, with a writer's agent, a reader's agent, and a maintainer's browser and agent."""

    org: Org
    scope: str
    writer: Agent
    reader: Agent
    maintainer: Person
    maintainers_agent: Agent

    async def note(self, body, **fields):
        return await self.writer.write(body, self.scope, **fields)

    async def approved(self, body, **fields):
        memory = await self.note(body, **fields)
        await self.maintainer.approve(await self.writer.ask_review(memory))
        return await self.writer.read(memory)


async def new_team(org):
    writer, reader = await org.user("wren", "web"), await org.user("rui", "web", "reader")
    maintainers_agent = await org.user("mai", "web", "maintainer")
    return Team(org, org / "web", writer, reader, await org.browser("mai"), maintainers_agent)
