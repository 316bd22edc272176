"""Hints, over gRPC."""

from cairn_api.v1 import hints_pb2 as pb
from cairn_api.v1.hints_pb2_grpc import HintServiceServicer
from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.hints import MAX_HINTS, MAX_MEMORIES, MAX_PATH_BYTES, MAX_WEIGHT
from cairn_core.text.validation import require_storable
from cairn_memory.hints import store
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.servicer import Servicer
from cairn_runtime.rpc import Context


def _columns(memory: pb.MemoryHints) -> dict[str, object]:
    hints = {(each.section, path): weight for each in memory.sections for path, weight in each.paths.items()}
    require_at_most("memories", len(hints), MAX_HINTS, "hints for one memory")
    for (section, path), weight in hints.items():
        require_storable("memories", section + path)
        require_at_most("memories", len(path.encode()), MAX_PATH_BYTES, "bytes in a path")
        if not 0 < weight <= MAX_WEIGHT:
            raise InvalidArgument(f"A hint's count must be above 0, and at most {MAX_WEIGHT}.", field="memories")
    return {
        "id": parse_id(memory.id),
        "sections": [section for section, _ in hints],
        "paths": [path for _, path in hints],
        "weights": list(hints.values()),
    }


class HintCalls(Servicer, HintServiceServicer):
    async def SetHints(self, request: pb.SetHintsRequest, context: Context) -> pb.SetHintsResponse:
        """Uses one transaction for each memory, so no scope stays locked for long."""
        require_at_most("memories", len(request.memories), MAX_MEMORIES, "items")
        session, checked = self.session(context), [_columns(memory) for memory in request.memories]
        return pb.SetHintsResponse(changed=sum([await store.set_hints(session, columns) for columns in checked]))
