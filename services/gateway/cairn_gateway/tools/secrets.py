"""The tools behind `cairn secret list` and `cairn run`. An agent finds secrets with memory_list and memory_search."""

from collections.abc import Sequence
from typing import Annotated

from cairn_api.v1 import secrets_pb2 as pb
from cairn_core.errors import InvalidState
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, Count, described
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import INTEGER, MEMORIES, STRING, object_of, tool

_PAGE_ROWS = 100


class Secrets(Arguments):
    """The active secrets by name, each with its `spec.reference`, 100 a page."""

    scope: Annotated[str, described("It, its ancestors and personal. By default, all that you read.")] = ""
    offset: Annotated[Count, described("The `next_offset` of the page before.")] = 0


@tool("secret_list", object_of(notice=STRING, results=MEMORIES, total=INTEGER, next_offset=INTEGER), is_listed=False)
async def list_secrets(visit: Visit, arguments: Secrets) -> Json:
    scope = visit.scope_to_read(arguments.scope)
    request = pb.ListSecretsRequest(scope=scope, offset=arguments.offset, limit=_PAGE_ROWS)
    page = await visit.call(visit.services.secrets.ListSecrets, request)
    end = arguments.offset + len(page.results)
    more = {"next_offset": end} if end < page.total else {}
    return replies.with_notice({"results": list(map(replies.hit_json, page.results)), "total": page.total, **more})


class Resolve(Arguments):
    """Returns each name's reference in exactly one scope.

    Each must be approved, or personal and confirmed, or the whole call fails. The audit log records it. No value is
    returned, since Cairn has none.
    """

    names: Annotated[Sequence[str], described("Up to 100 variables' names.")]
    scope: Annotated[str, described("The one scope to look in.")] = ""


@tool("secret_resolve", object_of(notice=STRING, results=MEMORIES), is_listed=False)
async def resolve_secrets(visit: Visit, arguments: Resolve) -> Json:
    request = pb.ResolveSecretsRequest(scope=visit.scope_to_read(arguments.scope), names=arguments.names)
    try:
        found = await visit.call(visit.services.secrets.ResolveSecrets, request)
    except InvalidState as waiting:
        url = f"{visit.settings.portal_url}/memories/{waiting.details['id']}"
        raise InvalidState(f"{waiting.message} See {url}", url=url, **waiting.details) from None
    results = list(map(replies.hit_json, found.results))
    visit.uses.count_served(visit.proof, results)
    return replies.with_notice({"results": results})
