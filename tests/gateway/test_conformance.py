"""MCP's official conformance suite, and its official TypeScript client."""

import asyncio
import json
from pathlib import Path

import pytest
from starlette.requests import Request
from starlette.responses import Response

from cairn_runtime.web import bind, serving_http
from tests.support.npm import node_environment, node_modules

PACKAGES = ("@modelcontextprotocol/conformance@0.2.0-alpha.12", "@modelcontextprotocol/client@2.6.0")
CURRENT, PREVIOUS = "2026-07-28", "2025-11-25"
# The suite's other scenarios call tools, prompts and resources that only its own example server has.
SCENARIOS = [
    (PREVIOUS, "server-initialize"),
    (PREVIOUS, "ping"),
    (CURRENT, "http-header-validation"),
    *(
        (revision, name)
        for revision in (PREVIOUS, CURRENT)
        for name in ("tools-list", "resources-list", "dns-rebinding-protection")
    ),
]


async def node(*arguments, cwd):
    process = await asyncio.create_subprocess_exec(
        "node",
        *arguments,
        env=node_environment(),
        cwd=cwd,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output = (await process.communicate())[0].decode()
    assert process.returncode == 0, output
    return output


@pytest.fixture(scope="module")
async def url_that_adds_a_token(cairn):
    """The suite cannot send one."""
    token = (await (await cairn.org()).user("suite")).token

    async def forward(scope, receive, send):
        request = Request(scope, receive)
        headers = [*scope["headers"], (b"authorization", f"Bearer {token}".encode())]
        reply = await cairn.http.request(request.method, cairn.mcp_url, headers=headers, content=await request.body())
        await Response(reply.content, reply.status_code, media_type=reply.headers.get("content-type"))(
            scope, receive, send
        )

    async with serving_http(forward, bind("127.0.0.1:0")) as address:
        yield f"http://{address}/mcp"


@pytest.mark.parametrize(("revision", "scenario"), SCENARIOS)
async def test_the_official_suite_passes(url_that_adds_a_token, revision, scenario, tmp_path):
    suite = node_modules(*PACKAGES) / ".bin" / "conformance"
    options = ["--url", url_that_adds_a_token, "--scenario", scenario, "--spec-version", revision]
    output = await node(suite, "server", *options, cwd=tmp_path)
    assert ", 0 failed" in output
    assert "Passed: 0/" not in output


@pytest.mark.parametrize(("mode", "revision"), [("auto", CURRENT), ("legacy", PREVIOUS)])
async def test_the_typescript_client_works(org, mode, revision, tmp_path):
    agent, script = await org.user("dev"), Path(__file__).parents[1] / "support" / "typescript_client.mjs"
    output = await node(script, node_modules(*PACKAGES), agent.mcp_url, agent.token, mode, cwd=tmp_path)
    assert json.loads(output) == {
        "revision": revision,
        "tools": 17,
        "snippet": "Written from TypeScript.",
        "error": "not_found",
        "guide": "text/markdown",
    }
