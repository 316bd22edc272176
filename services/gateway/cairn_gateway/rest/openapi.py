"""The OpenAPI description, from the tools' own definitions."""

from importlib.metadata import version

from cairn_gateway.arguments import published, schema_of
from cairn_gateway.replies import Json
from cairn_gateway.tools.registry import TOOLS
from cairn_gateway.tools.tool import STRING, Tool, object_of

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
_ERROR = object_of(error=STRING | {"enum": list(STATUSES)}, message=STRING) | {"required": ["error", "message"]}
_DEFAULT_SCOPE = {"name": "Cairn-Scope", "in": "header", "description": "The scope of a read that names none."}


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def tools_by_path() -> dict[str, dict[str, Tool]]:
    """Returns the tools by their path, and then by their HTTP method."""
    paths: dict[str, dict[str, Tool]] = {}
    for tool in TOOLS.values():
        method, path = (tool.route or f"POST /tools/{tool.name}").split()
        paths.setdefault(path, {})[method] = tool
    return paths


def _responses(tool: Tool) -> Json:
    responses = {"200": {"description": "The tool's result.", **_json(tool.result)}}
    if "created" in tool.result["properties"]:
        responses["201"] = responses["200"] | {"description": "The same, where something new was stored."}
    for status in sorted({*STATUSES.values(), 413}):
        codes = [code for code, its_status in STATUSES.items() if its_status == status] or ["The request is too large"]
        responses[str(status)] = {"description": " or ".join(codes), **_json({"$ref": "#/components/schemas/Error"})}
    return responses


def _operation(tool: Tool, method: str, path: str) -> Json:
    schema = published(schema_of(tool.arguments))
    required, parameters, in_body = schema.get("required", []), [], {}
    for name, part in schema["properties"].items():
        if place := "path" if f"{{{name}}}" in path else "query" if method == "GET" else "":
            is_nested = part.get("items", part)["type"] == "object"  # so it is sent as JSON text
            form = _json(part) if is_nested else {"schema": part}
            parameters.append({"name": name, "in": place, "required": name in required, **form})
        else:
            in_body[name] = part
    if not tool.writes:
        parameters.append(_DEFAULT_SCOPE | {"schema": STRING})
    operation = {"operationId": tool.name, "description": tool.description(), "parameters": parameters}
    if method != "GET":
        body = {"required": [name for name in required if name in in_body], "additionalProperties": False}
        return operation | {"requestBody": {"required": True, **_json(object_of(**in_body) | body)}}
    return operation


def description(public_url: str) -> Json:
    paths: dict[str, Json] = {}
    for path, by_method in tools_by_path().items():
        for method, tool in by_method.items():
            if tool.is_listed or tool.route:
                operation = _operation(tool, method, path) | {"responses": _responses(tool)}
                paths.setdefault(path, {})[method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Cairn", "version": version("cairn"), "summary": "No route decides a review."},
        "servers": [{"url": f"{public_url}{BASE}"}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": {"Error": _ERROR},
        },
    }
