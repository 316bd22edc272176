"""The loop, cursors and dead letters that every consumer shares, through a consumer of the test's own."""

import asyncio
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from ipaddress import ip_network
from types import SimpleNamespace

import pytest

from cairn_core.errors import Unavailable
from cairn_db.consumers import EventConsumer, Refused, add_dead_letter, move_cursors
from cairn_db.database import Database, open_as_owner
from cairn_db.operator import status, webhooks
from cairn_notifier.policy import Message
from cairn_notifier.store import record_attempt
from cairn_runtime.background import in_background
from cairn_runtime.events import Follower, Subscribe
from tests.support.clients import eventually
from tests.support.outside.receivers import endpoint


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
    rows = await status.list_dead_letters(cairn.db)
    return [(row["event"], row["error"]) for row in rows if row["scope"] == team.scope]


async def test_an_outage_keeps_the_order_and_repeats_nothing(cairn, team):
    async with following(cairn, team, {3: [Unavailable("away")] * 3}) as recorder:
        assert await has_done(recorder, 4) == [2, 3, 4, 5]
    assert await letters(cairn, team) == []


async def test_each_poison_event_gets_a_letter_and_is_replayed_alone(cairn, team):
    async with following(cairn, team, {2: [Refused("too odd")] * 3, 4: [KeyError("stored text")] * 3}) as recorder:
        assert await has_done(recorder, 2) == [3, 5]
        assert await letters(cairn, team) == [(2, "too odd"), (4, "KeyError")]
        await status.replay_dead_letters(cairn.db)
        assert await has_done(recorder, 4) == [3, 5, 2, 4]
    assert await letters(cairn, team) == []


@pytest.mark.parametrize("kept", ["a cursor", "a dead letter", "a delivery"])
async def test_keeping_something_about_a_scope_that_is_just_being_deleted_is_no_failure(cairn, team, kept):
    await team.note("Soon gone.")
    async with endpoint() as receiver:
        await webhooks.add_webhook(cairn.db, team.scope, receiver.url, networks=[ip_network("127.0.0.1/32")])
        its_row = "SELECT w.id, w.scope_id FROM webhooks w JOIN scopes s ON s.id = w.scope_id WHERE s.path = %(path)s"
        hook, session = SimpleNamespace(**(await cairn.sql(its_row, path=team.scope))[0]), cairn.db.session(None)
        keep = {
            "a cursor": lambda: move_cursors(session, [Recorder.name], hook.scope_id, 0, 1),
            "a dead letter": lambda: add_dead_letter(session, Recorder.name, hook.scope_id, 1, "too odd"),
            "a delivery": lambda: record_attempt(session, hook, Message("msg_1", "test", {}, [], []), ""),
        }[kept]
        async with open_as_owner(cairn.database_url) as other, other.transaction(None) as deleting:
            await deleting.rows("SELECT FROM delete_scope(%(id)s)", id=hook.scope_id)
            keeping = asyncio.create_task(keep())

            async def is_waiting():
                await deleting.rows("SELECT pg_stat_clear_snapshot()")
                blocked = "SELECT usename FROM pg_stat_activity WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))"
                return await deleting.value(f"SELECT session_user IN ({blocked})")

            await eventually(is_waiting)
        assert not await keeping
