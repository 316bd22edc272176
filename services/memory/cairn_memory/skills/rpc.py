"""The skills in force, over gRPC."""

from cairn_api.v1 import skills_pb2 as pb
from cairn_api.v1.skills_pb2_grpc import SkillServiceServicer
from cairn_core.scopes import scope_path
from cairn_memory.servicer import Servicer
from cairn_memory.skills import store
from cairn_memory.skills.policy import MAX_WEEKS, PAGE_SKILLS
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context


class SkillCalls(Servicer, SkillServiceServicer):
    async def ListSkills(self, request: pb.ListSkillsRequest, context: Context) -> pb.ListSkillsResponse:
        session = self.session(context, scope_path(request.scope))
        limit = min(max(request.limit, 0) or PAGE_SKILLS, PAGE_SKILLS)
        return to_message(pb.ListSkillsResponse, await store.list_skills(session, request.known, request.cursor, limit))

    async def GetSkillUsage(self, request: pb.GetSkillUsageRequest, context: Context) -> pb.GetSkillUsageResponse:
        session = self.session(context, scope_path(request.scope))
        usage = await store.get_skill_usage(session, min(max(request.weeks, 0), MAX_WEEKS))
        return to_message(pb.GetSkillUsageResponse, usage)
