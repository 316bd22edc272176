"""How a consumer follows the events of every scope.

A notice only says that a scope has reached an event. The consumer's cursor in PostgreSQL says what is
done, so notices may be repeated, reordered or lost: a periodic sweep finds what none announced.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import Protocol

from cairn_core.errors import Unavailable
from cairn_runtime.background import backoff_s, in_background, wait_for_event
from cairn_runtime.telemetry import tracing

BUSY_WAIT_S = 0.25  # before asking again for a turn that another replica has

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notice:
    scope_id: int
    seq: int
    traceparent: str = ""
    lane: int | None = None  # what the work queues for, such as a mirror, where that is not the scope

    @property
    def key(self) -> int:
        return self.scope_id if self.lane is None else self.lane


class HeldUp(Exception):
    """A consumer raises it to be tried again later, when it has already said why."""


Publish = Callable[[Sequence[Notice]], Awaitable[None]]
Route = Callable[[Mapping[int, Notice]], Awaitable[list[Notice]]]  # from scopes to the lanes that they concern


@dataclass(frozen=True)
class Subscribe:
    """What one replica of a consumer is given: notices, and turns that keep it apart from the others."""

    notices: Callable[[], AsyncIterator[Notice]]
    turn: Callable[[int | str], AbstractAsyncContextManager[bool]]  # yields False while another replica has that id


class Consumer(Protocol):
    async def lagging(self) -> list[Notice]:
        """The newest event of each scope whose cursor is behind."""

    async def advance(self, notice: Notice) -> bool:
        """Does one bounded batch of the scope's events. Returns whether the notice is now reached."""


@dataclass
class _Due:
    notice: Notice
    is_fresh: bool = True  # told of since its last batch began


def _later(held: Notice, new: Notice) -> Notice:
    """Of two scopes in one lane, the one that brings a trace."""
    if held.scope_id != new.scope_id:
        return new if new.traceparent else held
    return max(held, new, key=lambda notice: (notice.seq, bool(notice.traceparent)))


def log_failure(what: str, failure: Exception) -> None:
    """An outage takes one line; anything else is a bug, and gets its traceback."""
    if isinstance(failure, Unavailable):
        log.warning("%s will retry: %s", what, failure)
    else:
        log.error("%s will retry", what, exc_info=failure)


async def listen(subscribe: Subscribe, note: Callable[[Notice], None]) -> None:
    while True:
        try:
            async for notice in subscribe.notices():
                note(notice)
        except Exception as failure:
            log_failure("A subscription", failure)
        await asyncio.sleep(1)


class Follower:
    """The one loop of every consumer. Lanes take turns, so neither a large import nor a failing one holds up others.

    A lane is a scope, unless `route` says otherwise. `gather_s` is the least time between two rounds of one lane.
    """

    def __init__(
        self,
        consumer: Consumer,
        subscribe: Subscribe,
        sweep_s: float,
        *,
        name: str = "",
        route: Route | None = None,
        lanes_at_once: int | None = 1,
        gather_s: float = 0,
        retry_cap_s: float = 10,
    ) -> None:
        self._consumer = consumer
        self._subscribe = subscribe
        self._sweep_s = sweep_s
        self._name = name or type(consumer).__name__
        self._route = route
        self._places = asyncio.Semaphore(lanes_at_once) if lanes_at_once else nullcontext()
        self._gather_s = gather_s
        self._retry_cap_s = retry_cap_s
        self._heard: dict[int, Notice] = {}
        self._due: dict[int, _Due] = {}
        self._wake = asyncio.Event()
        self._lanes = asyncio.TaskGroup()

    async def run(self) -> None:
        async with self._lanes, in_background(listen(self._subscribe, self._hear)), in_background(self._sweep()):
            while True:
                await wait_for_event(self._wake, self._sweep_s)
                heard, self._heard = self._heard, {}
                try:
                    for notice in await self._route(heard) if self._route and heard else heard.values():
                        self._note(notice)
                except Exception as failure:  # the sweep makes up for it
                    log_failure("A consumer", failure)
                await asyncio.sleep(self._gather_s)

    def _hear(self, notice: Notice) -> None:
        self._heard[notice.scope_id] = _later(self._heard.get(notice.scope_id, notice), notice)
        self._wake.set()

    def _note(self, notice: Notice) -> None:
        if due := self._due.get(notice.key):
            due.notice, due.is_fresh = _later(due.notice, notice), True
        else:
            self._due[notice.key] = _Due(notice)
            self._lanes.create_task(self._work(self._due[notice.key]))

    async def _work(self, due: _Due) -> None:
        key, failures = due.notice.key, 0
        while due.is_fresh:
            try:
                async with self._places, self._subscribe.turn(key) as is_ours:
                    pause_s = await self._advance(due) if is_ours else BUSY_WAIT_S
                failures = 0
            except Exception as failure:
                if not isinstance(failure, HeldUp):
                    log_failure("A consumer", failure)
                due.is_fresh, failures = True, failures + 1
                pause_s = backoff_s(failures, self._retry_cap_s)
            await asyncio.sleep(pause_s)
        del self._due[key]

    async def _advance(self, due: _Due) -> float:
        """Returns how long the lane then rests."""
        due.is_fresh = False
        with tracing.span(f"consume {self._name}", "consumer", due.notice.traceparent):
            if await self._consumer.advance(due.notice):
                return self._gather_s
        due.is_fresh = True
        return 0

    async def _sweep(self) -> None:
        while True:
            try:
                for notice in await self._consumer.lagging():
                    self._note(notice)
            except Exception as failure:
                log_failure("A sweep", failure)
            await asyncio.sleep(self._sweep_s)
