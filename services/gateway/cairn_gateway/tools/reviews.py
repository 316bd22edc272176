"""The open reviews, for people and scripts. An agent hears of its own in the brief."""

from typing import Annotated

from cairn_api.v1 import memory_pb2, types_pb2
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, Count, described
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import INTEGER, REVIEW, STRING, array_of, object_of, tool


def _review_json(review: types_pb2.Review, portal_url: str) -> Json:
    fields = replies.plain(review)
    about = {
        name: fields[name]
        for name in ("title", "scope", "deciding_scope", "requested_by", "created_at")
        if name in fields
    }
    return replies.review_json(review, portal_url) | about


class Reviews(Arguments):
    """List the open reviews in the scopes that you read, oldest first. Only a person decides one, in the portal."""

    scope: Annotated[str, described("Only this scope, and those above and below it.")] = ""
    limit: Annotated[Count, described("20 by default, at most 200.")] = 0
    offset: Annotated[Count, described("The last reply's `next_offset`.")] = 0


@tool(
    "memory_reviews",
    object_of(notice=STRING, results=array_of(REVIEW), total=INTEGER, next_offset=INTEGER),
    route="GET /reviews",
    is_listed=False,
)
async def reviews(visit: Visit, arguments: Reviews) -> Json:
    scope = visit.scope_to_read(arguments.scope)
    request = memory_pb2.ListReviewsRequest(scope=scope, limit=arguments.limit, offset=arguments.offset)
    found = await visit.call(visit.services.memory.ListReviews, request)
    reply = replies.with_notice({"results": [], "total": found.total})
    room = visit.settings.max_reply_chars - replies.chars(reply | {"next_offset": found.total})
    reply["results"] = replies.fitting(
        (_review_json(review, visit.settings.portal_url) for review in found.results), room
    )
    end = request.offset + len(reply["results"])
    return reply | ({"next_offset": end} if end < found.total else {})
