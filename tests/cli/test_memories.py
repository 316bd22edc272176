import json

from cairn_core.vocabulary import NOTICE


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
