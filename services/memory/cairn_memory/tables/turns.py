"""A call on a table may take seconds, so such calls take turns, and leave connections and cores for the rest."""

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
        """One at a time for each credential."""
        own = self._callers.setdefault(proof, asyncio.Lock())
        async with own, self._everyone:
            yield proof
