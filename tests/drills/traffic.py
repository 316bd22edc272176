"""A light, steady load, and the count of what it lost."""

import asyncio
import json
import re
import secrets
import time
from collections import Counter
from contextlib import asynccontextmanager

import httpx2
import psycopg

from tests.drills.release import until
from tests.support.clients import Agent, Refused
from tests.support.drill import PATIENCE_S, outcome_of

_SCOPE = "busy"
_STORED = {
    "notes": "SELECT body FROM revisions WHERE body LIKE 'Build %'",
    "tasks": "SELECT body FROM revisions WHERE body LIKE 'Task %'",
    "claims": "SELECT id::text FROM task_claims",
    "reports": "SELECT memory_id::text FROM tasks WHERE state = 'done'",
    "rows": "SELECT cells ->> 'name' FROM table_rows",
}


class Traffic:
    """Agents who send a call again until it is answered. Each call has a new connection."""

    def __init__(self, release, agent, report):
        self._release, self._agent, self._report = release, agent, report
        self._workers = [self._write_and_search]
        self._acknowledged = {}  # by the keys of _STORED
        self._reviews = []
        self.failures, self._degraded, self._pause_s = Counter(), Counter(), 0

    async def _insist(self, tool, **arguments):
        began = time.monotonic()
        while True:
            try:
                result = await self._agent.call(tool, **arguments)
                self._pause_s = max(self._pause_s, time.monotonic() - began)
                return result
            except (Refused, httpx2.HTTPError) as failure:
                print(f"{time.strftime('%T')} {tool}: {failure!r}", file=self._report.failures, flush=True)
                self.failures[str(outcome_of(failure))] += 1
                assert time.monotonic() - began < PATIENCE_S, failure
            await asyncio.sleep(0.25)

    def _note(self, kind, value):
        self._acknowledged.setdefault(kind, []).append(value)

    async def _write_and_search(self, word):
        # Every tenth asks for a review, and is long enough for the comparer's model.
        asks = len(self._acknowledged.get("notes", ())) % 10 == 0
        body = f"Build {word} needs a warm cache." if asks else f"Build {word}"
        created = await self._insist("memory_create", body=body, scope=_SCOPE, request_id=word, request_review=asks)
        self._note("notes", body)
        self._reviews += [word] * asks
        await asyncio.sleep(1)
        answer = await self._insist("memory_search", query=word)
        assert created["memory"]["id"] in [hit["id"] for hit in answer["results"]], answer
        if why := answer.get("degraded"):
            self._degraded[re.sub(r"\d+", "N", why)] += 1

    async def _finish_a_task(self, word):
        await self._insist("memory_create", body=f"Task {word}", kind="task", scope=_SCOPE, request_id=word)
        self._note("tasks", f"Task {word}")
        claim = (await self._insist("task_claim", scope=_SCOPE, request_id=word))["claim"]["id"]
        self._note("claims", claim)
        self._note("reports", (await self._insist("task_report", claim=claim, state="done", request_id=word))["id"])
        await asyncio.sleep(3)

    async def _add_a_row(self, word):
        await self._insist("table_write", table="builds", scope=_SCOPE, rows=[{"name": word}], request_id=word)
        self._note("rows", word)
        await asyncio.sleep(0.5)

    async def add_tasks_and_rows(self):
        """The table has no key, so a write that ran twice would show."""
        table = {"kind": "table", "title": "builds", "spec": {"fields": [{"name": "name"}]}}
        await self._agent.write("Each build.", _SCOPE, **table)
        self._workers += [self._finish_a_task, self._add_a_row]

    async def goes_on(self, notes=3):
        wanted = len(self._acknowledged.get("notes", ())) + notes

        async def are_written():
            return len(self._acknowledged.get("notes", ())) >= wanted

        await until(are_written, "more writes")

    async def sql(self, query):
        url = self._release.postgres.superuser_url
        async with await psycopg.AsyncConnection.connect(url, options="-c search_path=cairn") as connection:
            return [value for (value,) in await (await connection.execute(query)).fetchall()]

    @asynccontextmanager
    async def during(self, step, may_fail_with=()):
        """Afterwards, all that was ever acknowledged must be stored once."""
        self.failures, self._degraded, self._pause_s = Counter(), Counter(), 0
        done, began, before = asyncio.Event(), time.monotonic(), sum(map(len, self._acknowledged.values()))

        async def repeat(work):
            while not done.is_set():
                await work(secrets.token_hex(6))

        async with asyncio.TaskGroup() as tasks:
            for work in self._workers:
                tasks.create_task(repeat(work))
            await self.goes_on(1)
            yield
            await self.goes_on()
            done.set()
        lost, doubled = [], []
        for kind, values in self._acknowledged.items():
            stored = Counter(await self.sql(_STORED[kind]))
            lost += [value for value in values if not stored[value]]
            doubled += [value for value in values if stored[value] > 1]
        self._report.add(
            step,
            seconds=time.monotonic() - began,
            writes=sum(map(len, self._acknowledged.values())) - before,
            lost=len(lost),
            pause_s=self._pause_s,
            remarks=dict(self.failures + self._degraded),
        )
        assert (lost, doubled) == ([], [])
        assert self.failures.keys() <= {*may_fail_with}
        assert "Traceback" not in await self._release.logs()

    async def workers_catch_up(self):
        """Each note gets its vectors, its comparison and its commit, and each request for review its webhook."""
        outside, status = self._release.outside, {}

        async def is_drained():
            status.update(json.loads(await self._release.admin("status", "--json")))
            return not any(count for name, count in status.items() if name.endswith("backlog") or name == "outbox")

        await until(is_drained, status)
        assert not status["dead_letters"] and not status["workers_off"], status
        assert not await self.sql("SELECT key FROM memories WHERE kind = 'fact' EXCEPT SELECT memory_key FROM vectors")
        in_files = outside.repository.git("grep", "-h", "^Build ", "main").splitlines()
        assert sorted(in_files) == sorted(self._acknowledged["notes"])
        delivered = json.dumps(outside.webhook.accepted)
        assert self._reviews and not [word for word in self._reviews if word not in delivered]


class Report:
    def __init__(self, failures):
        self.failures, self._steps = failures, []  # a file for each call that failed

    def add(self, step, *, seconds, writes, lost, pause_s, remarks):
        line = f"{step}: {seconds:.0f} s, {writes} writes, {lost} lost, longest pause {pause_s:.1f} s. {remarks or ''}"
        self._steps.append((pause_s, step, writes, lost, line))
        print(f"\n{line}")

    def summary(self):
        if not self._steps:
            return "No step ran under load."
        (pause_s, step, *_), (*_, writes, lost, lines) = max(self._steps), zip(*self._steps, strict=True)
        total = f"Acknowledged writes: {sum(writes)}. Lost: {sum(lost)}. Longest pause: {pause_s:.1f} s ({step})."
        return "\n".join([*lines, total])


@asynccontextmanager
async def new_traffic(release, report):
    """In an organization of its own, made with the commands of the release that is installed."""
    await release.admin("scope", "create", _SCOPE)
    await release.admin("user", "create", _SCOPE, "wren")
    await release.admin("grant", _SCOPE, "wren", "writer")
    await release.admin("mirror", "add", _SCOPE, release.outside.git_url)
    await release.admin("webhook", "add", _SCOPE, release.outside.webhook_url)
    token = await release.admin("token", "create", _SCOPE, "wren")
    async with httpx2.AsyncClient(trust_env=False, timeout=60) as http:
        yield Traffic(release, Agent(http, release.urls["mcp_url"], token, {"Connection": "close"}), report)
