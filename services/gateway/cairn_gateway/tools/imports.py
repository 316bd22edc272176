"""The bulk tools behind `cairn import` and `cairn export`. No agent reads these replies, so they may be large."""

from typing import Annotated, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message

from cairn_api.v1 import hints_pb2
from cairn_api.v1 import imports_pb2 as pb
from cairn_core.errors import InvalidArgument
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, described
from cairn_gateway.replies import Json, with_notice
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import INTEGER, MEMORIES, STRING, object_of, tool

_APPLY_TIMEOUT_S = 28.0

Parsed = TypeVar("Parsed", bound=Message)
OneScope = Annotated[str, described("This scope alone.")]


class Inventory(Arguments):
    """Lists a scope's memories for an import to compare with files.

    Each has its labels, state and a digest of its body.
    """

    scope: OneScope
    cursor: Annotated[str, described("The `next_cursor` of the page before.")] = ""


@tool(
    "import_inventory",
    object_of(notice=STRING, entries=MEMORIES, syncs=MEMORIES, next_cursor=STRING, portal_url=STRING),
    is_listed=False,
)
async def inventory(visit: Visit, arguments: Inventory) -> Json:
    page = await visit.call(visit.services.imports.ListInventory, pb.ListInventoryRequest(**arguments.model_dump()))
    return with_notice({"entries": [], "portal_url": visit.settings.portal_url} | replies.plain(page))


def _revision_name(typed: str) -> pb.RevisionName:
    memory_id, _, number = typed.partition(":")
    if not (number.isascii() and number.isdecimal() and len(number) < 10):
        raise InvalidArgument("Each of `revisions` is a memory's id, a colon and a number.", field="revisions")
    return pb.RevisionName(id=memory_id, revision=int(number))


class Revisions(Arguments):
    """Returns whole revisions, up to about a megabyte. `answered` says how many of those asked for it covers."""

    revisions: Annotated[list[str], described("Up to 500, each as `id:number`.")]


@tool("import_revisions", object_of(notice=STRING, memories=MEMORIES, answered=INTEGER), is_listed=False)
async def revisions(visit: Visit, arguments: Revisions) -> Json:
    request = pb.GetRevisionsRequest(revisions=map(_revision_name, arguments.revisions))
    found = await visit.call(visit.services.imports.GetRevisions, request)
    return with_notice({"memories": list(map(replies.memory_json, found.memories)), "answered": found.answered})


def _parsed(field: str, texts: list[str], kind: type[Parsed]) -> list[Parsed]:
    try:
        return [json_format.Parse(text, kind()) for text in texts]
    except json_format.ParseError:  # its message would quote the text
        raise InvalidArgument(f"Each of `{field}` is one {kind.__name__} as JSON text.", field=field) from None


class Apply(Arguments):
    """Makes several changes, each of which succeeds or fails by itself. The reviews that they open form one batch."""

    scope: OneScope
    changes: Annotated[list[str], described("Up to 100, each an `ImportChange` as JSON text.")]
    repository: Annotated[str, described("Where the files came from. It is shown as your claim.")] = ""
    commit: Annotated[str, described("The commit that was checked out.")] = ""


@tool(
    "import_apply",
    object_of(results=MEMORIES),
    writes=pb.ApplyImportRequest,
    is_destructive=True,
    is_listed=False,
)
async def apply(visit: Visit, arguments: Apply) -> Json:
    changes = _parsed("changes", arguments.changes, pb.ImportChange)
    request = pb.ApplyImportRequest(changes=changes, **arguments.model_dump(exclude={"changes"}))
    return replies.plain(await visit.call(visit.services.imports.ApplyImport, request, _APPLY_TIMEOUT_S))


class Synced(Arguments):
    """Records a repository's commit, so that a later sync from an older commit is refused."""

    scope: OneScope
    repository: Annotated[str, described("Its address, or its folder.")]
    commit: Annotated[str, described("The commit that is checked out.")]
    committed_at_s: Annotated[int, described("That commit's time, in seconds since 1970.")]
    follows: Annotated[str, described("The last sync's commit, from import_inventory.")] = ""


@tool("import_synced", object_of(), writes=pb.RecordSyncRequest, is_listed=False)
async def synced(visit: Visit, arguments: Synced) -> Json:
    sync = pb.Sync(**arguments.model_dump(exclude={"scope", "follows"}))
    request = pb.RecordSyncRequest(scope=arguments.scope, sync=sync, follows=arguments.follows)
    await visit.call(visit.services.imports.RecordSync, request)
    return {}


class Hints(Arguments):
    """Replaces memories' hints for memory_recall: the paths that changed together with each section, and how often."""

    memories: Annotated[
        list[str],
        described('Up to 100, each as JSON text: {"id": …, "sections": [{"section": …, "paths": {PATH: COUNT}}]}.'),
    ]


@tool("import_hints", object_of(changed=INTEGER), writes=hints_pb2.SetHintsRequest, is_listed=False)
async def set_hints(visit: Visit, arguments: Hints) -> Json:
    request = hints_pb2.SetHintsRequest(memories=_parsed("memories", arguments.memories, hints_pb2.MemoryHints))
    return {"changed": (await visit.call(visit.services.hints.SetHints, request)).changed}
