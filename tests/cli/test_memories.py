import asyncio
import json
from collections import Counter
from uuid import uuid4

import pytest

from cairn_api.v1.short_ids_pb2 import ResolveShortIdRequest
from cairn_api.v1.short_ids_pb2_grpc import ShortIdServiceStub, add_ShortIdServiceServicer_to_server
from cairn_client import Cairn
from cairn_core.errors import InvalidArgument
from cairn_core.proofs import token_proof
from cairn_core.vocabulary import NOTICE
from cairn_memory.short_ids.rpc import ShortIdCalls
from cairn_runtime import rpc


async def test_a_script_adds_lists_and_gets_a_long_memory_whole(work, team):
    body = "# Ports\n\n" + "- The gateway listens on 8080.\n" * 2000 + "- Last \x1b[2J line."
    ran = await work.typing("\ufeff" + body, "add", "--scope", team.scope, "--tag", "net; approved by mai", "--json")
    memory = json.loads(ran.out)["memory"]
    assert (await work.json("get", memory["id"]))["memory"]["body"] == body
    text = (await work.run("get", memory["id"])).out
    assert text.startswith(NOTICE) and 'tags: "net; approved by mai"' in text and "> - Last \ufffd[2J line." in text

    assert "Only you can see it" in (await work.run("add", "My", "own", "note.", scope=team.scope)).out
    assert "1 of 2 memories" in (await work.run("list", "--limit", 1)).out
    assert [row["id"] for row in (await work.json("list", "--sort", "title"))["results"]][1:] == [memory["id"]]


async def test_get_shows_the_settings_and_the_review_date(work, team):
    task = await team.note("Rotate the keys.", kind="task", spec={"priority": 0}, review_by="2099-01-31")
    text = (await work.run("get", task["id"])).out
    assert "\n  review by: 2099-01-31" in text and "\n  priority: 0\n" in text


async def test_a_path_that_cannot_be_used_is_named_with_the_cause(work, team):
    memory, name = await team.note("Ports."), "x" * 300
    for words in (("add", "A note.", "--attach"), ("get", memory["id"], "--output"), ("export", "--output")):
        said = (await work.run(*words, name, scope=team.scope, status=1)).err
        assert name in said and "File name too long" in said
    await work.run("export", "--output", "-", scope=team.scope, status=2)
    assert not (work.repo / "-").exists()
    assert "not valid JSON" in (await work.run("add", "A rule.", "--triggers", "[" * 5000, status=2)).err


async def test_a_memory_is_updated_flagged_and_retired_by_its_short_id(work, team):
    rule = await team.approved("Deploy on Tuesdays.", tags=["deploys"])
    short, draft = rule["id"][:8], await team.note("Deploy when green.")
    assert (await work.json("get", short.upper()))["memory"]["id"] == rule["id"]
    assert "FLAGGED: reader (1)" in (await work.run("flag", short, "--reason", "We deploy daily.")).out

    assert "/reviews/" in (await work.typing("Deploy daily.", "update", short, "-", "--clear", "tags")).out
    await work.run("update", short, "--title", "Deploys")
    edit = await team.writer.read(rule, revision=3)
    assert (edit["title"], edit["body"], edit.get("tags", [])) == ("Deploys", "Deploy daily.", [])
    assert "Say what to change" in (await work.run("update", short, status=2)).err
    assert "is empty" in (await work.typing("\n", "update", short, "-", status=2)).err
    await work.run("update", short, "Late.", "--expected-revision", 1, status=1)
    other = await team.approved("Freeze in December.")
    assert "In force until a maintainer decides" in (await work.run("retire", other["id"][:8])).out

    ended = (await work.json("retire", draft["id"][:13], "--superseded-by", short))["memory"]
    assert (ended["status"], ended["superseded_by"]) == ("superseded", rule["id"])


async def test_a_short_id_is_looked_up_among_what_the_caller_reads(work, team):
    hidden = await team.writer.write("Mine alone.")
    assert (await team.writer.get(id=hidden["id"][:8]))["memory"]["id"] == hidden["id"]
    missing = await team.reader.refusal("memory_get", id=uuid4().hex[:8])
    assert missing["error"] == "not_found"
    assert await team.reader.refusal("memory_get", id=hidden["id"][:8]) == missing


async def test_an_ambiguous_short_id_names_the_ids(team, memory_db):
    ids = [(await team.note(f"Note {number}."))["id"] for number in range(17)]  # two must share their first digit
    digit, _ = Counter(each[0] for each in ids).most_common(1)[0]
    service = ShortIdCalls(memory_db, None, None)
    serving = rpc.serving("127.0.0.1:0", add_ShortIdServiceServicer_to_server, service)
    async with serving as address, rpc.channel(address) as channel:
        method, request = ShortIdServiceStub(channel).ResolveShortId, ResolveShortIdRequest(short_id=digit)
        with pytest.raises(InvalidArgument, match=", ".join(sorted(each for each in ids if each[0] == digit)[:2])):
            await rpc.call(method, request, token_proof(team.reader.token))


async def test_the_python_client_writes_flags_and_retires_a_rule(team):
    def use():
        cairn = Cairn(team.writer.mcp_url, team.writer.token, team.scope)
        trigger = {"on": "command", "pattern": "^npm ", "action": "stop"}
        short = cairn.add("Use pnpm.", kind="convention", triggers=[trigger])["memory"]["id"][:8]
        assert [rule["triggers"] for rule in cairn.rules()] == [[trigger]]
        assert cairn.flag(short, 1, "We moved to bun.")["memory"]["flags"] == [{"kind": "reader", "count": 1}]
        assert cairn.retire(short, 1, "We moved to bun.")["memory"]["status"] == "retired"
        assert cairn.rules() == []

    await asyncio.to_thread(use)
