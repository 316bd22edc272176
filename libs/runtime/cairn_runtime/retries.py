"""Which calls may be sent again after a connection fails, when nobody knows whether the first one ran.

Each call says so in its proto, with `option idempotency_level`:
- NO_SIDE_EFFECTS: it only reads.
- IDEMPOTENT: a repeat changes nothing more, and succeeds as the first did.
- IDEMPOTENCY_UNKNOWN: a repeat would act twice, or be refused because the first one ran. It is sent once.
"""

from typing import Any

from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message

# Long enough to ride out a replica's replacement.
_PATIENT_S = (0, 0.05, 0.1, 0.2, 0.4, 0.8, 0.8)
# Search has an answer without the embedder, so it only tries the next replica.
_BRIEF_S = (0, 0.02)


def method_of(request_type: type[Message]) -> Any:
    """The descriptor of the call that takes this request. Each call has a request type of its own, in its own file."""
    request = request_type.DESCRIPTOR
    services = request.file.services_by_name.values()
    (method,) = (method for service in services for method in service.methods if method.input_type is request)
    return method


def is_read_only(request_type: type[Message]) -> bool:
    return bool(method_of(request_type).GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS)


def is_repeatable(request_type: type[Message]) -> bool:
    return bool(method_of(request_type).GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN)


def retry_pauses_s(request_type: type[Message]) -> tuple[float, ...]:
    if not is_repeatable(request_type):
        return ()
    return _BRIEF_S if method_of(request_type).containing_service.name == "EmbedderService" else _PATIENT_S
