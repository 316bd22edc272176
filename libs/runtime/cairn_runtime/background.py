"""Work that runs beside a service's calls."""

import asyncio
import random
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


@asynccontextmanager
async def in_background(work: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(work)
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def wait_for_event(event: asyncio.Event, timeout_s: float) -> None:
    """Returns when the event is set or the time is up, and clears it."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            await event.wait()
    event.clear()


def backoff_s(failures: int, cap_s: float = 10.0) -> float:
    return min(cap_s, 0.1 * 2.0 ** min(failures, 16)) * random.uniform(0.5, 1)


def in_daemon_thread(work: Callable[[], Result]) -> asyncio.Future[Result]:
    """Runs slow work, such as a download, in a thread that does not keep a stopping process alive."""
    outcome: Future[Result] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as failure:
            outcome.set_exception(failure)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)
