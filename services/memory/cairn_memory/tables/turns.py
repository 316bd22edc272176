"""Limits how many calls on tables run at once. One may take seconds, and other calls need connections and cores too."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from cairn_core.proofs import Proof

_AT_ONCE = 3  # of a replica's six connections


class Turns:
    def __init__(self) -> None:
        self._everyone = asyncio.Semaphore(_AT_ONCE)
        self._callers: WeakValueDictionary[Proof, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, proof: Proof) -> AsyncIterator[Proof]:
        """Waits for a free place. Each credential runs one call at a time."""
        own = self._callers.setdefault(proof, asyncio.Lock())
        async with own, self._everyone:
            yield proof
