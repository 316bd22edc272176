"""The cairn:// resources."""

import re
from urllib.parse import parse_qsl

import mcp_types

from cairn_api.v1 import memory_pb2
from cairn_core.errors import NotFound
from cairn_gateway import replies
from cairn_gateway.mcp import instructions
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools import brief, memory_reads
from cairn_gateway.tools.registry import run_tool

_TEXT = "text/plain"  # the notice comes before the JSON
_MEMORY_PATH = re.compile(r"cairn://memories/([^/]+)(/history)?")

RESOURCES = [
    mcp_types.Resource(
        uri="cairn://scopes", name="scopes", description="Your scopes, and what belongs in each.", mime_type=_TEXT
    ),
    mcp_types.Resource(
        uri="cairn://brief", name="brief", description="The approved knowledge that matters most.", mime_type=_TEXT
    ),
    mcp_types.Resource(
        uri="cairn://guide", name="guide", description="How an agent should use Cairn.", mime_type="text/markdown"
    ),
]
TEMPLATES = [
    mcp_types.ResourceTemplate(uri_template=uri, name=name, description=description, mime_type=_TEXT)
    for uri, name, description in (
        ("cairn://brief{?scope}", "scope-brief", "The brief for one scope."),
        ("cairn://memories/{id}{?revision}", "memory", "One memory."),
        ("cairn://memories/{id}/history", "history", "A memory's revisions, and what happened to it."),
    )
]


async def _scopes(visit: Visit) -> Json:
    scopes = [
        {"path": scope.path, "description": scope.description, "role": scope.role}
        | ({"description_unconfirmed": True} if scope.description_unconfirmed else {})
        for scope in await visit.scopes()
    ]
    return replies.with_notice({"routing": instructions.ROUTING[visit.caller.kind], "scopes": scopes})


async def _history(visit: Visit, memory_id: str) -> Json:
    request = memory_pb2.GetMemoryRequest(id=memory_id, history=True)
    found = await visit.call(visit.services.memory.GetMemory, request)
    return replies.with_notice(memory_reads.history_json(found, visit.settings.max_reply_chars - 500))


async def read_resource(visit: Visit, uri: str) -> mcp_types.TextResourceContents:
    path, _, query = uri.partition("?")
    arguments = dict(parse_qsl(query))
    if path == "cairn://guide":
        return mcp_types.TextResourceContents(
            uri=uri, text=instructions.guide(visit.caller.kind), mime_type="text/markdown"
        )
    if path == "cairn://scopes":
        reply = await _scopes(visit)
    elif path == "cairn://brief":
        reply = await run_tool(visit, brief.brief, arguments)
    elif not (memory := _MEMORY_PATH.fullmatch(path)):
        raise NotFound("There is no such resource. List the resources to see which exist.")
    elif memory[2]:
        reply = await _history(visit, memory[1])
    else:
        reply = await run_tool(visit, memory_reads.get_memory, arguments | {"id": memory[1]})
    return mcp_types.TextResourceContents(uri=uri, text=replies.as_text(reply), mime_type=_TEXT)
