"""The OpenAPI description, from the tools' own definitions."""

from importlib.metadata import version

from cairn_gateway.arguments import Parameter, input_schema
from cairn_gateway.replies import Json
from cairn_gateway.rest.endpoints import BASE, ENDPOINTS, STATUSES, Endpoint
from cairn_gateway.tools.tool import STRING, object_of

_ERROR = object_of(error=STRING | {"enum": list(STATUSES)}, message=STRING) | {"required": ["error", "message"]}
_DEFAULT_SCOPE = {"name": "Cairn-Scope", "in": "header", "description": "The scope of a read that names none."}


def _json(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


def _parameter(parameter: Parameter, place: str) -> Json:
    return {"name": parameter.name, "in": place, "required": parameter.required, "schema": parameter.schema}


def _responses(endpoint: Endpoint) -> Json:
    responses = {"200": {"description": "The tool's result.", **_json(endpoint.tool.result)}}
    if "created" in endpoint.tool.result["properties"]:
        responses["201"] = responses["200"] | {"description": "The same, where something new was stored."}
    for status in sorted({*STATUSES.values(), 413}):
        codes = [code for code, its_status in STATUSES.items() if its_status == status] or ["The request is too large"]
        responses[str(status)] = {"description": " or ".join(codes), **_json({"$ref": "#/components/schemas/Error"})}
    return responses


def _operation(endpoint: Endpoint) -> Json:
    tool = endpoint.tool
    others = [parameter for parameter in tool.parameters if parameter.is_listed and parameter not in endpoint.in_path]
    parameters = [_parameter(parameter, "path") for parameter in endpoint.in_path]
    operation = {"operationId": tool.name, "description": tool.listed("user").description, "parameters": parameters}
    if tool.effect == "reads":
        parameters.append(_DEFAULT_SCOPE | {"schema": STRING})
    if endpoint.method == "GET":
        parameters += [_parameter(parameter, "query") for parameter in others]
        return operation | {"responses": _responses(endpoint)}
    body = {"required": True, **_json(input_schema(others) | {"additionalProperties": False})}
    return operation | {"requestBody": body, "responses": _responses(endpoint)}


def description(public_url: str) -> Json:
    paths: dict[str, Json] = {}
    for endpoint in ENDPOINTS:
        if endpoint.is_described:
            paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint)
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
