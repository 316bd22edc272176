"""An agent and a person, as they reach Cairn over HTTP."""

import asyncio
import json
import re
import time
from functools import cache

import httpx2

from cairn_core.proofs import cookie_proof


class Refused(Exception):
    """A tool's error object."""

    def __init__(self, fields):
        super().__init__(fields)
        self.fields = fields


@cache
def _authorities():
    return httpx2.create_ssl_context(trust_env=False)


def http_client(**options):
    """Reading the system's certificates for each client would cost more than most tests do."""
    return httpx2.AsyncClient(trust_env=False, verify=_authorities(), timeout=120, **options)


async def eventually(check, timeout_s=120):
    """Waits for an async condition, and returns its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := await check()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.05)
    return value


class Agent:
    """Plain JSON-RPC, so that a test can send what the official client would not. `agent.search(...)`
    calls memory_search and returns its structured result, or raises Refused."""

    def __init__(self, http, mcp_url, token, headers=None):
        self.http, self.mcp_url, self.token = http, mcp_url, token
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": "2025-06-18",
            **(headers or {}),
        }

    def with_headers(self, headers):
        return Agent(self.http, self.mcp_url, self.token, headers)

    async def post(self, method, params=None):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}})
        return await self.http.post(self.mcp_url, content=body, headers=self.headers)

    async def request(self, method, params=None):
        response = await self.post(method, params)
        response.raise_for_status()
        reply = response.json()
        if "error" in reply:
            raise Refused(reply["error"].get("data") or reply["error"])
        return reply["result"]

    async def raw(self, tool, /, **arguments):
        return await self.request("tools/call", {"name": tool, "arguments": arguments})

    async def call(self, tool, /, **arguments):
        result = await self.raw(tool, **arguments)
        if result.get("isError"):
            raise Refused(json.loads(result["content"][0]["text"]))
        return result["structuredContent"]

    async def refusal(self, tool, /, **arguments):
        result = await self.raw(tool, **arguments)
        assert result.get("isError"), result
        return json.loads(result["content"][0]["text"])

    async def rest(self, method, path, **request):
        url = self.mcp_url.removesuffix("/mcp") + "/api/v1" + path
        return await self.http.request(method, url, headers={"Authorization": f"Bearer {self.token}"}, **request)

    async def resource(self, uri):
        return (await self.request("resources/read", {"uri": uri}))["contents"][0]["text"]

    async def write(self, body, scope="", **fields):
        return (await self.create(body=body, scope=scope, **fields))["memory"]

    async def read(self, memory, **arguments):
        return (await self.get(id=memory["id"], **arguments))["memory"]

    async def found(self, query, **arguments):
        return [hit["id"] for hit in (await self.search(query=query, **arguments))["results"]]

    async def ask_review(self, memory):
        return (await self.approve(id=memory["id"], revision=memory["revision"]))["review"]

    def __getattr__(self, name):
        return lambda **arguments: self.call(f"memory_{name}", **arguments)


class Person:
    """A browser without JavaScript."""

    def __init__(self, portal_url):
        self.http = http_client(base_url=portal_url, follow_redirects=True)
        self.csrf_token = ""

    @property
    def cookie_name(self):
        return f"cairn-{self.http.base_url.port}"

    @property
    def cookie(self):
        return self.http.cookies[self.cookie_name]

    @property
    def proof(self):
        return cookie_proof(self.cookie)

    async def sign_in(self, link):
        page = await self.http.post(link)
        page.raise_for_status()
        self.csrf_token = re.search(r'name="csrf_token" value="(\w+)"', page.text)[1]
        return self

    async def get(self, url, **params):
        return await self.http.get(url, params=params or None)

    async def post(self, url, /, **fields):
        return await self.http.post(url, data={"csrf_token": self.csrf_token, **fields})

    async def decide(self, review, decision="approve", **fields):
        return await self.post(review["url"], **{"revision": review["revision"], "decision": decision, **fields})

    async def approve(self, review):
        (await self.decide(review)).raise_for_status()

    async def reject(self, review, reason=""):
        (await self.decide(review, "reject", reason=reason)).raise_for_status()
