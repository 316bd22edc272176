"""The services, started as processes from what the chart renders."""

import asyncio
import json
import sys

import grpc
import pytest

from tests.support.certificates import Authority
from tests.support.clients import eventually
from tests.support.kubernetes.chart import SERVICES
from tests.support.kubernetes.pods import do_the_main_job, installed
from tests.support.outside.git_remotes import Repository
from tests.support.own_postgres import own_postgres

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8 to be loopback")


@pytest.fixture(scope="module")
async def mesh(tmp_path_factory):
    with own_postgres() as postgres:
        postgres.create("fsync = off\n")
        async with installed(tmp_path_factory.mktemp("pods"), postgres, settings={"CAIRN_DRAIN_S": 0}) as running:
            yield running


async def test_the_main_job_passes_through_them(mesh, tmp_path):
    pods, cairn = mesh
    memory = await do_the_main_job(pods, cairn)
    remote = Repository(tmp_path / "mirror.git").create()
    await pods.admin("mirror", "add", "acme/platform", str(remote.path))
    await eventually(lambda: asyncio.to_thread(lambda: remote.head and memory["id"] in str(remote.files())), 120)
    for name in SERVICES:
        assert [json.loads(line) for line in pods.log(name).splitlines()]
        assert "cairn_ready{" in (await cairn.http.get(f"http://{pods.addresses[name]}:9464/metrics")).text


@pytest.mark.parametrize(
    ("server", "method", "callers"),
    [
        ("identity:7710", "IdentityService/ListScopes", {"gateway", "portal"}),
        ("memory:7711", "MemoryService/GetMemory", {"gateway", "portal"}),
        ("search:7712", "SearchService/Search", {"gateway", "portal"}),
        ("embedder:7713", "EmbedderService/EmbedQuery", {"search"}),
    ],
)
async def test_a_caller_with_the_wrong_certificate_is_refused(mesh, tmp_path, server, method, callers):
    pods, _ = mesh
    name, port = server.split(":")
    held = {each: pods.secrets[f"cairn-{each}-tls"] for each in SERVICES if each not in ("comparer", "notifier")}
    forged = Authority().issue(tmp_path, min(callers))
    held |= {"forged": {file.name: file.read_text() for file in forged.iterdir()}, "none": {}}

    async def reaches_the_service(files):
        key, chain = (files[each].encode() if files else None for each in ("tls.key", "tls.crt"))
        credentials = grpc.ssl_channel_credentials(held[name]["ca.crt"].encode(), key, chain)
        options = [("grpc.ssl_target_name_override", f"cairn-{name}"), ("grpc.enable_http_proxy", 0)]
        async with grpc.aio.secure_channel(f"{pods.addresses[name]}:{port}", credentials, options) as channel:
            try:
                await channel.unary_unary(f"/cairn_api.v1.{method}")(b"", timeout=60)
            except grpc.aio.AioRpcError as failure:
                # An empty call with no proof can only get the service's own refusal.
                return "cairn-error-bin" in dict(tuple(failure.trailing_metadata()))
            return True

    assert {caller for caller, files in held.items() if await reaches_the_service(files)} == callers
