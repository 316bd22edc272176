"""Which scopes have more standing rules than a brief has room for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.types_pb2 import Memory
from cairn_core.errors import InvalidDestination
from cairn_portal.visitor import Visit

_NAMED_RULES = 5
_MAX_SCOPES = 12


@dataclass(frozen=True)
class Overflow:
    scope: str
    fitting: int
    omitted: int
    first_omitted: Sequence[Memory]


@dataclass(frozen=True)
class Overflows:
    found: Sequence[Overflow] = ()
    unchecked: int = 0


async def _overflow(visit: Visit, scope: str) -> Overflow | None:
    with suppress(InvalidDestination):
        request = pb.BriefRequest(scope=scope, limit=_NAMED_RULES)
        brief = await visit.call(visit.services.memory.Brief, request)
        if brief.rules_omitted:
            return Overflow(scope, len(brief.rules), brief.rules_omitted, brief.results[: brief.rules_omitted])
    return None


async def overflows(visit: Visit, scopes: Sequence[str]) -> Overflows:
    if len(scopes) > 1 and not await _overflow(visit, ""):  # if all that the visitor reads fits, any part does
        return Overflows()
    checked = [await _overflow(visit, scope) for scope in scopes[:_MAX_SCOPES]]
    return Overflows([overflow for overflow in checked if overflow], len(scopes) - len(checked))
