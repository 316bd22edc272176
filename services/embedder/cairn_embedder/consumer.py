"""Gives each served revision its vectors, one scope's events at a time.

Two consumers share the work, so that no short note waits for a long one. The first embeds what is short. The
second follows it and embeds whatever is left. Its cursor is the model's own, by which search knows what is done.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from cairn_db.consumers import Event, EventConsumer, Refused, move_cursors, poison_in
from cairn_db.database import Database
from cairn_embedder import store
from cairn_embedder.models.embedding import Model
from cairn_embedder.models.encoder import TooLong
from cairn_embedder.passages import cut, embed
from cairn_runtime.background import in_background
from cairn_runtime.events import Follower, Notice, Subscribe

_SHORT_BYTES = 12_000  # half a second of the default model
_GATHER_S = 0.1  # a burst of writes then shares its trips to the database
_LONG_AT_ONCE = 2  # they take turns with short notes at the model, a chunk each


@dataclass
class EmbeddingConsumer(EventConsumer[store.Text]):
    db: Database
    model_id: int
    model: Model
    follows: bool = False  # behind a `ShortNotesConsumer`

    is_about_memories = True

    @property
    def name(self) -> str:
        return store.consumer_name(self.model_id)

    @property
    def behind(self) -> str:
        return store.consumer_name(self.model_id, is_short=True) if self.follows else ""

    async def find_work(self, events: Sequence[Event]) -> Mapping[int, store.Text]:
        texts, _ = await store.unembedded(self.db.session(None), self.model_id, events)
        return texts

    async def do(self, work: store.Text) -> None:
        session = self.db.session(None)
        passages = await cut(session, work)
        try:
            await embed(session, self.model_id, self.model, work, passages)
        except (TooLong, ValueError) as failure:
            if type(failure) in (TooLong, ValueError):  # a subclass is a library's, and may quote the text
                raise Refused(str(failure)) from None
            raise

    async def check(self) -> None:
        await self.model.embed_query("is the model there")


class ShortNotesConsumer(EventConsumer[store.Text]):
    """Takes one scope at a time. It leaves what is long, and what fails, to the consumer behind it."""

    def __init__(self, second: EmbeddingConsumer, wake_second: Callable[[Notice], None]) -> None:
        self.db = second.db
        self._second = second
        self._wake_second = wake_second
        self._has_left_some = False
        self._is_level = False

    @property
    def name(self) -> str:
        return self._second.behind

    @property
    def ahead_of(self) -> str:
        return self._second.name

    async def find_work(self, events: Sequence[Event]) -> Mapping[int, store.Text]:
        session = self.db.session(None)
        texts, self._has_left_some = await store.unembedded(session, self._second.model_id, events, _SHORT_BYTES)
        return texts

    async def do(self, work: store.Text) -> None:
        if await poison_in(lambda: self._second.do(work), self._second.check, attempts=1):
            self._has_left_some = True

    async def passed(self, scope_id: int, from_seq: int, to_seq: int) -> None:
        """Where nothing is left, which is usual, both cursors move and the second is not woken."""
        names = [self.name] if self._has_left_some else [self.name, self.ahead_of]
        moved = await move_cursors(self.db.session(None), names, scope_id, from_seq, to_seq, leaping=self.name)
        self._is_level = self.ahead_of in moved

    async def advance(self, notice: Notice) -> bool:
        self._is_level = False
        is_reached = await super().advance(notice)
        if not self._is_level:
            self._wake_second(notice)
        return is_reached


async def follow(db: Database, model_id: int, model: Model, subscribe: Subscribe, sweep_s: float) -> None:
    left: asyncio.Queue[Notice] = asyncio.Queue()

    async def handed_on() -> AsyncIterator[Notice]:
        while True:
            yield await left.get()

    second = EmbeddingConsumer(db, model_id, model, follows=True)
    first = ShortNotesConsumer(second, left.put_nowait)
    own_turns = replace(subscribe, turn=lambda scope_id: subscribe.turn(f"{model_id}:short:{scope_id}"))
    async with in_background(Follower(first, own_turns, sweep_s, name=type(second).__name__, gather_s=_GATHER_S).run()):
        await Follower(second, replace(subscribe, notices=handed_on), sweep_s, lanes_at_once=_LONG_AT_ONCE).run()
