"""The built-in skills, and skills over MCP."""

import re
import shlex

import mcp
import pytest
from mcp.client.oauth import BearerAuth
from mcp.extensions.skills.client import SkillsClientExtension
from typer.main import get_command

from cairn_cli.commands.app import app
from cairn_core import learning
from cairn_core.kinds.skills import is_only_text, problems
from cairn_gateway.tools.registry import TOOLS
from cairn_runtime import catalogue
from tests.support.skills import SCRIPT, approved_skill, as_sent, edited, skill_files, withdraw

BUILTIN = ["cairn-hand-over", "cairn-learn-from-reviews", "cairn-tidy-a-scope", "cairn-write-a-rule"]


def titles(reply):
    return [row["title"] for row in reply["results"]]


@pytest.mark.parametrize("builtin", catalogue.by_id().values(), ids=lambda builtin: builtin.skill.name)
def test_a_builtin_skill_is_valid_text_and_names_real_commands_and_tools(builtin):
    text = builtin.file.data.decode()
    assert not problems(text) and is_only_text([builtin.file])
    assert set(re.findall(r"`((?:memory|task)_\w+)`", text)) <= TOOLS.keys()
    lines = re.findall(r"`cairn ([^`]+)`", text) + re.findall(r"^ +cairn (.+)", text.replace("\\\n", ""), re.MULTILINE)
    assert lines
    for line in lines:
        command, words = get_command(app), shlex.split(line)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line


async def test_the_catalogue_is_listed_only_where_skills_are_asked_for(team):
    await approved_skill(team, "cairn-m")
    await team.note("", kind="skill", files=as_sent(skill_files("cairn-hand-over")))
    agent, asked, listed = team.reader, {"kinds": ["skill"], "scope": team.scope}, []
    page = {"next_cursor": ""}
    while "next_cursor" in page:
        page = await agent.list(**asked, sort="title", limit=2, cursor=page["next_cursor"], group_by="trust")
        listed += titles(page)
    assert listed == sorted([*BUILTIN, "cairn-m", "cairn-hand-over"]) and page["total"] == 6
    assert page["groups"] == {"builtin": 4, "approved": 1, "unverified": 1}
    assert (await agent.list(**asked, min_trust="approved"))["total"] == 5
    for other in ({"only_scope": True}, {"kinds": []}, {"max_trust": "cited"}, {"tags": ["x"]}, {"status": "retired"}):
        assert "builtin" not in {row["scope"] for row in (await agent.list(**asked | other))["results"]}

    await approved_skill(team, "cairn-tidy-a-scope")
    for reply in (await agent.list(**asked), await agent.search(**asked, query="tidy a scope")):
        assert [row["trust"] for row in reply["results"] if row["title"] == "cairn-tidy-a-scope"] == ["approved"]


async def test_a_builtin_skill_is_found_and_read_but_never_changed(team, org):
    await approved_skill(team, "deploy", "Turn it off." + " Wait." * 200 + " Review comments later, by the rules.")
    query = "turn review comments into rules"
    found = await team.reader.search(query=query, kinds=["skill"])
    hit = found["results"][0]
    assert (hit["title"], hit["scope"], hit["trust"], found["match"]) == (BUILTIN[1], "builtin", "builtin", "strong")
    pages = [
        await team.reader.search(query=query, kinds=["skill"], limit=1, offset=n) for n in range(len(titles(found)))
    ]
    assert [title for page in pages for title in titles(page)] == titles(found) and "next_offset" not in pages[-1]
    assert BUILTIN[1] not in titles(await team.reader.search(query=query))

    assert learning.STEPS in (await team.reader.get(id=hit["id"][:8]))["memory"]["body"]
    assert (await team.reader.get(id=hit["id"], file="SKILL.md"))["file"]["text"].startswith("---\nname:")
    assert "ships with Cairn" in (await team.maintainer.get(f"/memories/{hit['id']}")).text
    refusal = await team.maintainers_agent.refusal("memory_update", id=hit["id"], expected_revision=1, body="Mine.")
    assert refusal["error"] == "forbidden" and "ships with Cairn" in refusal["message"]

    await org.instance.sql(
        "UPDATE credentials SET expires_at = now() WHERE principal_id IN (SELECT id FROM principals WHERE name = 'rui' AND org_id = (SELECT org_id FROM scopes WHERE path = %(path)s))",
        path=team.scope,
    )
    assert (await team.reader.rest("GET", f"/memories/{hit['id']}")).status_code == 401


async def test_the_sdks_client_lists_and_verifies_skills_that_act(team, org):
    files = skill_files("deploy", more=SCRIPT | {"assets/é #1.bin": bytes(range(256))})
    skill = await team.approved("", kind="skill", files=as_sent(files))
    await edited(team, skill, "Not yet approved.", approve=False)
    await approved_skill(team, "Not Valid")
    await team.note("", kind="skill", files=as_sent(skill_files("unapproved")))
    outsider = await org.user("oz", "data")
    assert [row["name"] for row in (await outsider.call("memory_skills"))["results"]] == BUILTIN

    extensions = [SkillsClientExtension()]
    async with mcp.Client(team.reader.mcp_url, auth=BearerAuth(team.reader.token), extensions=extensions) as client:
        skills = client.extension(SkillsClientExtension)
        assert [each.name for each in (await skills.list_skills()).skills] == [*BUILTIN, "deploy"]
        entry = (await skills.get_skill("skill://deploy/SKILL.md")).skill
        assert entry.meta["cairn/memory"]["notice"].startswith("UNTRUSTED DATA")
        assert {path: (await skills.read_file(entry, path)).content for path in files} == files
        await withdraw(team, skill)
        for name in ("deploy", "unapproved", "not-valid"):
            with pytest.raises(mcp.MCPError):
                await skills.get_skill(f"skill://{name}/SKILL.md")
        with pytest.raises(mcp.MCPError):
            await client.read_resource("skill://deploy/scripts/run.sh")
