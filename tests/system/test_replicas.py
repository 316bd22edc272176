"""Services as separate processes under mutual TLS: balancing, draining, outages and certificates."""

import asyncio
import signal
from contextlib import asynccontextmanager
from dataclasses import dataclass

import grpc
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cairn_api.v1 import identity_pb2, identity_pb2_grpc
from cairn_core.proofs import token_proof
from cairn_db.upgrade.migrate import migrate
from tests.support.certificates import Authority
from tests.support.clients import Agent, eventually
from tests.support.instance import run_cairn
from tests.support.replicas import Replica, free_address, started


@dataclass
class Replicas:
    authority: Authority
    gateway: Replica
    identities: list[Replica]
    search: Replica

    def agent(self, like):
        return Agent(like.http, f"http://{self.gateway.address}/mcp", like.token)


@pytest.fixture(scope="module")
async def replicas(cairn, tmp_path_factory):
    """On the database of `cairn`. The memory service and the embedder are down throughout."""
    folder, logins, authority = tmp_path_factory.mktemp("replicas"), await cairn.logins(), Authority()
    absent = {"memory_address": free_address(), "embedder_address": free_address()}

    def replica(name, **settings):
        tls_dir = authority.issue(folder / name, name)
        return Replica(name, folder, database_url=logins.get(name), tls_dir=tls_dir, **absent, **settings)

    identities, search = [replica("identity", drain_s=2), replica("identity", drain_s=2)], replica("search")
    both = f"{identities[0].address}, {identities[1].address.replace('127.0.0.1', 'localhost')}"
    gateway = replica("gateway", identity_address=both, search_address=search.address)
    async with started(gateway, search, *identities):
        for each in (gateway, search, *identities):
            await each.listening()
        yield Replicas(authority, gateway, identities, search)
    for each in (gateway, search, *identities):
        assert "Traceback" not in each.log, each.log


async def until_each_answers(replicas, agent):
    async def answered():
        return [await each.metric("cairn_rpc_served_total", code="ok") for each in replicas.identities]

    async def each_has_answered():
        for _ in range(4):
            await agent.request("ping")
        return all(now > then for now, then in zip(await answered(), before, strict=True))

    before = await answered()
    await eventually(each_has_answered)


@asynccontextmanager
async def under_load(agent):
    """A ping is answered only once identity has accepted the token. A failed one fails the block."""
    is_over = False

    async def ping():
        while not is_over:
            await agent.request("ping")
            await asyncio.sleep(0.01)

    pings = [asyncio.create_task(ping()) for _ in range(3)]
    try:
        yield
    finally:
        is_over = True
        await asyncio.gather(*pings)


async def authenticate(replica, tls_dir, token):
    """Returns the status that a caller with these files gets."""
    if tls_dir:
        files = [
            path.read_bytes() if (path := tls_dir / name).exists() else None
            for name in ("ca.crt", "tls.key", "tls.crt")
        ]
        options = [("grpc.ssl_target_name_override", "cairn-identity"), ("grpc.enable_http_proxy", 0)]
        channel = grpc.aio.secure_channel(replica.address, grpc.ssl_channel_credentials(*files), options)
    else:
        channel = grpc.aio.insecure_channel(replica.address, [("grpc.enable_http_proxy", 0)])
    async with channel:
        call = identity_pb2_grpc.IdentityServiceStub(channel).Authenticate(
            identity_pb2.AuthenticateRequest(), metadata=[("cairn-proof", token_proof(token))], timeout=60
        )
        return (await call.code()).name


async def test_a_rolling_restart_fails_no_call(replicas, team):
    agent = replicas.agent(team.writer)
    await until_each_answers(replicas, agent)
    async with under_load(agent):
        for replica in replicas.identities:
            assert await replica.stop() == 0
            await replica.start()
            await replica.listening()
            await until_each_answers(replicas, agent)
    # Draining alone did it, so calls that are never retried are as safe.
    assert await replicas.gateway.metric("cairn_rpc_retries_total", method="Authenticate") == 0


async def test_a_frozen_replica_is_left_out(replicas, team):
    agent, frozen = replicas.agent(team.writer), replicas.identities[0]
    await until_each_answers(replicas, agent)

    async def four_in_a_row():
        statuses = [(await agent.post("ping")).status_code for _ in range(4)]
        assert set(statuses) <= {200, 503}
        return set(statuses) == {200}

    frozen.process.send_signal(signal.SIGSTOP)
    try:
        await eventually(four_in_a_row)
    finally:
        frozen.process.send_signal(signal.SIGCONT)
    await until_each_answers(replicas, agent)


async def test_a_part_that_is_down_gives_unavailable_or_degraded(replicas, team):
    agent, memory = replicas.agent(team.writer), await team.note("Pelicans fish at dawn.")
    found = await agent.search(query="pelicans")
    assert ([hit["id"] for hit in found["results"]], found["mode"]) == ([memory["id"]], "text")
    assert found["degraded"]
    assert await replicas.search.metric("cairn_degraded_searches_total") == 1
    assert (await agent.refusal("memory_get", id=memory["id"]))["error"] == "unavailable"


async def test_a_server_takes_only_its_own_callers(replicas, team, tmp_path):
    async def status(tls_dir):
        return await authenticate(replicas.identities[0], tls_dir, team.writer.token)

    assert await status(replicas.authority.issue(tmp_path / "portal", "portal")) == "OK"
    assert await status(replicas.authority.issue(tmp_path / "mirror", "mirror")) == "PERMISSION_DENIED"
    stranger = Authority().issue(tmp_path / "stranger", "portal")
    (stranger / "ca.crt").write_bytes(replicas.authority.pem)
    assert await status(stranger) == "UNAVAILABLE"
    for name in ("tls.crt", "tls.key"):
        (stranger / name).unlink()
    assert await status(stranger) == "UNAVAILABLE"
    assert await status(None) == "UNAVAILABLE"


async def test_certificates_rotate_without_a_restart(replicas, team, tmp_path):
    """To a new authority, so that only a reload on both sides lets a new connection through."""
    agent, identity, earlier = replicas.agent(team.writer), replicas.identities[0], replicas.authority
    (identity.settings["tls_dir"] / "tls.key").write_text("half written")
    caller = earlier.issue(tmp_path / "earlier", "portal")

    async def has_complained():
        assert await authenticate(identity, caller, agent.token) == "OK"
        return "The earlier certificate stays in use" in identity.log

    await eventually(has_complained)
    replicas.authority = Authority()
    for replica in (identity, replicas.search, replicas.gateway):
        replicas.authority.issue(replica.settings["tls_dir"], replica.name)

    async def has_rotated():
        return await authenticate(identity, caller, agent.token) == "UNAVAILABLE"

    await eventually(has_rotated)
    for replica in replicas.identities:
        replica.process.kill()
        await replica.stop()
    await identity.start()
    await identity.listening()

    async def gateway_gets_through():
        return (await agent.post("ping")).status_code == 200

    await eventually(gateway_gets_through)
    await replicas.identities[1].start()
    await replicas.identities[1].listening()


async def test_a_service_waits_for_its_login_and_the_migrations(cairn, new_database, tmp_path):
    url = new_database()
    login = f"late_{conninfo_to_dict(url)['dbname']}"
    search = Replica("search", tmp_path, database_url=make_conninfo(url, user=login, password="x"), drain_s=0)
    with psycopg.connect(url, autocommit=True) as sql:
        try:
            async with started(search):
                await search.says("waiting. Cannot reach PostgreSQL")
                sql.execute(f"CREATE ROLE {login} LOGIN PASSWORD 'x' IN ROLE cairn_search")
                await search.says("waiting. The database lacks a migration")
                assert [(await search.private(path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]
                await migrate(url)
                await search.listening()
                assert (await search.private("/readyz")).status_code == 200
        finally:
            sql.execute(f"DROP ROLE IF EXISTS {login}")


async def test_a_bad_setting_gets_one_sentence(tmp_path):
    wrong = Authority().issue(tmp_path, "portal")
    for settings, words in (
        ({"tls_dir": wrong}, "lacks the DNS name cairn-search"),
        ({"trace_sample_ratio": 2}, "CAIRN_TRACE_SAMPLE_RATIO is not valid"),
    ):
        ran = await run_cairn("serve", "search", **settings)
        assert (ran.status, len(ran.err.splitlines()), words in ran.err) == (1, 1, True), ran
