"""The prompts that a user can pick in a client, often as slash commands."""

import mcp_types as mcp
from mcp import MCPError

from cairn_core import learning

_PROMPTS = {"learn": (learning.DESCRIPTION, learning.STEPS)}


async def list_prompts(*_: object) -> mcp.ListPromptsResult:
    return mcp.ListPromptsResult(
        prompts=[mcp.Prompt(name=name, description=description) for name, (description, _) in _PROMPTS.items()]
    )


async def get_prompt(_: object, params: mcp.GetPromptRequestParams) -> mcp.GetPromptResult:
    if params.name not in _PROMPTS:
        raise MCPError(mcp.INVALID_PARAMS, f"There is no such prompt. Use: {', '.join(_PROMPTS)}.")
    description, text = _PROMPTS[params.name]
    message = mcp.PromptMessage(role="user", content=mcp.TextContent(type="text", text=text))
    return mcp.GetPromptResult(description=description, messages=[message])
