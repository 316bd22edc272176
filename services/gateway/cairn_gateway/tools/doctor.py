"""The tool by which `cairn doctor` asks whether another model would suit the stored text better."""

from typing import Annotated

from cairn_api.v1 import status_pb2 as pb
from cairn_gateway.arguments import Arguments, described
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import BOOLEAN, object_of, tool


class Advice(Arguments):
    """Says whether the model is English while much of the text is not."""

    scope: Annotated[str, described("A scope, with its ancestors. Without one, all that you may read.")] = ""


@tool("doctor_advice", object_of(wants_multilingual=BOOLEAN), is_listed=False)
async def advise(visit: Visit, arguments: Advice) -> Json:
    advice = await visit.call(visit.services.status.GetAdvice, pb.GetAdviceRequest(scope=arguments.scope))
    return {"wants_multilingual": advice.wants_multilingual}
