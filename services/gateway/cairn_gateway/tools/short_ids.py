"""Expands a short id. Any tool that takes a memory's id also accepts the start of one."""

import re

from cairn_api.v1 import short_ids_pb2 as pb
from cairn_core.kinds.tasks import MAX_DEPENDENCIES
from cairn_gateway.arguments import Arguments
from cairn_gateway.request import Visit

_ID_FIELDS = ("id", "supersedes", "superseded_by", "contradicts", "duplicates")
# As in git, fewer than four digits are more likely a slip than a name.
_SHORT_ID = re.compile(r"[0-9a-f]{4}(?:-?[0-9a-f]){0,27}", re.IGNORECASE)


async def _whole(visit: Visit, typed: str) -> str:
    if not _SHORT_ID.fullmatch(typed.strip()):
        return typed
    request = pb.ResolveShortIdRequest(short_id=typed.strip())
    return (await visit.call(visit.services.short_ids.ResolveShortId, request)).id


async def with_whole_ids(visit: Visit, arguments: Arguments) -> Arguments:
    whole: dict[str, object] = {
        name: await _whole(visit, typed) for name in _ID_FIELDS if (typed := getattr(arguments, name, ""))
    }
    if (spec := getattr(arguments, "spec", None)) and 0 < len(getattr(spec, "depends_on", ())) <= MAX_DEPENDENCIES:
        whole["spec"] = spec.model_copy(update={"depends_on": [await _whole(visit, each) for each in spec.depends_on]})
    return arguments.model_copy(update=whole) if whole else arguments
