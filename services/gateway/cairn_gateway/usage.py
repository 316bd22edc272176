"""Counts what agents are served, off the read path. A crash or an outage loses a few seconds' counts."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from cairn_api.v1 import upkeep_pb2
from cairn_core.errors import CairnError
from cairn_core.proofs import Proof
from cairn_core.vocabulary import MAX_COUNTED_MEMORIES, MAX_COUNTED_QUESTIONS
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_runtime import rpc
from cairn_runtime.backends import Services

_FLUSH_S = 3.0
_MAX_CALLERS = 5000
_SERVING_TOOLS = {"memory_search": "results", "memory_brief": "results", "memory_recall": "passages"}


@dataclass
class _Batch:
    served: Counter[str] = field(default_factory=Counter)
    unanswered: list[upkeep_pb2.Question] = field(default_factory=list)


def _served_ids(tool: str, arguments: Json, reply: Json) -> set[str]:
    if tool == "memory_get":
        # An export names each revision, and is no use of it.
        return set() if arguments["offset"] or arguments["revision"] else {reply["memory"]["id"]}
    return {row["id"] for row in reply[_SERVING_TOOLS[tool]]} if tool in _SERVING_TOOLS else set()


def _found_nothing(arguments: Json, reply: Json) -> bool:
    """Not where a filter, a later page or a weaker search could be the cause."""
    is_plain = not any(arguments.get(name) for name in ("kinds", "tags", "min_trust", "offset"))
    return is_plain and not reply.get("degraded") and (not reply["results"] or reply.get("match") == "none")


class UseCounter:
    """A batch goes under its caller's own proof, so it counts only what they may read."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._batches: dict[Proof, _Batch] = {}

    def note(self, visit: Visit, tool: str, arguments: Json, reply: Json) -> None:
        served = _served_ids(tool, arguments, reply)
        is_unanswered = tool == "memory_search" and _found_nothing(arguments, reply)
        if not (served or is_unanswered) or (visit.proof not in self._batches and len(self._batches) >= _MAX_CALLERS):
            return
        batch = self._batches.setdefault(visit.proof, _Batch())
        if len(batch.served) + len(served) <= MAX_COUNTED_MEMORIES:
            batch.served.update(served)
        scope = is_unanswered and (arguments["scope"].strip() or visit.default_scope)
        if scope and len(batch.unanswered) < MAX_COUNTED_QUESTIONS:
            batch.unanswered.append(upkeep_pb2.Question(scope=scope, text=arguments["query"]))

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_FLUSH_S)
            batches, self._batches = self._batches, {}
            for proof, batch in batches.items():
                with suppress(CairnError):
                    request = upkeep_pb2.RecordUseRequest(served=batch.served, unanswered=batch.unanswered)
                    await rpc.call(self._services.upkeep.RecordUse, request, proof)
