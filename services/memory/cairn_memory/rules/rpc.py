"""The rules and their counts, over gRPC."""

from cairn_api.v1 import rules_pb2 as pb
from cairn_api.v1.rules_pb2_grpc import RuleServiceServicer
from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.scopes import scope_path
from cairn_core.text.html_comments import uncommented
from cairn_core.text.validation import require_storable
from cairn_db.database import Row
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.rules import store
from cairn_memory.rules.policy import COUNTED, MAX_COUNT, MAX_COUNTED_RULES, MAX_WEEKS, Cursor
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context


def _checked(count: pb.RuleCount) -> Row:
    numbers = {name: getattr(count, name) for name in COUNTED}
    require_at_most("counts", max(numbers.values()), MAX_COUNT, "times for one rule")
    if min(count.sent, count.fired, count.overridden, count.heeded + count.overridden) < 0:
        raise InvalidArgument(
            "In `counts`, only `heeded` may be negative, and by no more than `overridden`.", field="counts"
        )
    return {"id": str(parse_id(count.id)), **numbers}


class RuleCalls(Servicer, RuleServiceServicer):
    async def ListRules(self, request: pb.ListRulesRequest, context: Context) -> pb.ListRulesResponse:
        after = Cursor.parse(request.cursor) if request.cursor else None
        session = self.session(context, scope_path(request.scope))
        known = require_storable("known", request.known)
        page = to_message(pb.ListRulesResponse, await store.list_rules(session, known, after))
        for rule in page.results:
            rule.body = uncommented(rule.body)
        return page

    async def AddRuleCounts(self, request: pb.AddRuleCountsRequest, context: Context) -> pb.AddRuleCountsResponse:
        require_at_most("counts", len(request.counts), MAX_COUNTED_RULES, "items")
        request_id = require_storable("request_id", request.request_id)
        await store.add_rule_counts(self.session(context), list(map(_checked, request.counts)), request_id)
        return pb.AddRuleCountsResponse()

    async def GetRuleUsage(self, request: pb.GetRuleUsageRequest, context: Context) -> pb.GetRuleUsageResponse:
        session = self.session(context, scope_path(request.scope))
        usage = await store.get_rule_usage(session, min(max(request.weeks, 0), MAX_WEEKS))
        return to_message(pb.GetRuleUsageResponse, usage)
