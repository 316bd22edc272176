"""What a consumer keeps in PostgreSQL: a cursor for each scope, and a dead letter for each event that it gave up on.

A consumer's role reads `scope_counters` and `events`, and has its own rows of `cursors`, `dead_letters` and `leases`.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar
from uuid import UUID

from cairn_core.errors import Unavailable
from cairn_db.database import Database, ParentDeleted, Session
from cairn_db.queries import load_queries
from cairn_runtime.background import backoff_s
from cairn_runtime.events import Notice

_SQL = load_queries(__file__, "consumers.sql")
_BATCH_EVENTS = 32
_TURN_S = 0.5  # then another scope gets its turn
_ATTEMPTS = 3

Work = TypeVar("Work")

log = logging.getLogger(__name__)


class Refused(Exception):
    """A failure whose message holds no stored text, so that a dead letter may show it."""


@dataclass(frozen=True)
class Event:
    scope_id: int
    seq: int
    type: str  # a newer release may add types
    memory_id: UUID
    revision: int | None
    at: datetime
    is_replayed: bool


async def poison_in(
    work: Callable[[], Awaitable[None]], check: Callable[[], Awaitable[object]], attempts: int = _ATTEMPTS
) -> str | None:
    """Does the work, or returns why it keeps failing while the check passes. An outage raises Unavailable."""
    for attempt in range(attempts):
        try:
            await work()
        except Unavailable:
            raise
        except Exception as failure:
            error = str(failure) if isinstance(failure, Refused) else type(failure).__name__
        else:
            return None
        try:
            await check()
        except Exception:
            raise Unavailable(error) from None
        await asyncio.sleep(backoff_s(attempt))
    return error


async def next_events(
    session: Session, name: str, scope_id: int, limit: int, behind: str = "", ahead_of: str = ""
) -> list[Event]:
    """Those after the cursor, and those that the operator has replayed."""
    place = {"name": name, "behind": behind, "ahead_of": ahead_of}
    return [Event(**row) for row in await session.rows(_SQL["next_events"], **place, scope_id=scope_id, limit=limit)]


async def move_cursors(
    session: Session, names: Sequence[str], scope_id: int, from_seq: int, to_seq: int, leaping: str = ""
) -> set[str]:
    """Returns those that moved."""
    span = {"scope_id": scope_id, "from_seq": from_seq, "to_seq": to_seq}
    try:
        rows = await session.rows(_SQL["move_cursors"], names=list(names), leaping=leaping, **span)
    except ParentDeleted:
        return set()
    return {row["consumer"] for row in rows}


async def add_dead_letter(
    session: Session, name: str, scope_id: int, seq: int, error: str, memory_id: UUID | None = None
) -> None:
    """A letter that names a memory replaces the earlier one about it."""
    log.warning("Event %s of scope %s goes to the dead letters of %s: %s", seq, scope_id, name, error)
    if memory_id:
        await session.rows(_SQL["drop_dead_letter_about"], name=name, memory_id=memory_id)
    about = {"scope_id": scope_id, "seq": seq, "memory_id": memory_id}
    with suppress(ParentDeleted):
        await session.rows(_SQL["add_dead_letter"], name=name, error=error, **about)


async def drop_dead_letter(session: Session, name: str, scope_id: int, seq: int) -> None:
    await session.rows(_SQL["drop_dead_letter"], name=name, scope_id=scope_id, seq=seq)


class EventConsumer(Generic[Work]):
    """For `Follower`. Does each scope's events in order, at least once. A subclass says what the work is."""

    db: Database
    # Whether the work is about a memory's present state, so that only what is missing is ever found to do.
    is_about_memories = False

    @property
    def name(self) -> str:
        """Starts with the service's name and a colon, which its policies go by."""
        raise NotImplementedError

    @property
    def behind(self) -> str:
        """A consumer whose results this one needs, and which it never passes."""
        return ""

    @property
    def ahead_of(self) -> str:
        """A consumer that does whatever this one leaves, so that this one need not start further back."""
        return ""

    async def find_work(self, events: Sequence[Event]) -> Mapping[int, Work]:
        """By the event's `seq`. Events that it leaves out, such as those of an unknown type, are passed over."""
        raise NotImplementedError

    async def do(self, work: Work) -> None:
        """Raises Unavailable for an outage, which only delays. Anything else makes a dead letter in the end."""
        raise NotImplementedError

    async def check(self) -> None:
        """Raises if any work would fail just now, which makes a failure an outage."""

    async def lagging(self) -> list[Notice]:
        place = {"name": self.name, "behind": self.behind, "ahead_of": self.ahead_of}
        return [Notice(**row) for row in await self.db.session(None).rows(_SQL["lagging"], **place)]

    async def advance(self, notice: Notice) -> bool:
        session, turn_ends = self.db.session(None), time.monotonic() + _TURN_S
        events = await next_events(session, self.name, notice.scope_id, _BATCH_EVENTS, self.behind, self.ahead_of)
        if not events:
            return True
        found, done = await self.find_work(events), []
        try:
            for event in events:
                await self._handle(event, found)
                done.append(event)
                if time.monotonic() > turn_ends:
                    break
        except Unavailable:
            await self._pass(done)  # or every retry would do them again
            raise
        await self._pass(done)
        return len(done) == len(events) < _BATCH_EVENTS and done[-1].seq >= notice.seq

    async def passed(self, scope_id: int, from_seq: int, to_seq: int) -> None:
        leaping = self.name if self.ahead_of else ""
        await move_cursors(self.db.session(None), [self.name], scope_id, from_seq, to_seq, leaping)

    async def _pass(self, done: Sequence[Event]) -> None:
        if new := [event for event in done if not event.is_replayed]:
            await self.passed(new[0].scope_id, new[0].seq - 1, new[-1].seq)

    async def _handle(self, event: Event, found: Mapping[int, Work]) -> None:
        letter = (self.db.session(None), self.name, event.scope_id, event.seq)
        if event.seq in found and (error := await poison_in(lambda: self.do(found[event.seq]), self.check)):
            await add_dead_letter(*letter, error, event.memory_id if self.is_about_memories else None)
        elif event.is_replayed:
            await drop_dead_letter(*letter)
