"""Keeps a crowd of calls from filling a replica, which it can do without passing any rate limit.

A call that is no part of a crowd never waits. A crowd's calls wait in their organization's own line, where its
principals take turns, and every organization may have as many of them running as any other.

A plain semaphore for each organization is not enough. In the `neighbours` flood, on two cores, a size of 2 left
the others' p95 at 2.8 times the calm one, and a size of 4 at 5.8. A size of 1 met the target of 2, but it
makes a whole organization wait behind each slow call, and leaves a larger machine idle.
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

_OWN_CALLS = 2  # more than these at once are a crowd: of one principal,
_ORG_CALLS = 4  # or of an organization's other principals together
_SLOWDOWN_AMONG_OTHERS = 1.4  # that a crowd may cause, while another organization is calling
_SLOWDOWN_ALONE = 3.0  # enough to keep every service busy
_REMEMBERED_S = 10
_TURN_S = 0.25  # then a slow call runs on, and holds up no other
_GIVE_WAY_S = 0.1  # at most, so that a crowd is slowed and never starved
_PATIENCE_S = 5


class NoTurn(Exception):
    """The organization's own earlier calls filled the time that a call may wait."""


@dataclass
class _Line:
    calls: Counter[int] = field(default_factory=Counter)  # running or waiting, by principal
    waiting: dict[int, deque[asyncio.Future[None]]] = field(default_factory=dict)  # whose turn is next comes first
    turns: set[asyncio.Future[None]] = field(default_factory=set)

    def is_crowd(self, principal: int) -> bool:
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
        """Without a rate limit, nobody takes turns."""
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
            async with self._in_line(line, principal) if line.is_crowd(principal) else self._going_first():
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
        """Only on a machine that has shown no room for more."""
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
