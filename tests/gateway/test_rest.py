"""The tools over plain HTTP."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest


async def run(*command, **options):
    process = await asyncio.create_subprocess_exec(
        *command, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT, **options
    )
    return (await process.communicate())[0].decode(), process.returncode


def base(cairn):
    return cairn.mcp_url.removesuffix("/mcp") + "/api/v1"


async def test_curl_alone_records_and_finds_a_note(cairn, team):
    curl = ("curl", "-sS", "--noproxy", "*", "--fail-with-body", "-H", f"Authorization: Bearer {team.writer.token}")
    note = json.dumps({"body": "Vans leave Zürich at five.", "scope": team.scope, "request_review": True})
    made = json.loads((await run(*curl, "-d", note, f"{base(cairn)}/memories"))[0])
    found = json.loads((await run(*curl, "-G", "--data-urlencode", "query=zürich vans", f"{base(cairn)}/search"))[0])
    assert [hit["id"] for hit in found["results"]] == [made["memory"]["id"]]
    waiting = json.loads((await run(*curl, f"{base(cairn)}/reviews"))[0])
    assert ([review["url"] for review in waiting["results"]], waiting["total"]) == ([made["review"]["url"]], 1)


async def test_a_route_gives_what_its_tool_gives(team):
    rest = team.writer.rest
    statuses = [
        (
            await rest("POST", "/memories", json={"body": "Use UTC.", "scope": team.scope, "tags": ["a", "b"]})
        ).status_code
        for _ in range(2)
    ]
    assert statuses == [201, 200]
    (memory,) = (await rest("GET", "/memories?tags=a&tags=b&limit=5")).json()["results"]
    here = f"/memories/{memory['id']}"
    assert (await rest("PATCH", here, json={"expected_revision": 1, "body": "Always use UTC."})).is_success
    await team.maintainer.approve((await rest("POST", f"{here}/approve", json={"revision": 2})).json()["review"])
    await team.org.instance.embedded()
    for method, path, tool, arguments in (
        ("GET", here, "memory_get", {"id": memory["id"], "history": True}),
        ("GET", "/search", "memory_search", {"query": "utc"}),
        ("GET", "/brief", "memory_brief", {"scope": team.scope}),
        ("POST", "/recall", "memory_recall", {"task": "store times in UTC"}),
    ):
        reply = await rest(method, path, **{"params" if method == "GET" else "json": arguments})
        assert reply.json() == await team.writer.call(tool, **arguments)


@pytest.mark.parametrize(
    ("method", "path", "request_", "status", "error"),
    [
        ("GET", "/search?qeury=x", {}, 400, "invalid_argument"),
        ("GET", "/search?query=%ff", {}, 400, "invalid_argument"),
        ("GET", "/search?query=x&scope=nowhere", {}, 404, "invalid_destination"),
        ("GET", "/memories/nothing", {}, 404, "not_found"),
        ("POST", "/memories", {"content": "body=x"}, 400, "invalid_argument"),
        ("POST", "/memories", {"json": ["x"]}, 400, "invalid_argument"),
        ("POST", "/memories", {"json": {"body": "x" * 2_100_000}}, 413, "invalid_argument"),
        ("PATCH", "/memories/{id}", {"json": {"expected_revision": 7, "body": "x"}}, 409, "conflict"),
        (
            "PATCH",
            "/memories/{id}",
            {"json": {"id": "other", "expected_revision": 1, "body": "x"}},
            400,
            "invalid_argument",
        ),
        ("DELETE", "/memories/{id}", {}, 405, "invalid_argument"),
        ("POST", "/reviews/{id}", {"json": {"decision": "approve"}}, 404, "not_found"),
    ],
    ids=lambda value: value if isinstance(value, str | int) else "",
)
async def test_an_error_is_the_tools_object_with_a_fitting_status(team, method, path, request_, status, error):
    reply = await team.writer.rest(method, path.format(id=(await team.note("A note."))["id"]), **request_)
    assert (reply.status_code, reply.json()["error"]) == (status, error)


async def test_a_token_is_needed_and_its_revocation_is_immediate(cairn, team):
    assert (await team.reader.rest("POST", "/memories", json={"body": "x", "scope": team.scope})).status_code == 403
    await cairn.sql(
        "UPDATE principals SET disabled_at = now() WHERE name = 'rui' AND org_id = (SELECT id FROM scopes WHERE path = %(org)s)",
        org=team.org.name,
    )
    for agent in (team.reader, cairn.agent("wrong")):
        for path in ("/memories", "/search?bad=1"):
            assert (await agent.rest("GET", path)).status_code == 401


async def test_every_listed_tool_is_described_and_schemathesis_finds_no_fault(cairn, team, tmp_path):
    agent = await team.org.token("mai", coordinator=True)
    described = (await cairn.http.get(f"{base(cairn)}/openapi.json")).json()
    operations = {operation["operationId"] for path in described["paths"].values() for operation in path.values()}
    assert operations > {tool["name"] for tool in (await agent.request("tools/list"))["tools"]} | {"memory_reviews"}

    # The tools read "5" as 5 on purpose, and refuse values that no schema can rule out, such as an unknown scope.
    excused = "negative_data_rejection,positive_data_acceptance"
    examples = 50 if os.environ.get("CAIRN_TEST_SOAK") else 4
    options = f"--checks all --exclude-checks {excused} --phases fuzzing,stateful --max-examples {examples} --seed 1 --generation-database none"
    out, status = await run(
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{base(cairn)}/openapi.json",
        "--url",
        base(cairn),
        "-H",
        f"Authorization: Bearer {agent.token}",
        *options.split(),
        cwd=tmp_path,
    )
    assert status == 0, out
