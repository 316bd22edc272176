"""Runs one service, with a process for each of its cores."""

import asyncio
import gc
import logging
import socket
import tempfile
from contextlib import AsyncExitStack
from importlib import import_module
from types import ModuleType
from typing import Any

from cairn_runtime.background import backoff_s
from cairn_runtime.replica import NotYet, ReplicaSettings, this
from cairn_runtime.telemetry import metrics
from cairn_runtime.telemetry.settings import TelemetrySettings
from cairn_server import cores
from cairn_server.child_processes import Child, Inheritance, answer_parent
from cairn_server.process import load_settings
from cairn_server.serve import Service

_OVER_HTTP = ("gateway", "portal")

log = logging.getLogger(__name__)


async def _start(stack: AsyncExitStack, service: ModuleType, settings: Any, listener: socket.socket | None) -> str:
    """Starts the service. It waits for PostgreSQL and its migrations, and logs each reason for waiting once."""
    failures, last_reason = 0, ""
    while True:
        try:
            running = service.running(settings, listener) if listener else service.running(settings)
            address = str(await stack.enter_async_context(running))
        except NotYet as reason:
            if str(reason) != last_reason:
                log.warning("%s is waiting. %s", this.service, reason)
            failures, last_reason = failures + 1, str(reason)
        else:
            gc.freeze()  # or every full collection walks all that was imported, in the middle of a call
            this.is_ready = True
            return address
        await asyncio.sleep(backoff_s(failures, cap_s=2))


async def _run_as_child(stack: AsyncExitStack, service: ModuleType, inheritance: Inheritance) -> None:
    this.processes, this.shared_file = inheritance.processes, inheritance.shared_file
    if inheritance.has_metrics:
        from cairn_runtime.telemetry.port import create_collectors

        create_collectors()
    listener = None if inheritance.listener is None else socket.socket(fileno=inheritance.listener)
    await _start(stack, service, load_settings(service.Settings), listener)
    await answer_parent(inheritance)


def _share_out(stack: AsyncExitStack, settings: Any) -> tuple[dict[str, Any], socket.socket | None]:
    """Returns the settings of each process, and the socket that they all accept from."""
    from cairn_runtime.web import bind

    this.shared_file = stack.enter_context(tempfile.TemporaryFile()).fileno()  # noqa: SIM115
    listener = stack.enter_context(bind(settings.listen))
    own: dict[str, Any] = {"listen": f"{settings.listen.rpartition(':')[0]}:{listener.getsockname()[1]}"}
    if this.service in _OVER_HTTP:
        return own, listener
    listener.close()  # it has shown that the port is free, which gRPC does not notice of a port that it shares
    return own | {"database_connections": settings.database_connections // this.processes}, None


async def _run_as_parent(stack: AsyncExitStack, service: ModuleType, given_cores: int) -> None:
    settings, name = load_settings(service.Settings), this.service
    connections = getattr(settings, "database_connections", None)
    this.processes, lacking = cores.plan(name, given_cores, cores.given_bytes(), connections)
    if lacking:
        log.warning("%s uses %s of its %s cores. All of them need %s.", name, this.processes, given_cores, lacking)
    own, listener = _share_out(stack, settings) if this.processes > 1 else ({}, None)
    ended = await stack.enter_async_context(AsyncExitStack())  # waits for the others, who drain while this one does
    address = await _start(stack, service, settings.model_copy(update=own), listener)
    children = []
    for _ in range(this.processes - 1):
        has_metrics = bool(load_settings(TelemetrySettings).metrics_listen)
        inheritance = Inheritance(
            this.processes, has_metrics, this.shared_file, listener.fileno() if listener else None
        )
        variables = {f"CAIRN_{setting.upper()}": str(value) for setting, value in own.items()}
        children.append(child := await Child.start(name, inheritance, variables))
        ended.push_async_callback(child.stopped, this.drain_s + this.grace_s)
        stack.callback(child.tell_to_stop)

    async def announce() -> None:
        if all([await child.is_alive() for child in children]):
            log.info("%s is listening on %s%s", name, address, f", as {this.processes} processes" if children else "")
        await asyncio.Event().wait()

    tasks = [asyncio.create_task(work) for work in (announce(), *(child.watch() for child in children))]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


async def run_replica(name: str) -> None:
    this.become(name, settings := load_settings(ReplicaSettings))
    service = import_module(Service(name).app_module)
    async with AsyncExitStack() as stack:
        if this.certificates:
            stack.enter_context(metrics.before_each_scrape(this.certificates.report_expiry))
        try:
            if inheritance := Inheritance.received():
                await _run_as_child(stack, service, inheritance)
            else:
                await _run_as_parent(stack, service, settings.cores or cores.given_cores())
        finally:
            this.is_ready = False
