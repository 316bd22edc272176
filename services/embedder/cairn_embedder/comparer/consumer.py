"""Compares each new revision, once it has its vectors. Starting from the first event, it meets older ones too."""

import asyncio
import time
from collections.abc import Mapping, Sequence

from cairn_core.errors import Unavailable
from cairn_db.consumers import Event, EventConsumer
from cairn_db.database import Database
from cairn_embedder.comparer import actions, policy, store
from cairn_embedder.comparer.settings import Settings
from cairn_embedder.models.entailment import EntailmentModel
from cairn_runtime.background import backoff_s, in_daemon_thread
from cairn_runtime.events import Follower, HeldUp, Notice, Subscribe

_EMBEDDING_S = 1.0  # how long the embedder is given with what has just been announced
_GIVES_WAY_S = 120.0  # to a burst of writes or an import, and to their vectors, which searches wait for
_RELOAD_CAP_S = 300.0


class ComparingConsumer(EventConsumer[store.Uncompared]):
    is_about_memories = True

    def __init__(self, db: Database, settings: Settings) -> None:
        self.db = db
        self._settings = settings
        self._space: store.Space | None = None
        self._model: EntailmentModel | None = None
        self._failures = 0
        self._reload_at = 0.0

    async def run(self, subscribe: Subscribe) -> None:
        await Follower(self, subscribe, self._settings.sweep_s, route=self._once_embedded).run()

    async def _once_embedded(self, noticed: Mapping[int, Notice]) -> list[Notice]:
        await asyncio.sleep(_EMBEDDING_S)
        return list(noticed.values()) if self._space else []

    @property
    def name(self) -> str:
        """A new embedding model starts it afresh, for what had no vectors under the old one."""
        return f"comparer:{self._space and self._space.model_id}"

    @property
    def behind(self) -> str:
        return f"embedder:{self._space and self._space.model_id}"

    async def lagging(self) -> list[Notice]:
        return await super().lagging() if await self._find_space() else []

    async def _find_space(self) -> bool:
        self._space = await store.active_space(self.db.session(None)) or self._space
        return self._space is not None

    async def advance(self, notice: Notice) -> bool:
        if time.monotonic() < self._reload_at:
            raise HeldUp
        if await store.is_embedding(self.db.session(None), notice.scope_id, self.name, self.behind, _GIVES_WAY_S):
            return True  # the next notice or sweep comes back to it
        return await super().advance(notice)

    async def find_work(self, events: Sequence[Event]) -> Mapping[int, store.Uncompared]:
        assert self._space
        return await store.uncompared(self.db.session(None), self._space, events)

    async def do(self, work: store.Uncompared) -> None:
        session, started = self.db.session(None), time.monotonic()
        texts = await store.texts(session, work)
        neighbours = await store.neighbours(session, work, policy.NEIGHBOURS) if texts else []
        await asyncio.sleep(time.monotonic() - started)  # PostgreSQL has no low priority, so it rests half the time
        for text in texts:
            for neighbour, suspicion in await actions.suspect(self._odds, text, neighbours):
                await store.record_suspicion(session, text, neighbour, suspicion)
        await store.mark_compared(session, work)

    async def check(self) -> None:
        await self._odds("The model answers.", "It is there.", (0, 0))

    async def _odds(self, one: str, other: str, bars: tuple[float, float]) -> tuple[float, float] | None:
        """Loads the model when two notes are first near enough to need it."""
        if self._model is None:
            settings = self._settings
            try:
                self._model = await in_daemon_thread(
                    lambda: EntailmentModel(settings.comparer_model, settings.cache_dir)
                )
            except Exception as failure:
                self._failures += 1
                self._reload_at = time.monotonic() + backoff_s(self._failures + 5, _RELOAD_CAP_S)
                reason = failure.message if isinstance(failure, Unavailable) else type(failure).__name__
                raise Unavailable(f"notes are not compared for now: {reason}") from None
        return await self._model.odds(one, other, bars)
