"""A crowd of calls takes turns at the gateway, where the services have no room for it."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager

import pytest

from cairn_gateway.admission import turns as module
from cairn_gateway.admission import window
from cairn_gateway.admission.turns import NoTurn, Turns
from cairn_gateway.admission.window import Window

RATE = 50
IMPORTER, TEAMMATE, STRANGER = (1, "acme"), (2, "acme"), (3, "other")
FIFTY = [(number, "acme") for number in range(100, 150)]


@pytest.fixture(autouse=True)
def endless_turns(monkeypatch):
    monkeypatch.setattr(module, "_TURN_S", 600)
    monkeypatch.setattr(window, "_ROUND_S", 600)


async def settle():
    for _ in range(10):
        await asyncio.sleep(0)


class Calls:
    """Each runs until the test ends it."""

    def __init__(self, turns):
        self.turns, self.running, self.tasks = turns, [], []

    async def _call(self, who):
        async with self.turns.take(*who):
            self.running.append((who, ended := asyncio.Event()))
            await ended.wait()

    async def start(self, *callers):
        self.tasks += [asyncio.create_task(self._call(who)) for who in callers]
        await settle()

    async def end(self, place):
        who, ended = self.running.pop(place)
        ended.set()
        await settle()
        return who

    @property
    def by_org(self):
        return Counter(org for (_, org), _ in self.running)


@asynccontextmanager
async def calling(rate=RATE, patience_s=600):
    calls = Calls(Turns(rate, patience_s))
    yield calls
    for task in calls.tasks:
        task.cancel()
    await asyncio.gather(*calls.tasks, return_exceptions=True)
    assert calls.turns._lines == {}


async def test_an_import_never_waits_for_a_teammate_or_a_stranger():
    async with calling() as calls:
        await calls.start(TEAMMATE, STRANGER)
        for _ in range(500):
            await calls.start(IMPORTER)
            assert await calls.end(-1) == IMPORTER


@pytest.mark.parametrize(
    ("rate", "crowd", "running"),
    [(RATE, [IMPORTER] * 50, 3), (RATE, FIFTY, 5), (0, FIFTY, 50)],
    ids=["one principal", "fifty principals", "no rate limit"],
)
async def test_a_crowd_waits_and_another_organization_does_not(rate, crowd, running):
    async with calling(rate) as calls:
        await calls.start(*crowd, STRANGER, STRANGER)
        assert calls.by_org == {"acme": running, "other": 2}


async def test_a_teammate_passes_one_principals_crowd_and_two_crowds_alternate():
    async with calling() as calls:
        await calls.start(*[IMPORTER] * 20, TEAMMATE, TEAMMATE)
        assert [await calls.end(-1) for _ in range(2)] == [TEAMMATE] * 2
        await calls.start(*[TEAMMATE] * 10)
        await calls.end(2)
        assert [await calls.end(-1) for _ in range(6)] == [IMPORTER, TEAMMATE] * 3


async def test_two_crowds_get_the_same_share_whatever_their_size():
    async with calling() as calls:
        await calls.start(*FIFTY, *[(number, "other") for number in range(200, 210)])
        served = Counter()
        for _ in range(14):  # fewer than resize the window
            served[(who := await calls.end(0))[1]] += 1
            await calls.start(who)
        assert served == {"acme": 7, "other": 7}


async def test_a_call_that_finds_no_turn_is_refused_and_one_that_leaves_holds_up_no_other():
    async with calling(patience_s=0.01) as calls:
        await calls.start(*[IMPORTER] * 4)
        with pytest.raises(NoTurn):
            await calls.tasks[-1]
    async with calling() as calls:
        await calls.start(*[IMPORTER] * 5)
        for leaving in calls.tasks[2:4]:  # the one whose turn it is, and the next
            leaving.cancel()
        await settle()
        assert len(calls.running) == 4


async def test_a_call_that_hangs_loses_its_turn(monkeypatch):
    monkeypatch.setattr(module, "_TURN_S", 0.001)
    async with calling() as calls, asyncio.timeout(60):
        await calls.start(*[IMPORTER] * 10)
        while len(calls.running) < 10:
            await asyncio.sleep(0.001)


def sizes(cores_at, slowdown_allowed, seconds=30):
    """The window of each call in the second half, where calls of 10 ms share that many cores and more always wait."""
    now, seen = 0.0, []
    width = Window(lambda: now)
    while now < seconds:
        took = 0.01 * max(1, width.size / cores_at(now))
        now += took / width.size
        seen += [width.size] if now > seconds / 2 else []
        width.record(width.round, took, True, slowdown_allowed)
    return seen


@pytest.mark.parametrize("cores", [1, 2, 8, 64])
def test_the_window_leaves_no_core_idle_and_seldom_passes_the_slowdown(cores):
    seen = sizes(lambda _: cores, 1.4)
    assert min(seen) >= cores
    assert sum(size > 1.4 * cores for size in seen) < len(seen) / 10


def test_the_window_follows_a_machine_that_loses_or_gains_room():
    assert max(sizes(lambda now: 32 if now < 5 else 1, 1.4)) <= 2
    assert min(sizes(lambda now: 1 if now < 5 else 32, 1.4)) >= 32
