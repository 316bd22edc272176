"""The tools behind an import of rows: begin, stage each part, then commit."""

import json
from collections.abc import Sequence
from typing import Annotated

from cairn_api.v1 import tables_pb2 as pb
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, Count, described
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.tables import CHANGES, Destination, Name, changes_json
from cairn_gateway.tools.tool import BOOLEAN, STRING, object_of, tool

UploadId = Annotated[str, described("From `table_upload_begin`.")]


class _Field(Arguments):
    name: Annotated[str, described("The column's name.")]
    type: Annotated[str, described("Default string.")] = ""


class _Spec(Arguments):
    fields: Annotated[Sequence[_Field], described("The table's columns.")] = ()
    primary_key: Annotated[Sequence[str], described("The names of the fields that tell rows apart.")] = ()


class Begin(Arguments):
    """Begins a write of up to a million rows, all or none. Returns the `spec` that they must fit."""

    table: Name
    scope: Destination = ""
    description: Annotated[str, described("For a new table.")] = ""
    spec: Annotated[_Spec | None, described("If the scope has no such table, the commit makes it with these.")] = None
    replace: Annotated[bool, described("Make the table hold these rows and nothing else.")] = False


@tool(
    "table_upload_begin",
    object_of(upload=STRING, spec=object_of(), is_new=BOOLEAN),
    writes=pb.BeginUploadRequest,
    is_listed=False,
)
async def begin_upload(visit: Visit, arguments: Begin) -> Json:
    begun = await visit.call(visit.services.tables.BeginUpload, pb.BeginUploadRequest(**arguments.model_dump()))
    return replies.plain(begun) | {"is_new": begun.is_new}


class Stage(Arguments):
    """Checks and keeps a part of an upload. Nobody sees its rows before the commit."""

    upload: UploadId
    offset: Annotated[Count, described("How many rows come before these.")] = 0
    rows: Annotated[Sequence[Json], described("Up to 5,000 objects.")]
    keep_newer: Annotated[bool, described("Pass over a row that was changed here after its `_updated_at`.")] = False


@tool("table_upload_stage", object_of(), writes=pb.StageRowsRequest, is_listed=False)
async def stage_rows(visit: Visit, arguments: Stage) -> Json:
    request = pb.StageRowsRequest(**arguments.model_dump(exclude={"rows"}), rows=json.dumps(arguments.rows))
    await visit.call(visit.services.tables.StageRows, request)
    return {}


class Commit(Arguments):
    """Writes an upload's rows. Until it returns `done`, call it again."""

    upload: UploadId
    total: Annotated[Count, described("How many rows were staged.")] = 0


@tool(
    "table_upload_commit",
    object_of(done=BOOLEAN, **CHANGES["properties"]),
    writes=pb.CommitUploadRequest,
    is_listed=False,
)
async def commit_upload(visit: Visit, arguments: Commit) -> Json:
    reply = await visit.call(visit.services.tables.CommitUpload, pb.CommitUploadRequest(**arguments.model_dump()))
    return {"done": reply.done} | (changes_json(reply.changes) if reply.done else {})


class Cancel(Arguments):
    """Drops an upload and what it has staged."""

    upload: UploadId


@tool("table_upload_cancel", object_of(), writes=pb.CancelUploadRequest, is_listed=False)
async def cancel_upload(visit: Visit, arguments: Cancel) -> Json:
    await visit.call(visit.services.tables.CancelUpload, pb.CancelUploadRequest(upload=arguments.upload))
    return {}
