"""Steady writes and searches, none of which may fail, or be lost."""

import asyncio
import secrets
import time
from collections import Counter
from contextlib import asynccontextmanager

import httpx2

from tests.support.clients import Agent, Refused
from tests.support.drill import outcome_of

_WRITERS, _MOST_ROUNDS = 2, 2000


@asynccontextmanager
async def steady_traffic(what, url, token, scope, may_be_unavailable=False):
    """No call is sent twice. Each has a new connection, as a proxy stops using those to a pod that is leaving."""
    written, failures, degraded, done, began = {}, [], [], asyncio.Event(), time.monotonic()

    async def work(agent):
        for _ in range(_MOST_ROUNDS):
            if done.is_set():
                return
            word = secrets.token_hex(6)
            try:
                memory = await agent.write(f"Build {word} needs a warm cache.", scope)
                written[memory["id"]] = word
                answer = await agent.search(query=word)
                assert memory["id"] in [hit["id"] for hit in answer["results"]], answer
                degraded.append(answer.get("degraded"))
            except (Refused, httpx2.HTTPError) as failure:
                if not (may_be_unavailable and outcome_of(failure) == "unavailable"):
                    failures.append(f"At {time.monotonic() - began:.0f} s: {failure!r}")
            await asyncio.sleep(0.5)
        raise AssertionError("The traffic ended before the step did.")

    async with httpx2.AsyncClient(trust_env=False, timeout=60) as http:
        agent = Agent(http, url, token, {"Connection": "close"})
        working = asyncio.gather(*(work(agent) for _ in range(_WRITERS)))
        try:
            yield
        finally:
            done.set()
            await working
        print(
            f"\n{what}: {time.monotonic() - began:.0f} s, {len(written)} writes, {len(degraded)} searches "
            f"and {len(failures)} failed calls. Degraded: {dict(Counter(filter(None, degraded)))}"
        )
        assert written and not failures, "\n".join(failures)
        for key, word in written.items():
            assert word in (await agent.read({"id": key}))["body"]
