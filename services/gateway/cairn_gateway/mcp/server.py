"""The MCP server: dispatch, and errors as an agent reads them."""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import mcp_types as mcp
from mcp import MCPError
from mcp.server import Server, ServerRequestContext

from cairn_core.errors import CairnError, Forbidden, InvalidDestination, Unavailable
from cairn_gateway import replies
from cairn_gateway.admission.checks import VISIT
from cairn_gateway.arguments import input_schema, read_arguments
from cairn_gateway.mcp import instructions, resources
from cairn_gateway.request import Visit
from cairn_gateway.tools import advice, brief, changes, get_and_list, hints, imports, recall, reviews, teams
from cairn_gateway.tools.tool import Tool
from cairn_gateway.usage import UseCounter
from cairn_runtime.rpc import report_bug

Result = TypeVar("Result")
Context = ServerRequestContext[Any]

TOOLS = {
    tool.name: tool
    for tool in (
        recall.RECALL,
        get_and_list.SEARCH,
        get_and_list.GET,
        get_and_list.LIST,
        brief.BRIEF,
        *changes.TOOLS,
        reviews.REVIEWS,
        *teams.TOOLS,
        *imports.TOOLS,
        hints.HINTS,
        advice.ADVICE,
    )
}


def _visit(context: Context) -> Visit:
    request: Any = context.request
    visit: Visit = request.scope[VISIT]
    return visit


async def _usable_paths(visit: Visit, tool: Tool | None) -> list[str]:
    if tool and tool.for_coordinators:
        return await teams.managed_paths(visit)
    is_read = tool is None or tool.effect == "reads"
    return [scope.path for scope in await visit.scopes() if is_read or scope.role != "reader"]


async def _explained(visit: Visit, work: Awaitable[Result], tool: Tool | None = None) -> Result:
    """Raises nothing but CairnError. One about a scope gains the scopes that would do."""
    try:
        return await work
    except CairnError as error:
        visit.is_unavailable = isinstance(error, Unavailable)
        if isinstance(error, InvalidDestination) or (isinstance(error, Forbidden) and tool and tool.effect != "reads"):
            with suppress(CairnError):
                usable = await _usable_paths(visit, tool)
                error.details["scopes"] = replies.fitting(usable, visit.settings.max_reply_chars // 2)
        raise
    except Exception:
        raise report_bug("The gateway") from None


async def run_tool(visit: Visit, tool: Tool, sent: Mapping[str, Any], uses: UseCounter | None) -> replies.Json:
    """What MCP and REST share. Raises nothing but CairnError."""
    arguments = read_arguments(tool.parameters, sent)
    reply = await _explained(visit, tool.run(visit, dict(arguments)), tool)
    if uses:
        uses.note(visit, tool.name, arguments, reply)
    return reply


async def tool_result(visit: Visit, tool: Tool, sent: Mapping[str, Any], uses: UseCounter | None) -> replies.Json:
    """A CallToolResult, as it goes on the wire."""
    try:
        reply = await run_tool(visit, tool, sent, uses)
    except CairnError as error:
        return {"content": [{"type": "text", "text": replies.as_text(error.as_json())}], "isError": True}
    return {"content": [{"type": "text", "text": replies.as_text(reply)}], "structuredContent": reply, "isError": False}


async def _call_tool(
    uses: UseCounter | None, context: Context, params: mcp.CallToolRequestParams
) -> mcp.CallToolResult:
    if (tool := TOOLS.get(params.name)) is None:
        raise MCPError(mcp.INVALID_PARAMS, "There is no such tool. List the tools to see those there are.")
    return mcp.CallToolResult.model_validate(await tool_result(_visit(context), tool, params.arguments or {}, uses))


async def _read_resource(context: Context, params: mcp.ReadResourceRequestParams) -> mcp.ReadResourceResult:
    visit = _visit(context)
    try:
        contents = await _explained(visit, resources.read_resource(visit, str(params.uri)))
    except CairnError as error:
        is_ours = error.code in ("unavailable", "internal")
        raise MCPError(mcp.INTERNAL_ERROR if is_ours else mcp.INVALID_PARAMS, error.message, error.as_json()) from None
    return mcp.ReadResourceResult(contents=[contents])


async def _list_tools(context: Context, _: object) -> mcp.ListToolsResult:
    caller = _visit(context).caller
    offered = [tool for tool in TOOLS.values() if tool.is_listed and (caller.coordinator or not tool.for_coordinators)]
    return mcp.ListToolsResult(tools=[tool.listed(caller.kind) for tool in offered])


async def _list_resources(*_: object) -> mcp.ListResourcesResult:
    return mcp.ListResourcesResult(resources=resources.RESOURCES)


async def _list_templates(*_: object) -> mcp.ListResourceTemplatesResult:
    return mcp.ListResourceTemplatesResult(resource_templates=resources.TEMPLATES)


def build_server(principal_kind: str, uses: UseCounter | None = None) -> Server[Any]:
    schemas = {name: input_schema(tool.parameters) for name, tool in TOOLS.items()}
    server: Server[Any] = Server(
        "cairn",
        version=version("cairn"),
        instructions=instructions.instructions(principal_kind),
        get_tool_input_schema=schemas.get,  # without it, the library lists the tools on every call
        on_list_tools=_list_tools,
        on_call_tool=partial(_call_tool, uses),
        on_list_resources=_list_resources,
        on_list_resource_templates=_list_templates,
        on_read_resource=_read_resource,
    )
    server.middleware.clear()  # its spans would record resource URIs, which name scopes and memories
    return server
