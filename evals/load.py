"""Mixed traffic from 200 agents in 20 organizations, on loopback. For part of it, one more principal floods."""

import argparse
import asyncio
import json
import random
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import aiohttp
import psycopg

from cairn_db.database import Database
from cairn_identity.actions import credentials, grants, principals
from cairn_identity.policy import TokenTerms
from evals import filler
from evals.metrics import p50_p95_ms
from evals.portal_client import PortalClient, sign_in_link
from evals.scratch import Scratch, scratch_cairn

_ORGS = 20
_AGENTS_PER_ORG = 10
_NOTES_PER_ORG = 200
_ROWS_PER_ORG = 200
_MEAN_PAUSE_S = 8  # so 25 calls a second in all
_FLOODING_CONNECTIONS = 8
_PHASES = ("warm-up", "calm", "flood", "calm again")

_FIELDS = [{"name": "name", "type": "string"}, {"name": "owner", "type": "string"}, {"name": "cost", "type": "number"}]
_TABLE = {"kind": "table", "title": "services", "body": "Costs.", "spec": {"fields": _FIELDS, "primary_key": ["name"]}}
_RULE = {"kind": "convention", "body": "Use pnpm.", "triggers": [{"on": "command", "pattern": "^npm install"}]}
_SKILL_FILE = {"path": "SKILL.md", "text": "---\nname: release\ndescription: Makes a release.\n---\nTag it, then push."}
_SKILL = {"kind": "skill", "title": "release", "body": "Makes a release.", "files": [_SKILL_FILE]}


@dataclass
class Traffic:
    url: str
    http: aiohttp.ClientSession
    phase: str = _PHASES[0]
    seconds: dict[str, list[float]] = field(default_factory=lambda: {phase: [] for phase in _PHASES})
    outcomes: Counter[str] = field(default_factory=Counter)

    async def call(self, token: str, tool: str, **arguments: Any) -> Any:
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json",
            "MCP-Protocol-Version": "2025-06-18",
        }
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        async with self.http.post(self.url, json=body, headers=headers) as response:
            result = (await response.json()).get("result", {})
        error = json.loads(result["content"][0]["text"])["error"] if result.get("isError") else ""
        self.outcomes[error or str(response.status)] += 1
        return result.get("structuredContent")

    async def flood(self, token: str) -> None:
        """Ignores Retry-After."""
        while self.phase == "flood":
            await self.call(token, "memory_search", query="how is the file closed")


class _Agent:
    """Each step is one call, as an agent or its hooks would make it."""

    def __init__(self, traffic: Traffic, org: str, token: str) -> None:
        self._traffic, self._call = traffic, partial(traffic.call, token, scope=org)
        self._call_by_id = partial(traffic.call, token)
        self._chance, self._notes, self._questions = random.Random(token), filler.notes(token), filler.questions(200)
        self._note: Any = None
        self._claim: Any = None

    async def search(self) -> None:
        await self._call("memory_search", query=self._chance.choice(self._questions))

    async def recall(self) -> None:
        await self._call("memory_recall", task=self._chance.choice(self._questions), unasked=True)

    async def read(self) -> None:
        await self._call(self._chance.choice(["memory_list", "memory_brief", "memory_rules", "memory_skills"]))

    async def write(self) -> None:
        body = next(self._notes).body
        if self._note and self._chance.random() < 0.5:
            memory = self._note["memory"]
            edit = {"id": memory["id"], "expected_revision": memory["latest_revision"]}
            self._note = await self._call_by_id("memory_update", **edit, body=body)
        else:
            self._note = await self._call("memory_create", body=body)

    async def work_on_task(self) -> None:
        if self._claim:
            await self._call_by_id("task_report", claim=self._claim["id"], state="done", note="Done.")
            self._claim = None
        elif self._chance.random() < 0.5:
            await self._call("memory_create", kind="task", body=next(self._notes).body)
        else:
            self._claim = (await self._call("task_claim", lease_s=3600) or {}).get("claim")

    async def use_table(self) -> None:
        if self._chance.random() < 0.5:
            await self._call("table_write", table="services", rows=[_row(self._chance.randrange(_ROWS_PER_ORG))])
        else:
            await self._call("table_query", table="services", metric="sum", of="cost", group_by=["owner"])

    async def run(self) -> None:
        shares = {self.search: 3, self.recall: 2, self.read: 2, self.write: 1, self.work_on_task: 1, self.use_table: 1}
        while True:
            await asyncio.sleep(self._chance.expovariate(1 / _MEAN_PAUSE_S))
            (step,), started = self._chance.choices(list(shares), list(shares.values())), time.perf_counter()
            await step()
            self._traffic.seconds[self._traffic.phase].append(time.perf_counter() - started)


def _row(number: int) -> dict[str, Any]:
    return {"name": f"service-{number}", "owner": f"team{number % 10}", "cost": random.randrange(1000)}


def _share(cairn: Scratch, org: str) -> None:
    """Notes, a table, and an approved rule and skill."""
    filler.fill(cairn, token := cairn.new_org(org), org, _NOTES_PER_ORG)
    client, person = cairn.client(token), PortalClient(sign_in_link(cairn, org, "dev"))
    client.call("memory_create", scope=org, **_TABLE)
    client.call("table_write", scope=org, table="services", rows=list(map(_row, range(_ROWS_PER_ORG))))
    for content in (_RULE, _SKILL):
        memory = client.call("memory_create", scope=org, **content)["memory"]
        person.post(f"/memories/{memory['id']}/approve", revision=1)
    client.close()
    person.close()


def _populate(cairn: Scratch) -> list[tuple[str, str]]:
    async def add_agents(db: Database) -> list[tuple[str, str]]:
        tokens = []
        for org in orgs:
            for name in (f"agent{number}" for number in range(_AGENTS_PER_ORG)):
                await principals.create_user(db, org, name)
                await grants.give_grant(db, None, org, name, "writer", cascades=False)
                tokens.append((org, await credentials.create_token(db, None, name, TokenTerms(), org)))
        return tokens

    orgs = [f"org{number}" for number in range(_ORGS)]
    for org in orgs:
        _share(cairn, org)
    return cairn.as_operator(add_agents)


def _connections(cairn: Scratch) -> int:
    with psycopg.connect(cairn.database_url) as sql:
        return sql.execute("SELECT FROM pg_stat_activity WHERE usename ^@ 'cairn_'").rowcount


async def _drive(cairn: Scratch, agents: list[tuple[str, str]], flooder: str, phase_s: float) -> Traffic:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http, asyncio.TaskGroup() as group:
        traffic = Traffic(cairn.mcp_url, http)
        tasks = [group.create_task(_Agent(traffic, *agent).run()) for agent in agents]
        print("| Phase | Calls | p50 / p95 ms | Resident MB | Database connections |\n|---|---|---|---|---|")
        for traffic.phase in _PHASES:
            for _ in range(_FLOODING_CONNECTIONS):
                group.create_task(traffic.flood(flooder))
            await asyncio.sleep(phase_s)
            seconds = traffic.seconds[traffic.phase]
            latency = "{:.1f} / {:.1f}".format(*p50_p95_ms(seconds))
            print(
                f"| {traffic.phase} | {len(seconds)} | {latency} | {cairn.resident_mb():.0f} | {_connections(cairn)} |",
                flush=True,
            )
        for task in tasks:
            task.cancel()
    return traffic


def main() -> None:
    parser = argparse.ArgumentParser(prog="make load", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    phase_s = parser.parse_args().minutes * 60 / len(_PHASES)
    with scratch_cairn(rate_limit="50") as cairn:
        agents, flooder = _populate(cairn), cairn.new_org("flood")
        filler.fill(cairn, flooder, "flood", _NOTES_PER_ORG)
        traffic = asyncio.run(_drive(cairn, agents, flooder, phase_s))
    ratio = p50_p95_ms(traffic.seconds["flood"])[1] / p50_p95_ms(traffic.seconds["calm"])[1]
    print(f"\nOutcomes: {dict(traffic.outcomes)}. The flood made the others' p95 {ratio:.2f} times as long (target 2).")
    sys.exit(bool(traffic.outcomes.keys() - {"200", "429"}))


if __name__ == "__main__":
    main()
