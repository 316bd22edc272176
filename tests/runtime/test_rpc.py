"""The rules of a call, against servicers that misbehave on purpose."""

import asyncio
import json
import logging
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import grpc
import pytest

from cairn_api import v1
from cairn_core.errors import Internal, SetupError, Unavailable
from cairn_runtime import retries, rpc
from cairn_runtime.replica import this
from cairn_runtime.telemetry.logs import Formatter
from cairn_runtime.telemetry.settings import TelemetrySettings
from tests.support.instance import environment
from tests.support.servicers import answering


@pytest.mark.parametrize(
    ("service", "method", "attempts"),
    [
        ("memory", "CreateMemory", 2),
        ("memory", "Brief", 2),
        ("memory", "DeleteView", 1),
        ("identity", "Authenticate", 2),
        ("identity", "DescribeScope", 2),
        ("identity", "SignIn", 1),
        ("identity", "CreateToken", 1),
        ("identity", "InviteUser", 1),
    ],
)
async def test_only_what_is_safe_is_sent_again(service, method, attempts):
    arrived = []

    async def lose_the_first(context):
        arrived.append(method)
        if len(arrived) == 1:
            await context.abort(grpc.StatusCode.UNAVAILABLE)  # as a broken connection looks to the caller

    async with answering(service, method, lose_the_first) as call:
        (outcome,) = await asyncio.gather(call(), return_exceptions=True)
    assert (len(arrived), isinstance(outcome, Unavailable)) == (attempts, attempts == 1)
    assert attempts == 2 or "Check whether the change was made" in outcome.message


def test_every_call_says_whether_it_is_safe_to_repeat():
    protos = [import_module(f"cairn_api.v1.{path.stem}_pb2") for path in Path(v1.__file__).parent.glob("*.proto")]
    calls = [
        (getattr(proto, method.input_type.name), method)
        for proto in protos
        for service in proto.DESCRIPTOR.services_by_name.values()
        for method in service.methods
    ]
    assert len(calls) > 80
    assert [method.name for _, method in calls if not method.GetOptions().HasField("idempotency_level")] == []
    for request_type, method in calls:
        assert retries.method_of(request_type) is method
        assert retries.is_read_only(request_type) or not method.name.startswith(("Get", "List"))


async def test_an_onward_call_gets_less_than_what_is_left_of_the_deadline():
    remaining_s = []

    async def note_the_deadline(context):
        remaining_s.append(context.time_remaining())

    async with (
        answering("identity", "Authenticate", note_the_deadline) as inner,
        answering("memory", "GetMemory", lambda _: inner(timeout_s=1000)) as outer,
    ):
        await outer(timeout_s=100)
    assert 0 < remaining_s[0] < 90


async def test_a_call_that_hangs_ends_at_its_deadline():
    async with answering("memory", "GetMemory", lambda _: asyncio.Event().wait()) as call:
        with pytest.raises(Unavailable):
            await call(timeout_s=0.3)


async def test_calls_past_the_limit_are_refused_at_once(monkeypatch):
    monkeypatch.setattr(this, "max_calls", 2)
    released = asyncio.Event()
    async with answering("memory", "GetMemory", lambda _: released.wait()) as call:
        held = [asyncio.create_task(call()) for _ in range(2)]
        await asyncio.sleep(0)
        with pytest.raises(Unavailable, match="more calls than it can take"):
            await call()
        released.set()
        await asyncio.gather(*held)
        await call()


@pytest.mark.parametrize("address", ["memory", "127.0.0.1:1,", "127.0.0.1:70000", "http://127.0.0.1"])
def test_a_bad_address_is_named(address):
    with pytest.raises(SetupError, match="is not host:port"):
        rpc.channel(address)


async def test_a_bug_is_logged_with_its_trace_id_and_without_its_words(caplog):
    typed = "xylo" + "phone"

    async def choke(_):
        try:
            int(typed)
        except ValueError as failure:
            raise KeyError(typed) from failure

    async with answering("memory", "GetMemory", choke) as call:
        with pytest.raises(Internal) as refusal:
            await call()
    logging.getLogger("mcp.server").warning("Invalid input: %s", typed)

    def logged(**settings):
        return [Formatter(TelemetrySettings(log_format="json", **settings), "cairn").format(r) for r in caplog.records]

    bug, library = map(json.loads, logged(log_unsafe_text=False))
    assert bug["trace_id"] == refusal.value.details["trace_id"]
    assert all(word in bug["exception"] for word in ("in choke", "KeyError", "ValueError"))
    assert typed not in str([bug, library])
    assert all(typed in line for line in logged(log_unsafe_text=True))


def test_telemetry_that_is_off_is_not_even_imported():
    script = """
import asyncio, sys
import cairn_server.local.instance
from cairn_server.process import run_until_signalled
run_until_signalled(asyncio.sleep(0))
print([name for name in sys.modules if name.startswith(("prometheus_client", "opentelemetry.sdk", "opentelemetry.exporter"))])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, env=environment()).strip() == "[]"
