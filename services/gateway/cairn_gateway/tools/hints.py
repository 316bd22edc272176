"""The tool by which `cairn import` says which sections changed together with which paths."""

from google.protobuf import json_format

from cairn_api.v1 import hints_pb2 as pb
from cairn_core.errors import InvalidArgument
from cairn_gateway.arguments import Parameter
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import INTEGER, Tool, object_of


async def _set_hints(visit: Visit, arguments: Json) -> Json:
    try:
        memories = [json_format.Parse(typed, pb.MemoryHints()) for typed in arguments["memories"]]
    except json_format.ParseError:  # its text would quote a section
        raise InvalidArgument("Each of `memories` is a MemoryHints as JSON text.", field="memories") from None
    return {"changed": (await visit.call(visit.services.hints.SetHints, pb.SetHintsRequest(memories=memories))).changed}


HINTS = Tool(
    "import_hints",
    "Replaces memories' hints for memory_recall: the paths that changed together with each section, and how often.",
    (
        Parameter(
            "memories",
            "array",
            'Up to 100, each as JSON text: {"id": …, "sections": [{"section": …, "paths": {PATH: COUNT}}]}.',
            required=True,
        ),
    ),
    object_of(changed=INTEGER),
    _set_hints,
    is_listed=False,
)
