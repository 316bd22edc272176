"""Queues the calls of busy callers, who could otherwise fill a replica without passing any rate limit.

A caller is busy if they have more than two calls in flight, or if their organization's other callers together have
more than four. Nobody else ever waits. Each organization has its own queue, in which its callers take turns. Every
organization may have the same number of queued calls running.

That number adapts to the machine, since no fixed one works. With 2 or more, a flood on a small machine slows other
organizations too much. With 1, a whole organization waits behind each slow call, and a larger machine stays idle.
"""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from cachetools import TTLCache

from cairn_gateway.admission.window import Window
from cairn_runtime.telemetry import metrics

_OWN_CALLS = 2  # a caller with more calls in flight is busy
_ORG_CALLS = 4  # if an organization's callers who are not busy have more in all, they are queued too
_SLOWDOWN_AMONG_OTHERS = 1.4  # that busy callers may cause, while another organization is calling
_SLOWDOWN_ALONE = 3.0  # enough to keep every service busy
_REMEMBERED_S = 10
_TURN_S = 0.25  # then a slow call runs on, and holds up no other
_GIVE_WAY_S = 0.1  # at most, so that a busy caller is slowed and never starved
_PATIENCE_S = 5


class NoTurn(Exception):
    """The call waited too long behind its own organization's earlier calls."""


@dataclass
class _Line:
    calls: Counter[int] = field(default_factory=Counter)  # running or waiting, by principal
    waiting: dict[int, deque[asyncio.Future[None]]] = field(default_factory=dict)  # whose turn is next comes first
    turns: set[asyncio.Future[None]] = field(default_factory=set)

    def is_busy(self, principal: int) -> bool:
        return self.calls[principal] > _OWN_CALLS or sum(n for n in self.calls.values() if n <= _OWN_CALLS) > _ORG_CALLS

    def give_turns(self, most: int) -> None:
        while self.waiting and len(self.turns) < most:
            own = self.waiting.pop(principal := next(iter(self.waiting)))
            if not (turn := own.popleft()).done():  # or its caller has left
                self.turns.add(turn)
                turn.set_result(None)
            if own:
                self.waiting[principal] = own


class Turns:
    def __init__(self, rate_limit: float, patience_s: float = _PATIENCE_S) -> None:
        """A rate limit of 0 also turns the queue off."""
        self._is_on = bool(rate_limit)
        self._patience_s = patience_s
        self._lines: dict[str, _Line] = {}
        self._window = Window()
        self._recent_orgs: TTLCache[str, None] = TTLCache(2, _REMEMBERED_S)
        self._calm_calls = 0
        self._gap = asyncio.Event()
        self._gap.set()

    @property
    def _is_shared(self) -> bool:
        return len(self._recent_orgs) > 1

    @asynccontextmanager
    async def take(self, principal: int, org: str = "") -> AsyncIterator[None]:
        if not self._is_on:
            yield
            return
        self._recent_orgs[org] = None
        line = self._lines.get(org) or self._lines.setdefault(org, _Line())
        line.calls[principal] += 1
        try:
            async with self._in_line(line, principal) if line.is_busy(principal) else self._going_first():
                yield
        finally:
            line.calls[principal] -= 1
            if not line.calls[principal]:
                del line.calls[principal]
            if not line.calls:
                del self._lines[org]

    @asynccontextmanager
    async def _going_first(self) -> AsyncIterator[None]:
        self._calm_calls += 1
        self._gap.clear()
        try:
            yield
        finally:
            self._calm_calls -= 1
            if not self._calm_calls:
                self._gap.set()

    async def _give_way(self) -> None:
        """Briefly lets calls that were not queued finish first, if the machine has no room for more at once."""
        if self._calm_calls and self._is_shared and self._window.size <= 2:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(_GIVE_WAY_S, 2 * self._window.unloaded_s)):
                    await self._gap.wait()

    def _end_turn(self, line: _Line, turn: asyncio.Future[None]) -> None:
        line.turns.discard(turn)
        line.give_turns(self._window.size)

    @asynccontextmanager
    async def _in_line(self, line: _Line, principal: int) -> AsyncIterator[None]:
        loop, arrived, expiry = asyncio.get_running_loop(), time.monotonic(), None
        line.waiting.setdefault(principal, deque()).append(turn := loop.create_future())
        line.give_turns(self._window.size)
        try:
            try:
                async with asyncio.timeout(self._patience_s):
                    await turn
            except TimeoutError:
                raise NoTurn from None
            await self._give_way()
            expiry = loop.call_later(_TURN_S, self._end_turn, line, turn)
            started, its_round = time.monotonic(), self._window.round
            metrics.TURN_WAIT_SECONDS.observe(started - arrived)
            yield
            allowed = _SLOWDOWN_AMONG_OTHERS if self._is_shared else _SLOWDOWN_ALONE
            self._window.record(its_round, time.monotonic() - started, bool(line.waiting), allowed)
        finally:
            if expiry:
                expiry.cancel()
            self._end_turn(line, turn)
