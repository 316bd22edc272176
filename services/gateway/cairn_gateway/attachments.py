"""A memory's files in a tool's arguments and in its reply."""

import base64
from collections.abc import Sequence
from typing import Annotated, Any

from cairn_api.v1 import files_pb2 as pb
from cairn_api.v1 import types_pb2
from cairn_core.attachments import LocalFile, decoded, refusal, require_storable_files
from cairn_core.errors import InvalidArgument, NotFound
from cairn_gateway.arguments import Arguments, Count, described, self_evident, unlisted
from cairn_gateway.replies import Json, chars, file_json
from cairn_gateway.request import Visit

UPLOAD_TIMEOUT_S = 28.0


class File(Arguments):
    path: Annotated[str, self_evident("Inside the memory's folder, such as scripts/run.py.")]
    # Not `str`, where an empty text would count as absent.
    text: Annotated[Any, self_evident("Its content, exactly.")] = None
    base64: Annotated[Any, self_evident("Its content, if it is not text.")] = None
    sha256: Annotated[str, described("Instead, to keep a stored file.")] = ""
    executable: Annotated[bool, self_evident("Whether it is a program.")] = False
    size: Annotated[Count, unlisted("Ignored, so that a file can be sent as it was read.")] = 0

    def local(self) -> LocalFile | None:
        """Returns the file with its bytes, or None if it only names bytes that are stored."""
        given = [content for content in (self.text, self.base64) if content is not None]
        if not all(isinstance(content, str) for content in given) or (self.text and self.base64):
            raise refusal(self.path, "needs one string, in `text` or in `base64`")
        if not any(given) and (self.sha256 or not given):
            return None
        data = self.text.encode() if self.text else decoded(self.path, self.base64 or "")
        return LocalFile(self.path, data, self.executable)


async def uploaded(visit: Visit, files: Sequence[File]) -> list[Json]:
    """Uploads the files, and returns their entries as a revision lists them."""
    given = [(file, file.local()) for file in files]
    named = {"path", "sha256", "executable"}
    entries = [local.entry if local else file.model_dump(include=named) | {"size": 0} for file, local in given]
    require_storable_files(entries)
    if parts := [
        pb.FilePart(path=local.path, sha256=local.sha256, size=len(local.data), data=local.data)
        for _, local in given
        if local
    ]:
        await visit.call(visit.services.files.UploadFiles, pb.UploadFilesRequest(parts=parts), UPLOAD_TIMEOUT_S)
    return entries


async def read_bytes(visit: Visit, sha256: str) -> bytes:
    data = bytearray()
    while True:
        request = pb.ReadFilesRequest(sha256=[sha256], offset=len(data))
        (part,) = (await visit.call(visit.services.files.ReadFiles, request)).parts
        data += part.data
        if len(data) >= part.size:
            return bytes(data)


async def file_page(visit: Visit, files: Sequence[types_pb2.File], path: str, offset: int, room: int) -> Json:
    """As much of one file as fits. `offset` counts bytes, and the pages' texts or base64 can be joined as they are."""
    if not (file := next((file for file in files if file.path == path.removeprefix("./")), None)):
        raise NotFound("This revision has no such `file`. Leave `file` out to list those it has.", field="file")
    if offset > file.size:
        raise InvalidArgument(f"`offset` is past the file's {file.size} bytes.", field="offset", limit=file.size)
    entry = file_json(file)
    room = max(room - chars({"file": entry | {"base64": ""}, "next_offset": file.size}), 24)
    request = pb.ReadFilesRequest(sha256=[file.sha256], offset=offset, max_bytes=room)
    (part,) = (await visit.call(visit.services.files.ReadFiles, request)).parts
    if part.is_text:
        if part.data and 0x80 <= part.data[0] < 0xC0:
            raise InvalidArgument("`offset` is inside a character. Use the last reply's `next_offset`.", field="offset")
        text = part.data.decode(errors="ignore")  # the last character may be cut
        while (size := chars(text)) > room:
            text = text[: len(text) * room // size]
        entry["text"], end = text, offset + len(text.encode())
    else:
        data = part.data[: room // 4 * 3]
        entry["base64"], end = base64.b64encode(data).decode(), offset + len(data)
    return {"file": entry} | ({"next_offset": end} if end < file.size else {})
