"""Faults on a mesh with two replicas of each service, under load. `make drill` runs the long one.

After each fault, every acknowledged write must exist once, be found, and have its vectors and its commits in order,
and a token revoked meanwhile must be refused. SEED fixes the faults, the victims and the load, but not the timing.
"""

import asyncio
import os
import random
import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from functools import partial
from ipaddress import ip_network

import pytest

from cairn_db.operator import mirrors, webhooks
from cairn_server.serve import Service
from tests.support.clients import eventually
from tests.support.drill import PATIENCE_S, Balanced, Checker, Load
from tests.support.faults import Faults, RestartablePostgres
from tests.support.instance import mesh_instance
from tests.support.outside.git_remotes import Repository
from tests.support.outside.model_server import model_server
from tests.support.outside.receivers import endpoint

LOOPBACK = "127.0.0.1/32"
IS_LONG = os.environ.get("CAIRN_TEST_DRILL") == "long"
SEED = os.environ.get("CAIRN_TEST_SEED", "1")
SEED = random.randrange(10**6) if SEED == "random" else int(SEED)

ANSWERED = {"ok", "degraded"}
TOLD_TO_RETRY = ANSWERED | {"unavailable"}
GATEWAY_LOST = TOLD_TO_RETRY | {"cut off", "no gateway"}


def plan(faults, chance):
    """Each fault's name, the fault, and the outcomes that callers may meet during it."""
    services = [service.value for service in Service]
    steps = [
        ("a replica of every service killed", partial(faults.one_replica_killed, *services), GATEWAY_LOST),
        ("messages duplicated and reordered", faults.messages_scrambled, ANSWERED),
        ("PostgreSQL restarted", faults.postgres_restarted, TOLD_TO_RETRY),
        ("the model and the remote away", faults.model_and_remote_away, ANSWERED),
        ("a poison item", faults.poison_item, ANSWERED),
    ]
    if faults.cairn.mesh.broker:
        steps.append(("the broker restarted empty", faults.broker_emptied, ANSWERED))
    if IS_LONG:
        steps.append(("a rolling restart", faults.rolling_restart, ANSWERED))
        for name in services:
            for_one = GATEWAY_LOST if name == "gateway" else ANSWERED
            for_both = GATEWAY_LOST if name == "gateway" else TOLD_TO_RETRY
            steps.append((f"one {name} killed", partial(faults.one_replica_killed, name), for_one))
            steps.append((f"every {name} killed", partial(faults.service_killed, name), for_both))
    chance.shuffle(steps)
    return steps


@pytest.fixture
async def postgres(tmp_path):
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # a socket's path holds about 100 bytes
        server = RestartablePostgres(tmp_path / "postgres", f"{short}/socket")
        await server.start()
        yield server
        await server.stop()


async def test_no_fault_loses_an_acknowledged_write(tmp_path, postgres):
    print(f"\nSeed {SEED}. Repeat it with: make drill SEED={SEED}")
    chance, repository = random.Random(SEED), Repository(tmp_path / "memory.git").create()
    async with (
        model_server(dimensions=64) as model,
        endpoint() as hook,
        mesh_instance(
            tmp_path / "data",
            postgres.url,
            2,
            embedder="ollama",
            ollama_url=model.url,
            sweep_s=1,
            drain_s=None if IS_LONG else 0,  # only a rolling restart needs it
            webhook_networks=LOOPBACK,
        ) as cairn,
    ):
        org = await cairn.org()
        developer = await org.user("dev", "", "writer", cascade=True)
        scopes = [await org.scope(name) for name in ("api", "web", "ops")]
        load = Load(Balanced(cairn, developer.token), scopes, random.Random(SEED))
        checker, faults = Checker(org, load, repository), Faults(cairn, postgres, model, repository, load, chance)
        await mirrors.add_mirror(cairn.db, org.name, str(faults.point_remote_at(repository.path)), descendants=True)

        await webhooks.add_webhook(cairn.db, await org.scope("asks"), hook.url, networks=[ip_network(LOOPBACK)])

        async def ask_for_review(name):
            outcome, _ = await load.agent.call("create", title=name, body=name, scope=org / "asks", request_review=True)
            return outcome == "ok"

        async def drill(name, fault, allowed):
            started, token = time.monotonic(), await checker.doomed_token()
            async with load.running(), fault():
                await checker.revoke()
                assert not await checker.outcomes_everywhere(token) & ANSWERED, name
                asking = asyncio.create_task(eventually(partial(ask_for_review, name), PATIENCE_S))
                await load.goes_on(40 if IS_LONG and "unavailable" not in allowed else 6)
            assert load.outcomes.keys() <= allowed, (name, load.outcomes)

            async def is_mended():
                return await checker.outcomes_everywhere(developer.token) == {"ok"}

            await eventually(is_mended, PATIENCE_S)
            assert await checker.outcomes_everywhere(token) == {"unauthenticated"}, name
            await asking
            await checker.check()
            await hook.until(lambda hook: name in [message["data"]["title"] for message in hook.accepted])
            took_s = time.monotonic() - started
            print(f"{name}: nothing lost; {dict(load.outcomes)}, slowest {load.slowest_s:.1f} s, in {took_s:.0f} s")

        await drill("no fault", nullcontext, ANSWERED)
        times_embedded = Counter(text for text in model.texts if "Drill note" in text)
        assert set(times_embedded.values()) == {1}, "the embedders repeated each other's work"
        for step in plan(faults, chance):
            await drill(*step)
    assert "Traceback" not in cairn.log(), cairn.log()
