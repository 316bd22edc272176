"""Counts what agents are served, in the background. A crash or an outage loses a few seconds' counts."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from cairn_api.v1 import upkeep_pb2
from cairn_core.errors import CairnError
from cairn_core.proofs import Proof
from cairn_core.vocabulary import MAX_COUNTED_MEMORIES, MAX_COUNTED_QUESTIONS
from cairn_gateway.replies import Json
from cairn_runtime import rpc
from cairn_runtime.backends import Services

_FLUSH_S = 3.0
_MAX_CALLERS = 5000


@dataclass
class _Batch:
    served: Counter[str] = field(default_factory=Counter)
    unanswered: list[upkeep_pb2.Question] = field(default_factory=list)


class UseCounter:
    """Sends each caller's counts under their own proof, so only what they may read is counted."""

    def __init__(self, services: Services, is_on: bool) -> None:
        self._is_on = is_on
        self._services = services
        self._batches: dict[Proof, _Batch] = {}

    def _batch(self, proof: Proof) -> _Batch | None:
        if self._is_on and proof not in self._batches and len(self._batches) < _MAX_CALLERS:
            self._batches[proof] = _Batch()
        return self._batches.get(proof)

    def count_served(self, proof: Proof, memories: Sequence[Json]) -> None:
        ids = {memory["id"] for memory in memories}
        if ids and (batch := self._batch(proof)) and len(batch.served) + len(ids) <= MAX_COUNTED_MEMORIES:
            batch.served.update(ids)

    def count_unanswered(self, proof: Proof, scope: str, query: str) -> None:
        if scope and (batch := self._batch(proof)) and len(batch.unanswered) < MAX_COUNTED_QUESTIONS:
            batch.unanswered.append(upkeep_pb2.Question(scope=scope, text=query))

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_S)
            batches, self._batches = self._batches, {}
            for proof, batch in batches.items():
                with suppress(CairnError):
                    request = upkeep_pb2.RecordUseRequest(served=batch.served, unanswered=batch.unanswered)
                    await rpc.call(self._services.upkeep.RecordUse, request, proof)
