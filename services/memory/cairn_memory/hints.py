"""A writer's hints for recall, over gRPC."""

from dataclasses import dataclass

from cairn_api.v1 import hints_pb2 as pb
from cairn_api.v1 import hints_pb2_grpc
from cairn_core.errors import Forbidden, InvalidArgument, require_at_most
from cairn_core.hints import MAX_HINTS, MAX_MEMORIES, MAX_PATH_BYTES, MAX_WEIGHT
from cairn_core.text.validation import require_storable
from cairn_db.database import Database
from cairn_memory.notes.lifecycle import not_found, parse_id
from cairn_runtime.rpc import Context, proof_of

_SET_HINTS = """
SELECT set_hints(id, %(sections)s::text[], %(paths)s::text[], %(weights)s::real[]) AS is_changed
FROM memories WHERE id = %(id)s
"""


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


@dataclass
class HintService(hints_pb2_grpc.HintServiceServicer):
    db: Database

    async def SetHints(self, request: pb.SetHintsRequest, context: Context) -> pb.SetHintsResponse:
        """Each memory is a transaction of its own, so no scope is held for long, and a retry is harmless."""
        require_at_most("memories", len(request.memories), MAX_MEMORIES, "items")
        session, changed = self.db.session(proof_of(context)), 0
        for columns in list(map(_columns, request.memories)):
            if (row := await session.row(_SET_HINTS, **columns)) is None:
                raise not_found()
            if row["is_changed"] is None:
                raise Forbidden("Hints need the right to write in the memory's scope.", needs="writer")
            changed += row["is_changed"]
        return pb.SetHintsResponse(changed=changed)
