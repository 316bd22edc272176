"""The tool behind `cairn skills sync`. No agent reads its reply, so it may be large."""

from typing import Annotated

from cairn_api.v1 import skills_pb2 as pb
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, Count, described
from cairn_gateway.replies import Json, with_notice
from cairn_gateway.request import Visit
from cairn_gateway.tools.rules import Reach
from cairn_gateway.tools.tool import BOOLEAN, MEMORIES, STRING, object_of, tool


class Skills(Arguments):
    """Lists the skills to install, with their files' hashes.

    They are the approved ones, the personal ones that you confirmed, and the built-in ones. If several have one name,
    the nearest scope's wins.
    """

    scope: Reach = ""
    known: Annotated[str, described("The last reply's `version`. If it still holds, no skills are sent.")] = ""
    cursor: Annotated[str, described("The `next_cursor` of the page before.")] = ""
    limit: Annotated[Count, described("Of a page: 250, or fewer.")] = 0


@tool(
    "memory_skills",
    object_of(notice=STRING, version=STRING, unchanged=BOOLEAN, results=MEMORIES, next_cursor=STRING),
    route="GET /skills",
    is_listed=False,
)
async def list_skills(visit: Visit, arguments: Skills) -> Json:
    scope = visit.scope_to_read(arguments.scope)
    request = pb.ListSkillsRequest(scope=scope, known=arguments.known, cursor=arguments.cursor, limit=arguments.limit)
    page = await visit.call(visit.services.skills.ListSkills, request)
    reply = with_notice({"version": page.version})
    if page.unchanged:
        return reply | {"unchanged": True}
    reply["results"] = [
        replies.plain(skill) | {"files": list(map(replies.file_json, skill.files))} for skill in page.results
    ]
    return reply | ({"next_cursor": page.next_cursor} if page.next_cursor else {})
