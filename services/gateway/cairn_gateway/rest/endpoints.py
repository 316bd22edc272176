"""Which method and path each tool has, and which status each error."""

from dataclasses import dataclass

from cairn_gateway.arguments import Parameter
from cairn_gateway.mcp.server import TOOLS
from cairn_gateway.tools.tool import ID, Tool

BASE = "/api/v1"
STATUSES = {
    "invalid_argument": 400,
    "unauthenticated": 401,
    "forbidden": 403,
    "not_found": 404,
    "invalid_destination": 404,
    "conflict": 409,
    "invalid_state": 409,
    "secret_detected": 422,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
}
_NAMED = {
    "memory_search": ("GET", "/search"),
    "memory_recall": ("POST", "/recall"),
    "memory_brief": ("GET", "/brief"),
    "memory_list": ("GET", "/memories"),
    "memory_create": ("POST", "/memories"),
    "memory_get": ("GET", "/memories/{id}"),
    "memory_update": ("PATCH", "/memories/{id}"),
    "memory_reviews": ("GET", "/reviews"),
}


@dataclass(frozen=True)
class Endpoint:
    tool: Tool
    method: str
    path: str

    @property
    def is_described(self) -> bool:
        return self.tool.is_listed or self.tool.name in _NAMED

    @property
    def in_path(self) -> list[Parameter]:
        return [ID] if "{id}" in self.path else []


def _endpoint(tool: Tool) -> Endpoint:
    """A new tool gets a route by itself."""
    path = f"/memories/{{id}}/{tool.name.removeprefix('memory_')}" if ID in tool.parameters else f"/tools/{tool.name}"
    return Endpoint(tool, *_NAMED.get(tool.name, ("POST", path)))


ENDPOINTS = list(map(_endpoint, TOOLS.values()))
