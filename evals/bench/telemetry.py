"""What metrics, 10% tracing and mutual TLS together add to a search through separate services."""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import grpc
import httpx2

from cairn_core.data_folder import DataFolder
from cairn_db.operator.logins import provision_logins
from evals import filler
from evals.mcp_client import McpClient, ToolError
from evals.scratch import scratch_cairn
from tests.support.certificates import Authority
from tools.processes import free_address

_SERVICES = ("embedder", "identity", "search", "gateway")
_NOTES = 1000
_QUESTIONS = 200
_ROUNDS = 4
_TARGET = 1.15


@contextmanager
def _collector(exports: list[bytes]) -> Iterator[str]:
    def export(request: bytes, _: Any) -> bytes:
        exports.append(request)
        return b""

    methods: Any = {"Export": grpc.unary_unary_rpc_method_handler(export)}
    service = grpc.method_handlers_generic_handler("opentelemetry.proto.collector.trace.v1.TraceService", methods)
    server = grpc.server(ThreadPoolExecutor(1), [service])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.stop(None).wait()


def _start(stack: ExitStack, logins: dict[str, str], extras: dict[str, dict[str, str]]) -> str:
    """Starts the services that a search passes, and returns their MCP URL."""
    addresses = {f"{name}_address": free_address() for name in (*_SERVICES, "memory")}
    for name in _SERVICES:
        own = {"listen": addresses[f"{name}_address"], "database_url": logins.get(name, ""), **extras.get(name, {})}
        settings = addresses | own | {"rate_limit": "0", "drain_s": "0"}
        environment = os.environ | {f"CAIRN_{key.upper()}": value for key, value in settings.items()}
        command = [sys.executable, "-m", "cairn_cli", "serve", name]
        process = stack.enter_context(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))
        stack.callback(process.terminate)
    return f"http://{addresses['gateway_address']}/mcp"


def _when_ready(url: str, token: str) -> McpClient:
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(OSError, ToolError):
            client = McpClient(url, token)
            if not client.call("memory_search", query="ready").get("degraded"):
                return client
        time.sleep(0.5)
    sys.exit("The services did not start.")


def run() -> None:
    exports: list[bytes] = []
    with scratch_cairn() as cairn, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        token = cairn.new_org("bench")
        cairn.wait_until_embedded()
        filler.fill(cairn, token, "bench", _NOTES)
        logins = asyncio.run(provision_logins(cairn.database_url, DataFolder.at(cairn.data).key()))
        authority, endpoint = Authority(), stack.enter_context(_collector(exports))
        extras = {
            name: {
                "tls_dir": str(authority.issue(Path(folder, name), name)),
                "metrics_listen": free_address(),
                "otlp_endpoint": endpoint,
                "trace_sample_ratio": "0.1",
                "log_format": "json",
            }
            for name in _SERVICES
        }
        clients = [_when_ready(url, token) for url in (_start(stack, logins, {}), _start(stack, logins, extras))]
        timings: dict[McpClient, list[float]] = {client: [] for client in clients}
        for _ in range(_ROUNDS):
            for number, question in enumerate(filler.questions(_QUESTIONS)):
                for client in clients[:: 1 if number % 2 else -1]:  # the second to ask finds warm caches
                    client.call("memory_search", query=question)
                    timings[client].append(client.last_call_s * 1000)
            for settings in extras.values():
                httpx2.get(f"http://{settings['metrics_listen']}/metrics", trust_env=False).raise_for_status()
    if not exports:
        sys.exit("No trace arrived, so tracing was not measured.")

    print(f"| Search among {_NOTES:,} notes | Plain | With metrics, 10% tracing and TLS | Ratio | Target |")
    print("|---|---|---|---|---|")
    for label, summary in (("Median", statistics.median), ("Mean", statistics.fmean)):
        plain, observed = (summary(timings[client]) for client in clients)
        print(f"| {label} | {plain:.2f} ms | {observed:.2f} ms | {observed / plain:.2f} | at most {_TARGET} |")
