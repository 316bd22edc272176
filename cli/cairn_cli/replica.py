"""One service in a process of its own."""

import asyncio
import gc
import logging
from contextlib import AsyncExitStack
from importlib import import_module

from cairn_cli.process import load_settings
from cairn_cli.serve import Service
from cairn_common.replica import NotYet, ReplicaSettings, this
from cairn_common.tasks import backoff_s
from cairn_common.telemetry import metrics

log = logging.getLogger(__name__)


async def _start(stack: AsyncExitStack, name: str) -> str:
    """Waits for PostgreSQL and its migrations, and says so once for each reason."""
    service = import_module(Service(name).app_module)
    settings, failures, last_reason = load_settings(service.Settings), 0, ""
    while True:
        try:
            return str(await stack.enter_async_context(service.running(settings)))
        except NotYet as reason:
            if str(reason) != last_reason:
                log.warning("%s is waiting. %s", name, reason)
            failures, last_reason = failures + 1, str(reason)
        await asyncio.sleep(backoff_s(failures, cap_s=2))


async def run_replica(name: str) -> None:
    this.become(name, load_settings(ReplicaSettings))
    async with AsyncExitStack() as stack:
        if this.certificates:
            stack.enter_context(metrics.before_each_scrape(this.certificates.report_expiry))
        address = await _start(stack, name)
        gc.freeze()  # or every full collection walks all that was imported, in the middle of a call
        this.is_ready = True
        log.info("%s is listening on %s", name, address)
        try:
            await asyncio.Event().wait()
        finally:
            this.is_ready = False
