"""Mixed traffic from 200 agents in 20 organizations, on loopback. For part of it, one more principal floods."""

import argparse
import asyncio
import json
import random
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import aiohttp
import psycopg

from cairn_db.database import Database
from cairn_identity.actions import credentials, grants, principals
from cairn_identity.policy import TokenTerms
from evals import filler
from evals.metrics import p50_p95_ms
from evals.scratch import Scratch, scratch_cairn

_ORGS = 20
_AGENTS_PER_ORG = 10
_NOTES_PER_ORG = 200
_MEAN_PAUSE_S = 8  # so 25 calls a second in all
_FLOODING_CONNECTIONS = 8
_PHASES = ("warm-up", "calm", "flood", "calm again")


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

    async def agent(self, org: str, token: str) -> None:
        chance, notes, questions, own = random.Random(token), filler.notes(token), filler.questions(200), None
        while True:
            await asyncio.sleep(chance.expovariate(1 / _MEAN_PAUSE_S))
            roll, started = chance.random(), time.perf_counter()
            if roll < 0.6:
                await self.call(token, "memory_search", query=chance.choice(questions), scope=org)
            elif roll < 0.8:
                await self.call(token, chance.choice(["memory_list", "memory_brief"]))
            elif roll < 0.9 or not own:
                own = await self.call(token, "memory_create", body=next(notes).body, scope=org)
            else:
                edit = {"id": own["memory"]["id"], "expected_revision": own["memory"]["latest_revision"]}
                own = await self.call(token, "memory_update", **edit, body=next(notes).body)
            self.seconds[self.phase].append(time.perf_counter() - started)

    async def flood(self, token: str) -> None:
        """Ignores Retry-After."""
        while self.phase == "flood":
            await self.call(token, "memory_search", query="how is the file closed")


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
        filler.fill(cairn, cairn.new_org(org), org, _NOTES_PER_ORG)
    return cairn.as_operator(add_agents)


def _connections(cairn: Scratch) -> int:
    with psycopg.connect(cairn.database_url) as sql:
        return sql.execute("SELECT FROM pg_stat_activity WHERE usename ^@ 'cairn_'").rowcount


async def _drive(cairn: Scratch, agents: list[tuple[str, str]], flooder: str, phase_s: float) -> Traffic:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http, asyncio.TaskGroup() as group:
        traffic = Traffic(cairn.mcp_url, http)
        tasks = [group.create_task(traffic.agent(*agent)) for agent in agents]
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
