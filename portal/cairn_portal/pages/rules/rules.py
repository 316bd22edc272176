"""The Rules page, and one rule's weeks."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter, Response

from cairn_api.v1 import rules_pb2 as pb
from cairn_api.v1.learning_pb2 import ListRepeatsRequest
from cairn_api.v1.memory_pb2 import BriefRequest
from cairn_api.v1.skills_pb2 import GetSkillUsageRequest
from cairn_core.errors import InvalidDestination
from cairn_core.scopes import PERSONAL, scope_path
from cairn_portal.forms import Asked
from cairn_portal.pages.memories.lookups import get_memory
from cairn_portal.pages.rules import usage
from cairn_portal.scope_tree import list_scopes
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_PAGE_ROWS = 50
_DOUBT_ROWS = 10
_MAX_BRIEFS = 12


@dataclass(frozen=True)
class BriefCost:
    scope: str
    rules: int
    chars: int  # of their titles and texts
    omitted: int


async def _brief_costs(visit: Visit, scopes: list[str]) -> list[BriefCost]:
    costs = []
    for scope in scopes:
        with suppress(InvalidDestination):  # it was deleted meanwhile
            brief = await visit.call(visit.services.memory.Brief, BriefRequest(scope=scope, limit=1))
            chars = sum(len(rule.title) + len(rule.body) for rule in brief.rules)
            costs.append(BriefCost(scope, len(brief.rules), chars, brief.rules_omitted))
    return costs


async def _usage(visit: Visit, scope: str) -> pb.GetRuleUsageResponse:
    return await visit.call(visit.services.rules.GetRuleUsage, pb.GetRuleUsageRequest(scope=scope, weeks=usage.WEEKS))


@router.get("/rules")
async def rules(visit: Visitor, asked: Asked) -> Response:
    scope, day = scope_path(asked["scope"]), usage.today()
    found, scopes = await asyncio.gather(_usage(visit, scope), list_scopes(visit))
    weeks, doubts = usage.last_weeks(day), usage.doubts(found.results, day)
    listed = [doubt.rule for doubt in doubts] if asked["doubted"] else found.results
    offset = min(asked.number("offset", 0), max(len(listed) - 1, 0))
    briefed = [scope] if scope else sorted({rule.scope for rule in found.results} - {PERSONAL})
    repeats = await visit.call(visit.services.learning.ListRepeats, ListRepeatsRequest(scope=scope))
    return visit.page(
        "rules/rules.html",
        skills=await visit.call(
            visit.services.skills.GetSkillUsage, GetSkillUsageRequest(scope=scope, weeks=len(weeks))
        ),
        repeats={one.id: one for one in repeats.results},
        form=asked.only("scope", "doubted"),
        scopes=[one.path for one in scopes],
        found=found,
        weeks=weeks,
        counts=usage.by_week(found.results, weeks),
        doubts=doubts[:_DOUBT_ROWS],
        doubts_total=len(doubts),
        unused_days=usage.UNUSED_DAYS,
        rows=[(rule, usage.by_week([rule], weeks)) for rule in listed[offset : offset + _PAGE_ROWS]],
        offset=offset,
        total=len(listed),
        page_rows=_PAGE_ROWS,
        briefs=await _brief_costs(visit, briefed[:_MAX_BRIEFS]),
        more_briefs=len(briefed[_MAX_BRIEFS:]),
        all_chars=sum(len(rule.title) + rule.chars for rule in found.results),
    )


@router.get("/rules/{memory_id}")
async def rule(visit: Visitor, memory_id: str) -> Response:
    memory, day = await get_memory(visit, memory_id), usage.today()
    found, weeks = await _usage(visit, memory.scope), usage.last_weeks(day)
    own = [one for one in found.results if one.id == memory.id]
    return visit.page(
        "rules/rule.html",
        memory=memory,
        is_counted=bool(own),
        omitted=found.omitted,
        weeks=weeks,
        counts=usage.by_week(own, weeks),
        doubts=[doubt for doubt in usage.doubts(found.results, day) if doubt.rule.id == memory.id],
    )
