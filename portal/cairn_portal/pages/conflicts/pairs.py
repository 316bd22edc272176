"""Two notes that contradict or repeat each other, as a maintainer sees them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cairn_api.v1 import upkeep_pb2 as pb
from cairn_api.v1.types_pb2 import Memory
from cairn_core.errors import NotFound
from cairn_portal.text.clashes import closest_sentences, marked
from cairn_portal.text.exact import Exact, exact
from cairn_portal.visitor import Visit

_MOST_OF_A_MEMORY = 20


@dataclass(frozen=True)
class Side:
    shown: Exact  # with its clashing sentence marked
    decides: bool

    @property
    def memory(self) -> Memory:
        return self.shown.memory


@dataclass(frozen=True)
class Pair:
    conflict: pb.MemoryConflict
    sides: Sequence[Side]
    is_guessed: bool  # the marks, where no model named the sentences

    @property
    def is_open(self) -> bool:
        return self.conflict.is_current and self.conflict.state not in ("dismissed", "settled")

    @property
    def drawn_from(self) -> str:
        return standing_of(self.conflict)

    def led_by(self, memory_id: str) -> "Pair":
        return replace(self, sides=sorted(self.sides, key=lambda side: side.memory.id != memory_id))


def ends_of(conflict: pb.MemoryConflict) -> tuple[pb.ConflictEnd, pb.ConflictEnd]:
    return conflict.first, conflict.second


def standing_of(conflict: pb.MemoryConflict) -> str:
    """Each side's trust, for a form to check: a conflict keeps its id when one side is approved."""
    return " ".join(sorted(f"{end.memory.id}:{end.memory.trust}" for end in ends_of(conflict)))


async def get_conflict(visit: Visit, conflict_id: str) -> pb.MemoryConflict:
    found = await visit.call(visit.services.upkeep.ListConflicts, pb.ListConflictsRequest(id=conflict_id))
    if not found.conflicts:
        raise NotFound("No such conflict is open to you.")
    return found.conflicts[0]


async def get_pair(visit: Visit, conflict_id: str) -> Pair:
    conflict = await get_conflict(visit, conflict_id)
    ends = ends_of(conflict)
    spans: Sequence[tuple[int, int]] = [(end.span_start, end.span_end) for end in ends]
    if is_guessed := not any(end.span_end for end in ends):
        spans = await asyncio.to_thread(closest_sentences, *(end.memory.body for end in ends))
    sides = [
        Side(replace(await exact(end.memory), body=await asyncio.to_thread(marked, end.memory.body, span)), end.decides)
        for end, span in zip(ends, spans, strict=True)
    ]
    return Pair(conflict, sides, is_guessed)


async def conflicts_of(visit: Visit, revision: Memory, but_with: str = "") -> list[pb.MemoryConflict]:
    """Empty if the visitor cannot read the memory, as can happen to whoever decides its promotion."""
    with suppress(NotFound):
        request = pb.ListConflictsRequest(memory_id=revision.id, limit=_MOST_OF_A_MEMORY)
        return [
            conflict
            for conflict in (await visit.call(visit.services.upkeep.ListConflicts, request)).conflicts
            for numbers in [{end.memory.id: end.memory.revision for end in ends_of(conflict)}]
            if numbers[revision.id] == revision.revision and but_with not in numbers
        ]
    return []
