"""Moving files' bytes in bulk, for Cairn's commands and the Python client. No agent reads these replies."""

import base64
from typing import Annotated

from cairn_api.v1 import files_pb2 as pb
from cairn_core.attachments import decoded
from cairn_gateway.arguments import Arguments, Count, described
from cairn_gateway.attachments import UPLOAD_TIMEOUT_S
from cairn_gateway.replies import Json, with_notice
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import INTEGER, STRING, array_of, object_of, tool

Hashes = Annotated[list[str], described("Up to 2,000 files' hashes.")]


class Missing(Arguments):
    """Says which of these files you must upload.

    You need not upload one again, nor one of a memory that you can read.
    """

    sha256: Hashes


@tool("file_missing", object_of(sha256=array_of(STRING)), is_listed=False)
async def missing(visit: Visit, arguments: Missing) -> Json:
    request = pb.FindMissingFilesRequest(sha256=arguments.sha256)
    return {"sha256": list((await visit.call(visit.services.files.FindMissingFiles, request)).sha256)}


class _Part(Arguments):
    path: Annotated[str, described("For a refusal to name.")]
    sha256: Annotated[str, described("Of the whole file.")]
    size: Annotated[Count, described("Of the whole file.")]
    offset: Annotated[Count, described("Where this part starts.")] = 0
    base64: Annotated[str, described("This part's bytes.")] = ""


class Upload(Arguments):
    """Stores files that are too large for one write. Within the hour, a write can then name each by its `sha256`."""

    parts: Annotated[list[_Part], described("Up to 200 files or parts of files. Send a file's parts in order.")]


@tool("file_upload", object_of(), writes=pb.UploadFilesRequest, is_listed=False)
async def upload(visit: Visit, arguments: Upload) -> Json:
    parts = [
        pb.FilePart(data=decoded(part.path, part.base64), **part.model_dump(exclude={"base64"}))
        for part in arguments.parts
    ]
    await visit.call(visit.services.files.UploadFiles, pb.UploadFilesRequest(parts=parts), UPLOAD_TIMEOUT_S)
    return {}


class Read(Arguments):
    """Returns the bytes of files in memories that you can read, up to 3 MiB. The last file in the reply may be cut."""

    sha256: Hashes
    offset: Annotated[Count, described("Where to start in the first.")] = 0


@tool(
    "file_read",
    object_of(notice=STRING, parts=array_of(object_of(sha256=STRING, size=INTEGER, base64=STRING))),
    is_listed=False,
)
async def read(visit: Visit, arguments: Read) -> Json:
    found = await visit.call(visit.services.files.ReadFiles, pb.ReadFilesRequest(**arguments.model_dump()))
    parts = [{"sha256": p.sha256, "size": p.size, "base64": base64.b64encode(p.data).decode()} for p in found.parts]
    return with_notice({"parts": parts})
