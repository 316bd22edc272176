"""An agent records, a person approves, a teammate asks why."""

from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

DECISION = (
    "We store everything in PostgreSQL. Row-level security lets the database enforce tenancy, "
    "and one server is simpler to back up than a document store beside a vector store."
)
SOURCE = "https://git.example.com/acme/api/pull/12"


@asynccontextmanager
async def official_client(agent, mode):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {agent.token}"}, trust_env=False) as http,
        mcp.Client(streamable_http_client(agent.mcp_url, http_client=http), mode=mode) as client,
    ):

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result
            return result.structured_content

        yield call


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_teammate_learns_why_and_an_outsider_learns_nothing(cairn, org, chromium, mode):
    developer, teammate = await org.user("dev", "platform"), await org.user("mate", "platform/api", "reader")
    outsider = await org.user("sales", "sales")
    await org.user("lead", "platform", "maintainer")

    async with official_client(developer, mode) as call:
        for body in ("Deploys freeze on Friday afternoons.", "We chose Redis for the job queue."):
            await call("memory_create", body=body, scope=org / "platform")
        made = await call(
            "memory_create",
            title="Primary database",
            body=DECISION,
            kind="decision",
            scope=org / "platform",
            source=SOURCE,
        )
        assert made["memory"]["trust"] == "cited"
        review = (await call("memory_approve", id=made["memory"]["id"], revision=1))["review"]

    async with await chromium.new_context(java_script_enabled=False) as browser:
        page = await browser.new_page()
        await page.goto(await org.link("lead"))
        await page.get_by_role("button", name="Sign in").click()
        await page.get_by_role("link", name="Primary database").click()
        assert page.url == review["url"]
        assert DECISION in await page.inner_text("main")
        await page.get_by_role("button", name="Approve", exact=True).click()
        await page.wait_for_load_state()

    await cairn.embedded()
    async with official_client(teammate, mode) as call:
        answer = await call("memory_search", query="why did we choose PostgreSQL?", scope=org / "platform/api")
        by_meaning = await call("memory_search", query="reasons for our relational DBMS", mode="vector")
    hit = answer["results"][0]
    assert (answer["mode"], answer.get("degraded")) == ("hybrid", None)
    assert (hit["id"], hit["revision"], hit["snippet"]) == (made["memory"]["id"], 1, DECISION)
    assert (hit["trust"], hit["approved_by"], hit["approved_via"]) == ("approved", "lead", "link")
    assert (hit["source"], hit["scope"]) == (SOURCE, org / "platform")
    assert hit["author"] == {"name": "dev", "via": "token", "client": "laptop"}
    assert by_meaning["results"][0]["id"] == hit["id"]

    async with official_client(outsider, mode) as call:
        assert (await call("memory_search", query="why did we choose PostgreSQL?"))["results"] == []
        assert (await call("memory_list"))["total"] == 0
