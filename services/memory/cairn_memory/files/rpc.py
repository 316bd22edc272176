"""Files' bytes, over gRPC."""

from cairn_api.v1 import files_pb2 as pb
from cairn_api.v1.files_pb2_grpc import FileServiceServicer
from cairn_core.attachments import MAX_FILES, refusal, require_storable_files
from cairn_core.errors import NotFound, require_at_most
from cairn_core.text.validation import require_storable
from cairn_memory.files import actions
from cairn_memory.notes.store import file_store
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context

_MAX_HASHES = 2000
_MAX_READ_BYTES = 3 * 1024 * 1024


def _hashes(request: pb.FindMissingFilesRequest | pb.ReadFilesRequest) -> list[str]:
    require_at_most("sha256", len(request.sha256), _MAX_HASHES, "items")
    return [require_storable("sha256", each) for each in request.sha256]


class FileCalls(Servicer, FileServiceServicer):
    async def FindMissingFiles(
        self, request: pb.FindMissingFilesRequest, context: Context
    ) -> pb.FindMissingFilesResponse:
        held = await file_store.sizes(self.session(context), _hashes(request))
        return pb.FindMissingFilesResponse(sha256=[each for each in request.sha256 if each not in held])

    async def UploadFiles(self, request: pb.UploadFilesRequest, context: Context) -> pb.UploadFilesResponse:
        require_at_most("files", len(request.parts), MAX_FILES, "files")
        for part in request.parts:
            require_storable_files([{"path": part.path, "size": part.size, "sha256": part.sha256}])
            if not 0 <= part.offset <= part.size - len(part.data):
                raise refusal(part.path, "has a part that lies outside its size")
        parts = [actions.Part(part.path, part.sha256, part.size, part.offset, part.data) for part in request.parts]
        await actions.upload_files(self.session(context), self.intake.scanner, parts)
        return pb.UploadFilesResponse()

    async def ReadFiles(self, request: pb.ReadFilesRequest, context: Context) -> pb.ReadFilesResponse:
        room = min(max(request.max_bytes, 0) or _MAX_READ_BYTES, _MAX_READ_BYTES)
        parts = await file_store.read_parts(self.session(context), _hashes(request), max(request.offset, 0), room)
        if any(part["size"] is None for part in parts):
            raise NotFound("There is no such file, or you may not read it.", field="sha256")
        return to_message(pb.ReadFilesResponse, {"parts": parts})
