"""The tool by which `cairn doctor` asks what would suit the stored text better."""

from cairn_api.v1 import status_pb2 as pb
from cairn_gateway.arguments import Parameter
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import Tool, object_of


async def _advise(visit: Visit, arguments: Json) -> Json:
    advice = await visit.call(visit.services.status.GetAdvice, pb.GetAdviceRequest(scope=arguments.get("scope", "")))
    return {"wants_multilingual": advice.wants_multilingual}


ADVICE = Tool(
    "doctor_advice",
    "Says whether the model is English while much of the text is not.",
    (Parameter("scope", "string", "A scope, with its ancestors. Without one, all that you may read."),),
    object_of(wants_multilingual={"type": "boolean"}),
    _advise,
    is_listed=False,
)
