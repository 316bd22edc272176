"""The bulk tools behind `cairn import` and `cairn export`. No agent reads these replies, so they may be large."""

from google.protobuf import json_format

from cairn_api.v1 import imports_pb2 as pb
from cairn_core.errors import InvalidArgument
from cairn_gateway import replies
from cairn_gateway.arguments import Parameter
from cairn_gateway.replies import Json, with_notice
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import INTEGER, MEMORIES, STRING, Tool, object_of

_APPLY_TIMEOUT_S = 28.0
_SCOPE = Parameter("scope", "string", "This scope alone.", required=True)


async def _inventory(visit: Visit, arguments: Json) -> Json:
    page = await visit.call(visit.services.imports.ListInventory, pb.ListInventoryRequest(**arguments))
    return with_notice({"entries": [], "portal_url": visit.settings.portal_url} | replies.plain(page))


def _revision_name(typed: str) -> pb.RevisionName:
    memory_id, _, number = typed.partition(":")
    if not (number.isascii() and number.isdecimal() and len(number) < 10):
        raise InvalidArgument("Each of `revisions` is a memory's id, a colon and a number.", field="revisions")
    return pb.RevisionName(id=memory_id, revision=int(number))


async def _revisions(visit: Visit, arguments: Json) -> Json:
    request = pb.GetRevisionsRequest(revisions=map(_revision_name, arguments["revisions"]))
    found = await visit.call(visit.services.imports.GetRevisions, request)
    return with_notice({"memories": list(map(replies.memory_json, found.memories)), "answered": found.answered})


def _change(typed: str) -> pb.ImportChange:
    try:
        return json_format.Parse(typed, pb.ImportChange())
    except json_format.ParseError:  # its text would quote the change
        raise InvalidArgument("Each of `changes` is an ImportChange as JSON text.", field="changes") from None


async def _apply(visit: Visit, arguments: Json) -> Json:
    request = pb.ApplyImportRequest(changes=map(_change, arguments.pop("changes")), **arguments)
    return replies.plain(await visit.call(visit.services.imports.ApplyImport, request, _APPLY_TIMEOUT_S))


TOOLS = (
    Tool(
        "import_inventory",
        "A scope's memories as an import compares them with files: labels, state and a digest of the body.",
        (_SCOPE, Parameter("cursor", "string", "The `next_cursor` of the page before.")),
        object_of(notice=STRING, entries=MEMORIES, next_cursor=STRING, portal_url=STRING),
        _inventory,
        "reads",
        is_listed=False,
    ),
    Tool(
        "import_revisions",
        "Whole revisions, about a megabyte of them. `answered` says how many of the leading names the reply covers.",
        (Parameter("revisions", "array", "Up to 500, each as `id:number`.", required=True),),
        object_of(notice=STRING, memories=MEMORIES, answered=INTEGER),
        _revisions,
        "reads",
        is_listed=False,
    ),
    Tool(
        "import_apply",
        "Several changes, each of which stands or fails alone. The reviews that they open join one batch.",
        (
            _SCOPE,
            Parameter("changes", "array", "Up to 100, each an `ImportChange` as JSON text.", required=True),
            Parameter("repository", "string", "Where the files came from. It is shown as your claim."),
            Parameter("commit", "string", "The commit that was checked out."),
        ),
        object_of(results=MEMORIES),
        _apply,
        "removes",
        is_listed=False,
    ),
)
