"""Finds the tools of this folder, and runs one for MCP or REST."""

from collections.abc import Awaitable, Mapping
from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

from cairn_core.errors import CairnError, Forbidden, InvalidDestination, Unavailable
from cairn_gateway import replies, tools
from cairn_gateway.request import Visit
from cairn_gateway.tools.short_ids import with_whole_ids
from cairn_gateway.tools.teams import managed_paths
from cairn_gateway.tools.tool import Tool
from cairn_runtime import catalogue
from cairn_runtime.rpc import report_bug

Result = TypeVar("Result")


def _found() -> list[Tool]:
    modules = [import_module(module.name) for module in iter_modules(tools.__path__, f"{tools.__name__}.")]
    found = [value for module in modules for value in vars(module).values() if isinstance(value, Tool)]
    return sorted(found, key=lambda tool: (not tool.is_listed, tool.for_coordinators))


TOOLS = {tool.name: tool for tool in _found()}


async def _usable_paths(visit: Visit, tool: Tool | None) -> list[str]:
    if tool and tool.for_coordinators:
        return await managed_paths(visit)
    return [scope.path for scope in await visit.scopes() if not (tool and tool.writes) or scope.role != "reader"]


async def explained(visit: Visit, work: Awaitable[Result], tool: Tool | None = None) -> Result:
    """Raises nothing but CairnError. One about a scope gains the scopes that would do."""
    try:
        return await work
    except CairnError as error:
        visit.is_unavailable = isinstance(error, Unavailable)
        if isinstance(error, InvalidDestination) or (isinstance(error, Forbidden) and tool and tool.writes):
            with suppress(CairnError):
                usable = await _usable_paths(visit, tool)
                error.details["scopes"] = replies.fitting(usable, visit.settings.max_reply_chars // 2)
        raise
    except Exception:
        raise report_bug("The gateway") from None


async def run_tool(visit: Visit, tool: Tool, sent: Mapping[str, Any]) -> replies.Json:
    """Raises nothing but CairnError."""
    arguments = await explained(visit, with_whole_ids(visit, tool.arguments.read(sent)), tool)
    if tool.writes and any(catalogue.with_id(getattr(arguments, name, "") or "") for name in ("id", "supersedes")):
        raise Forbidden(
            "This skill ships with Cairn, and cannot be changed. To replace it, create one with the same name."
        )
    return await explained(visit, tool.run(visit, arguments), tool)
