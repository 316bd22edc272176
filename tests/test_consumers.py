"""The loop, cursors and dead letters that every consumer shares, through a consumer of the test's own."""

import asyncio
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field

from cairn_common.errors import Unavailable
from cairn_common.events import Follower, Subscribe
from cairn_common.tasks import in_background
from cairn_db import operator
from cairn_db.consumers import EventConsumer, Refused
from cairn_db.database import Database
from tests.support.clients import eventually


@dataclass
class Recorder(EventConsumer):
    db: Database
    scope_id: int
    faults: dict
    done: list = field(default_factory=list)
    name = "recorder:1"

    async def lagging(self):
        return [notice for notice in await super().lagging() if notice.scope_id == self.scope_id]

    async def find_work(self, events):
        return {event.seq: event.seq for event in events if event.type == "revised"}

    async def do(self, seq):
        if self.faults.get(seq):
            raise self.faults[seq].pop()
        self.done.append(seq)


@asynccontextmanager
async def following(cairn, team, faults):
    async def silence():
        yield await asyncio.Future()

    memory = await team.note("Wording 1.")
    for revision in range(1, 5):
        await team.writer.update(id=memory["id"], expected_revision=revision, body=f"Wording {revision + 1}.")
    (scope,) = await cairn.sql("SELECT id FROM scopes WHERE path = %(path)s", path=team.scope)
    recorder = Recorder(cairn.db, scope["id"], faults)
    async with in_background(Follower(recorder, Subscribe(silence, lambda key: nullcontext(True)), 0.1).run()):
        yield recorder


async def has_done(recorder, count):
    async def check():
        return len(recorder.done) >= count and not await recorder.lagging() and recorder.done

    return await eventually(check)


async def letters(cairn, team):
    rows = await operator.list_dead_letters(cairn.db)
    return [(row["event"], row["error"]) for row in rows if row["scope"] == team.scope]


async def test_an_outage_keeps_the_order_and_repeats_nothing(cairn, team):
    async with following(cairn, team, {3: [Unavailable("away")] * 3}) as recorder:
        assert await has_done(recorder, 4) == [2, 3, 4, 5]
    assert await letters(cairn, team) == []


async def test_each_poison_event_gets_a_letter_and_is_replayed_alone(cairn, team):
    async with following(cairn, team, {2: [Refused("too odd")] * 3, 4: [KeyError("stored text")] * 3}) as recorder:
        assert await has_done(recorder, 2) == [3, 5]
        assert await letters(cairn, team) == [(2, "too odd"), (4, "KeyError")]
        await operator.replay_dead_letters(cairn.db)
        assert await has_done(recorder, 4) == [3, 5, 2, 4]
    assert await letters(cairn, team) == []
