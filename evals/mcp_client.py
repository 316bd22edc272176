"""A thin MCP client over one kept-alive connection, so that a timing is the server's and not the client's."""

import http.client
import json
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

_REVISION = "2025-06-18"  # the one that most clients speak


class ToolError(Exception):
    pass


class McpClient:
    def __init__(self, url: str, token: str = "") -> None:
        self._url = urlsplit(url)
        self._connection = http.client.HTTPConnection(self._url.netloc, timeout=300)
        self._headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self.last_call_s = 0.0
        self._post(
            "initialize",
            {"protocolVersion": _REVISION, "capabilities": {}, "clientInfo": {"name": "evals", "version": "1"}},
        )
        self._headers["MCP-Protocol-Version"] = _REVISION

    def _post(self, method: str, params: Mapping[str, Any]) -> Any:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        started = time.perf_counter()
        self._connection.request("POST", self._url.path, body, self._headers)
        response = self._connection.getresponse()
        text = response.read()
        self.last_call_s = time.perf_counter() - started
        if response.status != 200:
            raise ToolError(f"HTTP {response.status}: {text[:200]!r}")
        if response.headers.get_content_type() == "text/event-stream":
            text = text.rpartition(b"\ndata: ")[2]
        return json.loads(text)["result"]

    def call(self, tool: str, /, **arguments: Any) -> Any:
        """The structured result, or else the text."""
        result = self._post("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise ToolError(result["content"][0]["text"])
        return result.get("structuredContent") or result["content"][0]["text"]

    def list_all(self, **filters: Any) -> list[Any]:
        pages = [self.call("memory_list", **filters)]
        while cursor := pages[-1].get("next_cursor"):
            pages.append(self.call("memory_list", **filters, cursor=cursor))
        return [memory for page in pages for memory in page["results"]]

    def close(self) -> None:
        self._connection.close()
