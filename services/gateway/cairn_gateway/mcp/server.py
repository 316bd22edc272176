"""The MCP server: dispatch, and errors as an agent reads them."""

from collections.abc import Awaitable
from importlib.metadata import version
from typing import Any

import mcp_types as mcp
from mcp import MCPError
from mcp.extensions.skills import types as skill_types
from mcp.extensions.skills.server import Skills
from mcp.server import Server, ServerRequestContext, apply_extensions

from cairn_core.errors import CairnError
from cairn_gateway import replies
from cairn_gateway.admission.checks import VISIT
from cairn_gateway.arguments import published, schema_of
from cairn_gateway.mcp import instructions, prompts, resources, skills
from cairn_gateway.request import Visit
from cairn_gateway.tools.registry import TOOLS, Result, explained, run_tool
from cairn_gateway.tools.tool import Tool

Context = ServerRequestContext[Any]


def _visit(context: Context) -> Visit:
    request: Any = context.request
    visit: Visit = request.scope[VISIT]
    return visit


async def tool_result(visit: Visit, tool: Tool, sent: replies.Json) -> replies.Json:
    """A CallToolResult, as it goes on the wire."""
    try:
        reply = await run_tool(visit, tool, sent)
    except CairnError as error:
        return {"content": [{"type": "text", "text": replies.as_text(error.as_json())}], "isError": True}
    return {"content": [{"type": "text", "text": replies.as_text(reply)}], "structuredContent": reply, "isError": False}


async def _call_tool(context: Context, params: mcp.CallToolRequestParams) -> mcp.CallToolResult:
    if (tool := TOOLS.get(params.name)) is None:
        raise MCPError(mcp.INVALID_PARAMS, "There is no such tool. List the tools to see their names.")
    return mcp.CallToolResult.model_validate(await tool_result(_visit(context), tool, params.arguments or {}))


async def _answered(context: Context, work: Awaitable[Result]) -> Result:
    try:
        return await explained(_visit(context), work)
    except CairnError as error:
        is_ours = error.code in ("unavailable", "internal")
        raise MCPError(mcp.INTERNAL_ERROR if is_ours else mcp.INVALID_PARAMS, error.message, error.as_json()) from None


async def _read_resource(context: Context, params: mcp.ReadResourceRequestParams) -> mcp.ReadResourceResult:
    read = skills.read_file if (uri := str(params.uri)).startswith(skills.SCHEME) else resources.read_resource
    return mcp.ReadResourceResult(contents=[await _answered(context, read(_visit(context), uri))])


async def _list_skills(context: Context, params: skill_types.ListSkillsRequestParams) -> skill_types.ListSkillsResult:
    return await _answered(context, skills.list_skills(_visit(context), params.cursor or ""))


async def _get_skill(context: Context, params: skill_types.GetSkillRequestParams) -> skill_types.GetSkillResult:
    return await _answered(context, skills.get_skill(_visit(context), params.uri))


def _listed(tool: Tool, principal_kind: str) -> mcp.Tool:
    return mcp.Tool(
        name=tool.name,
        description=tool.description(principal_kind),
        input_schema=published(schema_of(tool.arguments), is_short=True),
        output_schema={"type": "object"},  # a result explains itself, and OpenAPI has its fields
        annotations=mcp.ToolAnnotations(
            read_only_hint=not tool.writes,
            destructive_hint=tool.is_destructive,
            idempotent_hint=tool.is_idempotent,
            open_world_hint=False,
        ),
    )


async def _list_tools(context: Context, _: object) -> mcp.ListToolsResult:
    caller = _visit(context).caller
    offered = [tool for tool in TOOLS.values() if tool.is_listed and (caller.coordinator or not tool.for_coordinators)]
    return mcp.ListToolsResult(tools=[_listed(tool, caller.kind) for tool in offered])


async def _list_resources(*_: object) -> mcp.ListResourcesResult:
    return mcp.ListResourcesResult(resources=resources.RESOURCES)


async def _list_templates(*_: object) -> mcp.ListResourceTemplatesResult:
    return mcp.ListResourceTemplatesResult(resource_templates=resources.TEMPLATES)


def build_server(principal_kind: str) -> Server[Any]:
    schemas = {name: published(schema_of(tool.arguments)) for name, tool in TOOLS.items()}
    server: Server[Any] = Server(
        "cairn",
        version=version("cairn"),
        instructions=instructions.instructions(principal_kind),
        get_tool_input_schema=schemas.get,  # without it, the library lists the tools on every call
        on_list_tools=_list_tools,
        on_call_tool=_call_tool,
        on_list_prompts=prompts.list_prompts,
        on_get_prompt=prompts.get_prompt,
        on_list_resources=_list_resources,
        on_list_resource_templates=_list_templates,
        on_read_resource=_read_resource,
    )
    apply_extensions(server, [Skills(list_skills=_list_skills, get_skill=_get_skill)])
    server.middleware.clear()  # its spans would record resource URIs, which name scopes and memories
    return server
