"""A steady load on the mesh, and the checker that says whether a fault lost any of it."""

import asyncio
import itertools
import time
from collections import Counter
from contextlib import asynccontextmanager
from functools import partial

import httpx2

from cairn_core.kinds.tiles import MAX_TILES
from cairn_db.operator import status as operator
from cairn_identity.actions import credentials
from cairn_identity.policy import TokenTerms
from tests.support.clients import Agent, Refused, eventually

HANG_S = 45  # far past every deadline, so that a slow machine is not taken for a hang
PATIENCE_S = 180


def outcome_of(failure):
    if isinstance(failure, Refused):
        return failure.fields.get("error", str(failure))
    if isinstance(failure, httpx2.HTTPStatusError):
        return {401: "unauthenticated", 503: "unavailable"}.get(failure.response.status_code, failure)
    return "cut off"


class Balanced:
    """An agent behind a load balancer, which moves on from a gateway that takes no connection."""

    def __init__(self, instance, token):
        gateways = instance.mesh.replicas["gateway"]
        self.agents = [Agent(instance.http, f"http://{gateway.address}/mcp", token) for gateway in gateways]
        self._turns = itertools.count()

    async def call(self, tool, **arguments):
        """Returns the outcome's name, and the result if there is one."""
        first = next(self._turns) % len(self.agents)
        for agent in self.agents[first:] + self.agents[:first]:
            try:
                result = await asyncio.wait_for(
                    agent.call(tool if "_" in tool else f"memory_{tool}", **arguments), HANG_S
                )
                return "degraded" if result.get("degraded") else "ok", result
            except httpx2.ConnectError:
                continue
            except (httpx2.HTTPError, Refused) as failure:
                return outcome_of(failure), None
            except TimeoutError:
                return "hang", None
        return "no gateway", None


class Load:
    """Writers and a task's worker, who repeat a call until it is acknowledged, and a searcher."""

    def __init__(self, agent, scopes, chance):
        self.agent, self.scopes, self.chance = agent, scopes, chance
        self.outcomes = Counter()
        self.slowest_s = 0
        self.texts = []  # (memory, revision, body) of each acknowledged write
        self.retired = set()
        self.finished = []  # the tasks that were reported as done
        self.rows = []  # the names of those that were acknowledged
        self.files = []  # the texts of those that were acknowledged
        self.tiles = []  # the titles of those that were pinned
        self._numbers = itertools.count(1)

    async def _call(self, tool, **arguments):
        started = time.monotonic()
        outcome, result = await self.agent.call(tool, **arguments)
        self.outcomes[outcome] += 1
        self.slowest_s = max(self.slowest_s, time.monotonic() - started)
        return result

    async def _insist(self, tool, **arguments):
        return (await eventually(lambda: self._call(tool, **arguments), PATIENCE_S))["memory"]

    async def write(self, tool="create", words="", **arguments):
        body = f"Drill note mark_{next(self._numbers)}_x about {self.chance.choice(['queues', 'caches'])}. {words}"
        memory = await self._insist(tool, body=body.strip(), **arguments)
        self.texts.append((memory["id"], memory["revision"], body.strip()))
        return memory

    async def _keep_writing(self, stop):
        while not stop.is_set():
            memory, roll = await self.write(scope=self.chance.choice(self.scopes)), self.chance.random()
            if roll < 0.3:
                await self.write("update", id=memory["id"], expected_revision=1)
            elif roll < 0.4:
                await self._insist("retire", id=memory["id"], expected_revision=1)
                self.retired.add(memory["id"])
            await asyncio.sleep(0.15)

    async def _keep_finishing_tasks(self, stop):
        while not stop.is_set():
            name = f"Drill task {next(self._numbers)}"
            await self._insist("create", body=name, kind="task")
            claimed = await eventually(partial(self._call, "task_claim", request_id=name), PATIENCE_S)
            report = {"claim": claimed["claim"]["id"], "state": "done", "note": name, "request_id": name}
            self.finished.append((await eventually(partial(self._call, "task_report", **report), PATIENCE_S))["id"])
            await asyncio.sleep(0.3)

    async def _keep_adding_rows(self, stop):
        """With no key, so that a write that ran twice would show."""
        await self._insist(
            "create", body="Drill rows", kind="table", title="drill", spec={"fields": [{"name": "name"}]}
        )
        while not stop.is_set():
            name = f"row {next(self._numbers)}"
            write = partial(self._call, "table_write", table="drill", rows=[{"name": name}], request_id=name)
            await eventually(write, PATIENCE_S)
            self.rows.append(name)
            await asyncio.sleep(0.5)

    async def _keep_adding_files_and_tiles(self, stop):
        while not stop.is_set():
            name = f"Drill file {next(self._numbers)}"
            await self._insist("create", body=name, files=[{"path": "drill.txt", "text": name}])
            self.files.append(name)
            if len(self.tiles) < MAX_TILES and len(self.files) % 2:
                await eventually(partial(self._call, "table_pin", table="memories", title=name), PATIENCE_S)
                self.tiles.append(name)
            await asyncio.sleep(1)

    async def _keep_searching(self, stop):
        while not stop.is_set():
            await self._call("search", query="what about queues")
            await asyncio.sleep(0.1)

    async def goes_on(self, calls=8):
        """Waits until that many more calls have ended, in whatever way."""
        wanted = self.outcomes.total() + calls

        async def have_ended():
            return self.outcomes.total() >= wanted

        await eventually(have_ended, PATIENCE_S)

    async def meets(self, outcome):
        wanted = self.outcomes[outcome] + 1

        async def has_met():
            return self.outcomes[outcome] >= wanted

        await eventually(has_met, PATIENCE_S)

    @asynccontextmanager
    async def running(self):
        self.outcomes, self.slowest_s, stop = Counter(), 0, asyncio.Event()
        async with asyncio.TaskGroup() as tasks:
            for work in (self._keep_writing, self._keep_writing, self._keep_finishing_tasks, self._keep_searching):
                tasks.create_task(work(stop))
            tasks.create_task(self._keep_adding_rows(stop))
            tasks.create_task(self._keep_adding_files_and_tiles(stop))
            await self.goes_on(3)
            yield
            await self.goes_on(3)
            stop.set()


class Checker:
    def __init__(self, org, load, repository):
        self.org, self.cairn, self.load, self.repository = org, org.instance, load, repository
        self._searched = 0

    async def doomed_token(self):
        """A token that every replica has seen at work, and the call that revokes it."""
        token = await credentials.create_token(self.cairn.db, None, "dev", TokenTerms(client="doomed"), self.org.name)
        assert await self.outcomes_everywhere(token) == {"ok"}
        return token

    async def revoke(self):
        await self.cairn.sql("UPDATE credentials SET revoked_at = now() WHERE client = 'doomed' AND revoked_at IS NULL")

    async def outcomes_everywhere(self, token):
        """Each gateway takes its peers in turn, so two calls through each reach every replica."""
        agent = Balanced(self.cairn, token)
        calls = [("list", {"limit": 1})] * 4 + [("search", {"query": "queues", "mode": "text"})] * 4
        return {outcome for outcome, _ in await asyncio.gather(*(agent.call(tool, **given) for tool, given in calls))}

    async def is_drained(self):
        status = await operator.status(self.cairn.db)
        return not (status["embedding_backlog"] or status["mirror_backlog"] or status["outbox"])

    async def check(self):
        await eventually(self.is_drained, PATIENCE_S)
        assert (await operator.status(self.cairn.db))["dead_letters"] == 0
        await self._each_write_exists_once()
        await self._each_task_was_done_once()
        stored = await self.cairn.sql("SELECT cells ->> 'name' AS name FROM table_rows ORDER BY place")
        assert [row["name"] for row in stored] == self.load.rows
        await self._each_file_and_tile_exists_once()
        await self._each_is_searchable()
        await self._commits_are_in_order()

    async def _each_write_exists_once(self):
        stored = await self.cairn.sql(
            "SELECT m.id::text, r.number, r.body, m.status, EXISTS (SELECT FROM vectors WHERE memory_key = m.key) AS"
            " has_vectors FROM memories m JOIN revisions r ON r.memory_id = m.id WHERE m.scope = ANY (%(scopes)s)",
            scopes=self.load.scopes,
        )
        assert sorted((row["id"], row["number"], row["body"]) for row in stored) == sorted(self.load.texts)
        assert {row["id"] for row in stored if row["status"] == "retired"} == self.load.retired
        assert all(row["has_vectors"] for row in stored)

    async def _each_task_was_done_once(self):
        stored = await self.cairn.sql(
            "SELECT memory_id::text AS id, t.state, c.state AS claim_state FROM tasks t"
            " LEFT JOIN task_claims c USING (memory_id) LEFT JOIN task_notes USING (memory_id) ORDER BY key"
        )
        assert [tuple(row.values()) for row in stored] == [(task, "done", "done") for task in self.load.finished]

    async def _each_file_and_tile_exists_once(self):
        files = await self.cairn.sql("SELECT bytes FROM blob_uses JOIN blobs USING (scope_id, sha256)")
        assert sorted(row["bytes"].decode() for row in files) == sorted(self.load.files)
        assert [
            row["title"] for row in await self.cairn.sql("SELECT title FROM tiles ORDER BY place")
        ] == self.load.tiles

    async def _each_is_searchable(self):
        newest = {memory: body for memory, _, body in self.load.texts[self._searched :]}
        self._searched = len(self.load.texts)
        for memory in newest.keys() - self.load.retired:
            outcome, found = await self.load.agent.call("search", query=newest[memory].split()[2], mode="text", limit=1)
            assert (outcome, found and [hit["id"] for hit in found["results"]]) == ("ok", [memory])

    async def _commits_are_in_order(self):
        events = await self.cairn.sql(
            "SELECT path, seq, type FROM events JOIN scopes s ON s.id = scope_id WHERE path = ANY (%(scopes)s)"
            " ORDER BY path, seq",
            scopes=self.load.scopes,
        )
        assert len(events) == len(self.load.texts) + len(self.load.retired)
        commits = [event for event in self.repository.events() if event[0] in self.load.scopes]
        by_scope = sorted(commits, key=lambda event: event[0])  # stable, so commit order stays
        assert by_scope == [tuple(event.values()) for event in events]
        in_files = self.repository.git("grep", "-h", "^Drill note", "main").splitlines()
        assert sorted(in_files) == sorted({memory: body for memory, _, body in self.load.texts}.values())
