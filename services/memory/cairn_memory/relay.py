"""Moves committed events from the outbox to their consumers, at least once."""

import asyncio
from contextlib import suppress

from cairn_core.errors import Unavailable
from cairn_db.database import Database
from cairn_memory import outbox
from cairn_runtime.background import backoff_s, wait_for_event
from cairn_runtime.events import Publish, log_failure
from cairn_runtime.telemetry import tracing

_BATCH = 1000
_POLL_S = 1.0  # for rows that another process wrote
_GATHER_S = 0.05  # a burst of writes then costs one transaction here, not one each


async def relay(db: Database, publish: Publish, written: asyncio.Event) -> None:
    failures = 0
    while True:
        try:
            async with db.transaction(None) as tx:
                if notices := await outbox.take(tx, _BATCH):
                    with tracing.span_in_each([notice.traceparent for notice in notices], "publish", "producer"):
                        await publish(notices)
        except Exception as failure:
            log_failure("The relay", failure)
            failures += 1
            with suppress(Unavailable):
                await outbox.prune(db.session(None))
            await asyncio.sleep(backoff_s(failures, cap_s=3))
            continue
        failures = 0
        if len(notices) < _BATCH:
            await wait_for_event(written, _POLL_S)
            await asyncio.sleep(_GATHER_S)
