"""What a tool is, and the parts of arguments and results that tools share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_type_hints

from google.protobuf.message import Message
from pydantic import AfterValidator

from cairn_core.errors import InvalidArgument
from cairn_gateway.arguments import Arguments, Count, self_evident
from cairn_gateway.mcp.instructions import ROUTING
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_runtime.retries import is_repeatable

Run = Callable[[Visit, Any], Awaitable[Json]]

_FEWEST_CHARS = 500


def _enough_for_a_reply(chars: int) -> int:
    if 0 < chars < _FEWEST_CHARS:
        raise InvalidArgument(f"`max_chars` must be at least {_FEWEST_CHARS}.", field="max_chars", limit=_FEWEST_CHARS)
    return chars


Id = Annotated[str, self_evident("Its id.")]
MaxChars = Annotated[Count, AfterValidator(_enough_for_a_reply)]

STRING: Json = {"type": "string"}
INTEGER: Json = {"type": "integer"}
BOOLEAN: Json = {"type": "boolean"}


def object_of(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


def array_of(items: Json) -> Json:
    return {"type": "array", "items": items}


# Results name what a program branches on, for OpenAPI. docs/mcp.md has every field.
MEMORY = object_of(id=STRING, revision=INTEGER, latest_revision=INTEGER, scope=STRING, trust=STRING, status=STRING)
MEMORIES = array_of({"type": "object"})
REVIEW = object_of(id=STRING, action=STRING, revision=INTEGER, state=STRING, url=STRING)


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[Arguments]
    run: Run
    result: Json
    route: str = ""  # under /api/v1, such as "GET /memories/{id}". By default "POST /tools/NAME"
    writes: type[Message] | None = None  # the request by which it changes things. None if it only reads
    is_destructive: bool = False
    for_coordinators: bool = False
    is_listed: bool = True  # one that only Cairn's own commands call would cost every agent context for nothing

    def description(self, principal_kind: str = "user") -> str:
        return " ".join((self.arguments.__doc__ or "").split()).replace("{routing}", ROUTING[principal_kind])

    @property
    def is_idempotent(self) -> bool:
        return self.writes is None or is_repeatable(self.writes)


def tool(name: str, result: Json, **options: Any) -> Callable[[Run], Tool]:
    """Registers a function as a tool.

    Its `arguments` parameter must be annotated with its model. `Tool` lists the options.
    """
    return lambda run: Tool(name, get_type_hints(run)["arguments"], run, result, **options)
