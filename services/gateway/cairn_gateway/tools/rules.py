"""The tools behind the hooks' copy of the rules, and its counts. No agent reads these replies, so they may be large."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from cairn_api.v1 import rules_pb2 as pb
from cairn_api.v1.skills_pb2 import GetSkillUsageRequest
from cairn_gateway import replies
from cairn_gateway.arguments import MAX_INTEGER, Arguments, Count, described
from cairn_gateway.replies import Json, with_notice
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import BOOLEAN, INTEGER, MEMORIES, STRING, Id, object_of, tool

_USAGE_FIELDS = ("id", "title", "scope", "kind", "sent", "fired", "heeded", "overridden")

Reach = Annotated[str, described("It, its ancestors and personal. By default, all that you read.")]


class Rules(Arguments):
    """Returns the rules in force, with their text.

    They are the approved or personal conventions and lessons, and other such notes that have triggers, anchors or a
    pin. A page holds up to 1,000, or about a megabyte.
    """

    scope: Reach = ""
    known: Annotated[str, described("The last reply's `version`. If it still holds, no rules are sent.")] = ""
    cursor: Annotated[str, described("The `next_cursor` of the page before.")] = ""


@tool(
    "memory_rules",
    object_of(notice=STRING, version=STRING, unchanged=BOOLEAN, results=MEMORIES, next_cursor=STRING, scopes=MEMORIES),
    route="GET /rules",
    is_listed=False,
)
async def list_rules(visit: Visit, arguments: Rules) -> Json:
    scope = visit.scope_to_read(arguments.scope)
    request = pb.ListRulesRequest(scope=scope, known=arguments.known, cursor=arguments.cursor)
    page, scopes = await asyncio.gather(visit.call(visit.services.rules.ListRules, request), visit.scopes())
    reply = with_notice({"version": page.version, "scopes": list(map(replies.scope_json, scopes))})
    if page.unchanged:
        return reply | {"unchanged": True}
    reply["results"] = list(map(replies.memory_json, page.results))
    return reply | ({"next_cursor": page.next_cursor} if page.next_cursor else {})


class _RuleCount(Arguments):
    id: Id
    sent: Annotated[Count, described("Times that its text was given to an agent, or a skill was loaded.")] = 0
    fired: Annotated[Count, described("Times that a trigger matched.")] = 0
    heeded: Annotated[
        int,
        Field(ge=-MAX_INTEGER, le=MAX_INTEGER),
        described("Stopped calls that were not sent again. Below 0, it takes back some that were, after all."),
    ] = 0
    overridden: Annotated[Count, described("Stopped calls that were sent again.")] = 0


class Counts(Arguments):
    """Adds to the rules' counts.

    They are kept by memory and week, and never by person. Hidden and purged memories are skipped.
    """

    counts: Annotated[Sequence[_RuleCount], described("Up to 5,000.")] = ()
    request_id: Annotated[str, described("A random id. Sent again within 30 days, the request adds nothing.")] = ""


@tool("memory_rule_counts", object_of(), route="POST /rules/counts", writes=pb.AddRuleCountsRequest, is_listed=False)
async def add_counts(visit: Visit, arguments: Counts) -> Json:
    request = pb.AddRuleCountsRequest(**arguments.model_dump())
    request.request_id = request.request_id or secrets.token_hex()  # this call may itself be sent twice
    await visit.call(visit.services.rules.AddRuleCounts, request)
    return {}


class Usage(Arguments):
    """How often each rule in force was sent, fired, heeded and overridden in the last year, the most fired first.
    `skills` has how often each skill was `used`."""

    scope: Reach = ""


@tool(
    "memory_rule_usage",
    object_of(notice=STRING, results=MEMORIES, omitted=INTEGER, skills=MEMORIES, skills_omitted=INTEGER),
    route="GET /rules/usage",
    is_listed=False,
)
async def get_usage(visit: Visit, arguments: Usage) -> Json:
    request = pb.GetRuleUsageRequest(scope=visit.scope_to_read(arguments.scope))
    usage = await visit.call(visit.services.rules.GetRuleUsage, request)
    results = [{name: getattr(rule, name) for name in _USAGE_FIELDS} for rule in usage.results]
    used = await visit.call(visit.services.skills.GetSkillUsage, GetSkillUsageRequest(scope=request.scope))
    skills = [{name: getattr(skill, name) for name in ("id", "title", "scope", "used")} for skill in used.results]
    return with_notice({"results": results, "omitted": usage.omitted, "skills": skills, "skills_omitted": used.omitted})
