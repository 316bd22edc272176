"""Wherever a tool takes a memory's id, the start of it will do."""

import re

from cairn_api.v1 import short_ids_pb2 as pb
from cairn_gateway.arguments import Arguments
from cairn_gateway.request import Visit

_ID_FIELDS = ("id", "supersedes", "superseded_by", "contradicts", "duplicates")
# As in git, fewer than four digits are more likely a slip than a name.
_SHORT_ID = re.compile(r"[0-9a-f]{4}(?:-?[0-9a-f]){0,27}", re.IGNORECASE)


async def with_whole_ids(visit: Visit, arguments: Arguments) -> Arguments:
    whole = {}
    for name in _ID_FIELDS:
        if _SHORT_ID.fullmatch(typed := getattr(arguments, name, "").strip()):
            request = pb.ResolveShortIdRequest(short_id=typed)
            whole[name] = (await visit.call(visit.services.short_ids.ResolveShortId, request)).id
    return arguments.model_copy(update=whole) if whole else arguments
