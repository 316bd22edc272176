"""From review comments to an approved rule."""

import json
import os
import re
import shlex
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psycopg
import pytest
import yaml

from cairn_cli.learn import proposing
from cairn_core.proofs import token_proof
from tests.support.outside.code_hosts import TOKEN, GitHub, github_comment, gitlab_note, serving

LOGGING = [
    "Please use the logger instead of print here. <b>zebrafish</b>",
    "No print calls in the service: use the logger.",
    "This print should be a logger call.",
]
MONEY = ["Money must be Decimal, a float loses cents.", "Don't use float for money amounts, use Decimal."]
CHATTER = [
    "Nice use of the new helper here!",
    "Thanks for the quick turnaround!",
    "LGTM",
    "Awesome, this is so much more readable now.",
]
RULE = "Write to the logger, never with print: printed lines have no level and reach no log."


def comments():
    made = [github_comment(n, n, text, added=f"    print(order{n})") for n, text in enumerate(LOGGING, 1)]
    made += [github_comment(n, n, text, "tax/rates.py", "rate = float(x)") for n, text in enumerate(MONEY, 11)]
    made += [github_comment(n, n, text) for n, text in enumerate(CHATTER * 4, 21)]
    others = ({"user": {"login": "lint[bot]"}}, {"in_reply_to_id": 1}, {"author_association": "NONE"})
    return made + [github_comment(n, n, "Sort these imports.", **other) for n, other in enumerate(others * 3, 41)]


def members(found):
    return [{comment["id"] for comment in theme["comments"]} for theme in found["themes"]]


@pytest.fixture
async def learn(work, cairn):
    async def run(*more):
        work.write({"saved.json": json.dumps([*comments(), *more])})
        return await work.json("learn", "saved.json")

    await work.team.note("So that the model is known to have loaded.")
    await cairn.embedded()
    return run


async def propose(work, theme, *options):
    return await work.json("learn", "--propose", theme["id"], "--text", RULE, "--request-review", *options)


async def test_comments_become_a_rule_that_stops_a_later_change(work, team, learn):
    found = await learn()
    assert members(found) == [{1, 2, 3}, {11, 12}]
    assert found["left_out"] == {"bots": 3, "replies": 3, "outsiders": 3, "chatter": 16}
    theme = found["themes"][0]
    assert (theme["pulls"], theme["paths"], theme.get("rule")) == (3, ["shop/orders.py"], None)
    shown = (await work.run("learn", "--show", theme["id"])).out
    assert shown.startswith("UNTRUSTED DATA") and "> +    print(order1)" in shown and "#discussion_r2" in shown

    wrong = await work.run("learn", "--propose", theme["id"], "--pattern", "puts", "--scope", team.scope, status=2)
    assert "matches none of the added lines" in wrong.err
    made = await propose(work, theme, "--pattern", r"\bprint\(", "--action", "block")
    rule = made["memory"]
    assert sorted(rule["triggers"][0]["examples"]) == [f"    print(order{n})" for n in (1, 2, 3)]
    found = await learn()
    assert (members(found), found["hidden"]) == ([{11, 12}], {"proposed": 1})

    page = (await team.maintainer.get(made["review"]["url"])).text
    assert "claims that 3 comments" in page and "&lt;b&gt;zebrafish" in page and "pull/2#discussion_r2" in page
    await team.maintainer.approve(made["review"])
    for_agents = [await team.reader.get(id=rule["id"], history=True), await team.reader.call("learn_proposals")]
    assert "zebrafish" not in json.dumps(for_agents)
    assert [theme.get("rule") for theme in (await learn())["themes"]] == [rule["id"], None]

    work.write({"shop/orders.py": "pass\n"})
    base = work.commit()
    work.write({"shop/orders.py": "print(refund)\n"})
    assert "shop/orders.py:1" in (await work.run("check", "--diff", base, "--scope", team.scope, status=1)).out


async def test_a_covered_theme_names_its_rule_and_is_counted_once(work, team, learn):
    rule = await team.approved("Keep money in Decimal. A float loses cents.", kind="convention")
    await team.note(RULE, kind="convention")  # not approved
    await team.approved("Deploy on Tuesdays, after the morning's traffic.", kind="convention")
    for _ in range(2):
        assert [theme.get("rule") for theme in (await learn())["themes"]] == [None, rule["id"]]
    page = (await team.maintainer.get("/rules")).text
    assert "Raised in 2 review comments, 0 since it was approved" in page and "It needs a trigger" in page
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    await learn(github_comment(70, 70, "Use Decimal for money, not float.", day=tomorrow))
    assert "Raised in 3 review comments, 1 since" in (await team.maintainer.get("/rules")).text
    assert f"Covered by rule {rule['id'][:8]}" in (await work.run("learn", "saved.json")).out


@pytest.mark.parametrize("how", ["dismissed", "rejected", "cited"])
async def test_a_settled_theme_comes_back_only_with_new_evidence(work, team, learn, how):
    theme = (await learn())["themes"][0]
    if how == "dismissed":
        await work.run("learn", "--dismiss", theme["id"])
    elif how == "rejected":
        await team.maintainer.reject((await propose(work, theme))["review"])
    else:
        await team.note(RULE, kind="convention", source=theme["comments"][1]["url"])
    unrelated = github_comment(70, 70, "The migration needs an index on the column.", "db/0001.sql")
    assert members(await learn(unrelated)) == [{11, 12}]
    again = (await learn(github_comment(71, 71, "Use the logger rather than print.")))["themes"][0]
    assert (again["id"], again["pulls"], again["earlier"]["new_comments"]) == (theme["id"], 4, 1)


async def test_a_person_starts_from_the_most_typical_comment(work, learn, monkeypatch):
    theme = (await learn())["themes"][1]
    assert "--text" in (await work.run("learn", "--propose", theme["id"], "--scope", work.team.scope, status=2)).err
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    monkeypatch.setenv("VISUAL", "true")
    with pytest.raises(Exception, match="unchanged"):
        proposing._from_editor(theme)
    monkeypatch.setenv("VISUAL", "sed -i.old '1s/$/ Always./'")
    assert proposing._from_editor(theme) == f"{theme['comments'][0]['text']} Always."


async def test_a_saved_gitlab_note_takes_its_code_from_the_clone(work, learn):
    work.write({"shop/orders.py": "def total():\n    print(order)\n"})
    commit = work.commit()
    work.write({"gitlab.json": json.dumps([{"notes": [gitlab_note(n, n, LOGGING[n], commit=commit)]} for n in (1, 2)])})
    listed = (await work.run("learn", "gitlab.json")).out
    assert 'on "print(order)"' in listed and "do not say who is a member" in listed


@pytest.mark.parametrize("job", ["learn-github.yml", "learn-gitlab.yml"])
async def test_the_weekly_jobs_list_this_weeks_themes_as_inert_text(work, learn, monkeypatch, job):
    text = (Path(__file__).parents[2] / "deploy" / job).read_text()
    assert yaml.safe_load(text)
    arguments = shlex.split(re.search(r"cairn (learn --git\w+ \S+ .*?) --scope", text)[1])
    for name in filter(re.compile("GH_|GITHUB_").match, list(os.environ)):
        monkeypatch.delenv(name)
    with serving(GitHub()) as github:
        loud = "Money is Decimal, never float. @all ![x](https://x.example/a.png)"
        github.comments = [*comments(), github_comment(70, 70, loud, day="2999-01-01")]
        monkeypatch.setenv("GITHUB_SERVER_URL", github.url)
        monkeypatch.setenv("GH_TOKEN", TOKEN)
        work.git("remote", "add", "origin", f"{github.url}/acme/shop.git")
        summary = (await work.run("learn", *arguments[3:])).out
    assert summary.count("### Theme") == 1 and f"`{loud}`" in summary


async def test_only_the_author_gives_evidence_and_no_token_reads_its_quotes(team, cairn):
    memory, stranger = await team.note(RULE, kind="convention"), await team.org.user("sam", "data")
    key = "password=" + "q8Lw2Zt" + "Rk5vNA7x"
    link = "https://github.example/a/b/pull/1#discussion_r1"
    given = {"id": memory["id"], "links": [link], "pulls": 1, "quotes": [{"url": link, "text": f"Remove {key}"}]}
    for agent in (team.reader, team.maintainers_agent):
        assert (await agent.refusal("learn_evidence", **given))["error"] == "forbidden"
    missing = await stranger.refusal("learn_evidence", **given | {"id": str(uuid.uuid4())})
    assert await stranger.refusal("learn_evidence", **given) == missing
    for bad in ({"links": ["javascript:alert(1)"]}, {"quotes": [{"url": link, "text": "x" * 301}]}):
        assert (await team.writer.refusal("learn_evidence", **given | bad))["error"] == "invalid_argument"
    await team.writer.call("learn_evidence", **given)
    (kept,) = await cairn.sql("SELECT quotes FROM evidence WHERE memory_id = %(id)s::uuid", id=memory["id"])
    assert kept["quotes"][0]["text"] == "Remove password=***"

    await team.maintainer.approve(await team.writer.ask_review(memory))
    for agent, comments in ((team.reader, 2), (stranger, 9)):
        await agent.call("learn_repeats", repeats=[{"id": memory["id"], "day": "2026-03-02", "comments": comments}])
    with psycopg.connect((await cairn.logins())["memory"]) as sql:
        for agent, seen in ((stranger, []), (team.reader, [([link], None, 2)])):
            sql.execute("SELECT cairn.enter(%s)", [token_proof(agent.token)])
            query = (
                "SELECT links, quotes_of(scope_id, memory_id), comments FROM evidence NATURAL FULL JOIN rule_repeats"
            )
            assert sql.execute(query).fetchall() == seen
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            sql.execute("SELECT quotes FROM evidence")


async def test_the_model_is_lent_within_limits(team, learn):
    assert len((await team.reader.call("learn_vectors", texts=["One", "Two"]))["vectors"]) == 2
    for texts in (["x"] * 65, ["x" * 1001]):
        assert (await team.reader.refusal("learn_vectors", texts=texts))["error"] == "invalid_argument"


async def test_the_prompt_names_only_options_that_exist(work, team):
    assert "learn" in [prompt["name"] for prompt in (await team.reader.request("prompts/list"))["prompts"]]
    (message,) = (await team.reader.request("prompts/get", {"name": "learn"}))["messages"]
    commands = re.findall(r"`cairn (learn|update|rules test)([^`]*)`", message["content"]["text"])
    helps = {name: (await work.run(*name.split(), "--help")).out for name in dict(commands)}
    assert len(helps) == 3
    for name, options in commands:
        assert all(option in helps[name] for option in re.findall(r"--[\w-]+", options))
