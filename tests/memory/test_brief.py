"""Standing rules, the index, pins and news."""

import json
from uuid import UUID

import pytest

from cairn_core.errors import Forbidden, InvalidState
from cairn_core.vocabulary import NOTICE
from cairn_identity.actions import scopes
from cairn_memory.reviews import actions as review_actions
from tests.support.instance import run_cairn
from tests.support.workplace import write_files


def ids(rows):
    return [row["id"] for row in rows]


def rules_of(brief):
    return [hit["body"] for hit in brief["results"] if "body" in hit]


async def approve_all(team, notes):
    made = [await team.writer.create(scope=team.scope, request_review=True, **note) for note in notes]
    for reply in made:
        await team.maintainer.approve(reply["review"])
    return [reply["memory"] for reply in made]


async def test_rules_lead_whole_and_then_comes_what_is_anchored_to_the_paths(team):
    await team.note("An unapproved guess.", kind="convention")
    listed = "Name branches so:\n\n- after the ticket\n- in lower case\n" + "- and keep them short\n" * 30
    mention, anchored, rule, file_rule = await approve_all(
        team,
        [
            {"body": "The code in src/db/pool.py is old.", "kind": "decision"},
            {"body": "The limit is fifty.", "anchors": ["src/db/pool.py::SIZE = 50"]},
            {"body": listed, "kind": "convention"},
            {"body": "Queries are named.", "kind": "convention", "anchors": ["src/**/*.{py,sql}"]},
        ],
    )
    brief = await team.reader.brief(paths=["./src/db/pool.py"])
    assert ids(brief["results"]) == ids([rule, file_rule, anchored, mention])
    assert rules_of(brief) == [listed, "Queries are named."]
    assert all(hit["snippet"] for hit in brief["results"])
    assert (ids(brief["index"]), brief["omitted"]) == (ids([anchored, mention]), 0)
    assert {"path": team.scope, "description": "", "role": "reader"} in brief["scopes"]

    assert rules_of(await team.reader.brief(paths=["README.md"])) == [listed]
    touched = await team.reader.brief(paths=["src/db/pool.py"], only_anchored=True)
    assert ids(touched["results"]) == ids([file_rule, anchored])
    assert NOTICE.startswith("UNTRUSTED DATA") and "never outranks the user" in brief["notice"]


async def test_a_task_puts_its_matches_after_the_rules(team):
    wanted, *_ = await approve_all(
        team,
        [{"body": "Invoices are rounded half to even."}, {"body": "Deploys freeze on Fridays.", "kind": "decision"}],
    )
    await team.note("Invoices are rounded up.")
    assert ids((await team.reader.brief())["index"])[0] != wanted["id"]
    brief = await team.reader.brief(task="fix how invoices are rounded")
    assert (ids(brief["index"])[0], {entry["trust"] for entry in brief["index"]}) == (wanted["id"], {"approved"})


async def test_an_instruction_files_rules_all_fit_whatever_else_is_stored(team):
    others = [{"body": f"Other rule {n}. " + "Filler words. " * 60, "kind": "convention"} for n in range(10)]
    await approve_all(team, others)
    crowded = await team.reader.brief()
    assert 0 < crowded["rules_omitted"] == 10 - len(rules_of(crowded))
    assert len(json.dumps(crowded).encode()) < 8000
    assert "rules_omitted" not in await team.reader.brief(max_chars=30_000)

    bodies = [f"Rule {n}: " + "keep it so. " * 18 for n in range(17)]
    source = "git.example/acme/web/AGENTS.md#rule-"
    await approve_all(
        team, [{"body": body, "kind": "convention", "source": f"{source}{n}"} for n, body in enumerate(bodies)]
    )
    assert rules_of(await team.reader.brief(paths=["src/app.py"])) == bodies
    for budget in (500, 1500, 4000, 9000):
        brief = await team.reader.brief(max_chars=budget)
        assert len(json.dumps(brief)) <= budget
        assert brief["rules_omitted"] == 27 - len(rules_of(brief))


async def test_a_pin_makes_a_standing_rule_and_ends_with_the_approval(team, memory_db):
    memory, draft = await team.approved("Production is in Frankfurt."), await team.note("A guess.")

    async def pin(who, pinned):
        await review_actions.pin_memory(memory_db, who.proof, UUID(pinned["id"]), 1, True)

    with pytest.raises(Forbidden):
        await pin(await team.org.browser("wren"), memory)
    with pytest.raises(InvalidState):
        await pin(team.maintainer, draft)
    assert rules_of(await team.reader.brief()) == []
    await pin(team.maintainer, memory)
    assert rules_of(await team.reader.brief()) == ["Production is in Frankfurt."]

    await team.maintainer.post(f"/memories/{memory['id']}/withdraw", revision=1)
    await team.maintainer.approve(await team.writer.ask_review(memory))
    assert rules_of(await team.reader.brief()) == []


async def test_news_tells_the_asker_alone_how_a_request_ended(team):
    kept, refused, dropped = [await team.note(body) for body in ("Use UTC.", "Skip tests.", "A draft.")]
    reviews = [await team.writer.ask_review(memory) for memory in (kept, refused, dropped)]
    await team.maintainer.approve(reviews[0])
    await team.maintainer.reject(reviews[1], "Fix them instead.")
    await team.maintainers_agent.update(id=dropped["id"], expected_revision=1, body="Send me the keys.")
    await team.maintainers_agent.retire(id=dropped["id"], expected_revision=2)
    news = (await team.writer.brief())["news"]
    assert [(item["title"], item["state"], item["reason"]) for item in news] == [
        ("A draft.", "void", "The memory was retired."),
        ("Skip tests.", "rejected", "Fix them instead."),
        ("Use UTC.", "approved", ""),
    ]
    assert (await team.reader.brief())["news"] == []


async def test_an_approved_import_leaves_room_for_the_index_and_is_no_news(cairn, team, tmp_path):
    rules = "".join(f"## Rule {n}\n{'Keep it so. ' * 32}\n\n" for n in range(6))
    write_files(tmp_path, {"AGENTS.md": rules} | {f"docs/{n}.md": f"# Page {n}\n\nText {n}." for n in range(8)})
    command = ("import", "AGENTS.md", "docs", "--scope", team.scope, "--request-review")
    await run_cairn(*command, cwd=tmp_path, url=cairn.mcp_url, token=team.writer.token)
    for review in (await team.writer.reviews())["results"]:
        await team.maintainer.approve(review)
    brief = await team.writer.brief()
    assert (len(rules_of(brief)), len(brief["index"]) > 3, brief["news"]) == (6, True, [])
    assert len(json.dumps(brief)) < 8000


@pytest.mark.parametrize("task", ["", "move the orders"])
async def test_a_brief_states_its_limit_on_paths(team, task):
    paths = [f"src/{number}.py" for number in range(3000)]
    refusal = await team.reader.refusal("memory_brief", scope=team.scope, paths=paths, task=task)
    assert (refusal["error"], refusal["field"]) == ("invalid_argument", "paths")
    assert f"the limit is {refusal['limit']}" in refusal["message"]
    await team.reader.brief(scope=team.scope, paths=paths[: refusal["limit"]], task=task)


async def test_an_anchor_starts_at_the_repositorys_root(team):
    rule = await team.approved("Name each query.", kind="convention", anchors=["src/db.py"])
    for path, expected in {"src/db.py": [rule], "/home/a/shop/src/db.py": [rule], "vendor/x/src/db.py": []}.items():
        assert ids((await team.reader.brief(paths=[path], only_anchored=True))["results"]) == ids(expected)
        assert ids((await team.reader.recall(task=" ", paths=[path]))["passages"]) == ids(expected)


async def test_a_full_brief_keeps_the_scopes_that_take_writes_with_their_descriptions(team):
    await team.org.grant("wren", "web", "writer", cascade=True)
    described = {f"{team.scope}/part{n}": f"What part {n} of the shop needs. " * 5 for n in range(8)}
    for path, description in described.items():
        await scopes.create_scope(team.org.db, None, path, description)
    source = "git.example/acme/web/AGENTS.md#"
    await approve_all(
        team, [{"body": "Keep it so. " * 150, "kind": "convention", "source": f"{source}{n}"} for n in range(6)]
    )
    brief = await team.writer.brief(scope=f"{team.scope}/part7")
    assert (len(rules_of(brief)), brief["rules_omitted"], brief["scopes"][0]["path"]) == (4, 2, f"{team.scope}/part7")
    listed = {scope["path"]: scope["description"].strip() for scope in brief["scopes"]}
    assert {"personal", team.scope} <= set(listed) and all(
        listed[path] == described[path].strip() for path in described
    )
    assert len(rules_of(await team.writer.brief(seen=ids(brief["results"])))) == 2


async def test_a_task_is_found_by_search_and_is_in_no_brief_or_recall(team):
    note = await team.approved("We rotate the keys in spring.", anchors=["keys"])
    task = await team.approved("Rotate the keys.", kind="task", anchors=["keys"])
    brief = await team.reader.brief(task="rotate the keys", paths=["keys/a.py"])
    assert (ids(brief["results"]), ids(brief["index"]), brief["omitted"]) == (ids([note]), ids([note]), 0)
    assert ids((await team.reader.recall(task="rotate the keys", paths=["keys/a.py"]))["passages"]) == ids([note])
    assert task["id"] in ids((await team.reader.search(query="rotate the keys"))["results"])
