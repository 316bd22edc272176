"""What a tool is, and the parts of schemas that tools share."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import mcp_types

from cairn_gateway.arguments import Parameter, input_schema
from cairn_gateway.mcp.instructions import ROUTING
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit

STRING: Json = {"type": "string"}
INTEGER: Json = {"type": "integer"}
BOOLEAN: Json = {"type": "boolean"}


def object_of(**properties: Json) -> Json:
    return {"type": "object", "properties": properties}


def array_of(items: Json) -> Json:
    return {"type": "array", "items": items}


# Clients check every result against these, at a cost for each property, and show them to the model.
# So they name what a program branches on; docs/mcp.md has every field.
MEMORY = object_of(id=STRING, revision=INTEGER, latest_revision=INTEGER, scope=STRING, trust=STRING, status=STRING)
MEMORIES = array_of({"type": "object"})
REVIEW = object_of(id=STRING, action=STRING, revision=INTEGER, state=STRING, url=STRING)

ID = Parameter("id", "string", "Its id.", required=True)


def _shallow(schema: Json) -> Json:
    """Every agent pays for the list of tools in context, so it leaves out what only the OpenAPI description needs."""
    return {name: value for name, value in schema.items() if name != "properties"}


@dataclass(frozen=True)
class Tool:
    name: str
    description: str  # {routing} becomes the caller's variant of the routing rule
    parameters: Sequence[Parameter]
    result: Json
    run: Callable[[Visit, Json], Awaitable[Json]]
    effect: Literal["reads", "writes", "removes"] = "writes"
    for_coordinators: bool = False
    is_listed: bool = True  # one that only Cairn's own commands call would cost every agent context for nothing

    def listed(self, principal_kind: str) -> mcp_types.Tool:
        return mcp_types.Tool(
            name=self.name,
            description=self.description.replace("{routing}", ROUTING[principal_kind]),
            input_schema=input_schema([parameter for parameter in self.parameters if parameter.is_listed]),
            output_schema=object_of(**{name: _shallow(part) for name, part in self.result["properties"].items()}),
            annotations=mcp_types.ToolAnnotations(
                read_only_hint=self.effect == "reads",
                destructive_hint=self.effect == "removes",
                idempotent_hint=True,
                open_world_hint=False,
            ),
        )
