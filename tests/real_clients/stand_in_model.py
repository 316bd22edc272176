"""A stand-in for Anthropic's, OpenAI's and Google's APIs: it takes its steps, reads a file, searches Cairn
once, and stops."""

import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router

from cairn_runtime.web import bind, serving_http


def _stream(*events):
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(text, media_type="text/event-stream")


SUBAGENT_MARK = "Report back in one line."


def _claude_call(action, *given):
    name, keys = {
        "run": ("Bash", ["command"]),
        "write": ("Write", ["file_path", "content"]),
        "delegate": ("Agent", ["prompt"]),
        "load": ("Skill", ["skill"]),
    }[action]
    more = {"description": "Look it up", "subagent_type": "general-purpose"} if action == "delegate" else {}
    return name, dict(zip(keys, given, strict=True)) | more


def _codex_call(action, *given):
    if action == "load":
        return "exec_command", {"cmd": f"cat .agents/skills/{given[0]}/SKILL.md"}
    if action == "write":
        patch = f"*** Begin Patch\n*** Add File: {given[0]}\n+{given[1]}\n*** End Patch"
        return "exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}
    return ("exec_command", {"cmd": given[0]}) if action == "run" else ("spawn_agent", {"message": given[0]})


def _gemini_call(action, *given):
    name, keys = {
        "run": ("run_shell_command", ["command"]),
        "write": ("write_file", ["file_path", "content"]),
        "delegate": ("invoke_agent", ["prompt"]),
        "load": ("activate_skill", ["name"]),
    }[action]
    more = {"agent_name": "generalist"} if action == "delegate" else {}
    return name, dict(zip(keys, given, strict=True)) | more


@dataclass
class StandInModel:
    query: str
    file: Path
    url: str = ""
    requests: list = field(default_factory=list)  # those of the agent's own loop
    tools: set = field(default_factory=set)  # the names that the client offered
    results: list = field(default_factory=list)  # what the client sent back from the search
    reads: int = 1  # how often it will yet read the file
    tokens: int = 1  # the size that it claims for the conversation at a tool call, to bring on a compaction

    # ("run", command), ("write", path, line), ("delegate", task) or ("load", skill)
    steps: list = field(default_factory=list)
    subagents: list = field(default_factory=list)  # their requests, which all get "Done."

    def _is_subagents(self, body, turns):
        """Its task stands in a user's turn, where the main agent has it only in its own call."""
        first = next((turn for turn in turns if SUBAGENT_MARK in json.dumps(turn)), {})
        self.subagents += [body] if first.get("role") == "user" else []
        return first.get("role") == "user"

    def _search_tool(self):
        return None if self.results else next((name for name in self.tools if name.endswith("memory_search")), None)

    def _should_read(self):
        self.reads -= 1
        return self.reads >= 0

    async def messages(self, request):
        body = await request.json()
        loaded = (
            set() if self._is_subagents(body, body["messages"]) else {tool["name"] for tool in body.get("tools", [])}
        )
        self.requests += [body] if loaded else []
        self.tools |= {*loaded, *re.findall(r"mcp__cairn__\w+", json.dumps(body["messages"]))}  # named, not loaded
        blocks = [b for message in body["messages"] if isinstance(message["content"], list) for b in message["content"]]
        self.results += [json.dumps(block["content"]) for block in blocks if block.get("tool_use_id") == "toolu_search"]
        call = None
        if loaded and self.steps:
            call = f"toolu_{len(self.requests)}", *_claude_call(*self.steps.pop(0))
        elif loaded and self._should_read():
            call = "toolu_read", "Read", {"file_path": str(self.file)}
        elif loaded and (name := self._search_tool()) and len(self.requests) < 10:
            call = "toolu_search", name, {"query": self.query}
            if name not in loaded:
                call = f"toolu_{len(self.requests)}", "ToolSearch", {"query": f"select:{name}"}
        if call:
            block, stop = {"type": "tool_use", "input": {}, "id": call[0], "name": call[1]}, "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
        else:
            block, stop, delta = {"type": "text", "text": ""}, "end_turn", {"type": "text_delta", "text": "Done."}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(self.requests)}", "type": "message", "role": "assistant", "model": body["model"]}
        return _stream(
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        )

    async def responses(self, request):
        body = await request.json()
        is_main = not self._is_subagents(body, body["input"])
        self.requests += [body] if is_main else []
        namespaces = {}
        for tool in body.get("tools", []):
            namespaces |= {inner["name"]: tool["name"] for inner in tool.get("tools", [])}
            self.tools |= {tool.get("name", ""), *namespaces}
        outputs = [item for item in body["input"] if item.get("type") == "function_call_output"]
        self.results += [json.dumps(item["output"]) for item in outputs if item["call_id"] == "call_search"]
        name = None
        if is_main and self.steps:
            tool, given = _codex_call(*self.steps.pop(0))
            item = {"type": "function_call", "call_id": f"call_{len(self.requests)}", "name": tool}
            item |= {"namespace": namespaces.get(tool), "arguments": json.dumps(given)}
        elif is_main and self._should_read():
            item = {"type": "function_call", "call_id": "call_read", "name": "exec_command"}
            item["arguments"] = json.dumps({"cmd": f"sed -n 1,40p {self.file}"})
        elif is_main and body.get("tools") and (name := self._search_tool()):
            item = {"type": "function_call", "call_id": "call_search", "name": name, "namespace": namespaces.get(name)}
            item["arguments"] = json.dumps({"query": self.query})
        else:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        response, tokens = {"id": f"resp_{len(self.requests)}"}, self.tokens if name else 1
        usage = {"input_tokens": tokens, "output_tokens": 0, "total_tokens": tokens}
        return _stream(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response | {"usage": usage}},
        )

    async def gemini(self, request):
        body, method = await request.json(), request.path_params["call"].partition(":")[2]
        part = {"text": "<state_snapshot>The work so far.</state_snapshot>"}
        if method == "countTokens":
            return JSONResponse({"totalTokens": 1})
        if method == "streamGenerateContent" and self._is_subagents(body, body["contents"]):
            part = {"functionCall": {"name": "complete_task", "args": {"result": {"response": "Done."}}}}
        elif method == "streamGenerateContent":
            self.requests.append(body)
            self.tools |= {one["name"] for tool in body["tools"] for one in tool.get("functionDeclarations", [])}
            answers = [part.get("functionResponse") for content in body["contents"] for part in content["parts"]]
            self.results += [json.dumps(one) for one in answers if one and one["name"].endswith("memory_search")]
            if self.steps:
                name, given = _gemini_call(*self.steps.pop(0))
                part = {"functionCall": {"name": name, "args": given}}
            elif self._should_read():
                part = {"functionCall": {"name": "read_file", "args": {"file_path": str(self.file)}}}
            elif name := self._search_tool():
                part = {"functionCall": {"name": name, "args": {"query": self.query}}}
            else:
                part = {"text": "Done."}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        tokens = self.tokens if "functionCall" in part else 1
        reply = {"candidates": [candidate], "usageMetadata": {"promptTokenCount": tokens}}
        if method == "generateContent":
            return JSONResponse(reply)
        return Response(f"data: {json.dumps(reply)}\n\n", media_type="text/event-stream")


@asynccontextmanager
async def stand_in_model(query, file):
    model = StandInModel(query, file)
    routes = [Route(f"/v1/{name}", getattr(model, name), methods=["POST"]) for name in ("messages", "responses")]
    routes.append(Route("/v1beta/models/{call}", model.gemini, methods=["POST"]))
    async with serving_http(Router(routes), bind("127.0.0.1:0")) as address:
        model.url = f"http://{address}"
        yield model
