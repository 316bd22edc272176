"""Triggers as part of a revision, the rules that hooks are given, and their counts."""

import json
import uuid

import pytest

from cairn_core.content import Content
from cairn_core.proofs import token_proof
from cairn_memory.rules import store

FORCE = {
    "on": "command",
    "pattern": "^git push .*--force( |$)",
    "action": "stop",
    "examples": ["git push origin main --force"],
    "counterexamples": ["git push --force-with-lease"],
}
TABS = {"on": "edit", "pattern": "^\t", "action": "block", "paths": ["*.{py,pyi}"], "examples": ["\tpass, "]}


async def approved(team, body, kind="convention", **fields):
    memory = await team.writer.write(body, team.scope, kind=kind, **fields)
    await team.maintainer.approve(await team.writer.ask_review(memory))
    return memory


async def in_force(agent, **arguments):
    return {rule["id"]: rule.get("triggers") for rule in (await agent.rules(**arguments))["results"]}


def test_the_fingerprint_covers_triggers_in_any_order_and_never_changes():
    plain, both = Content(body="x"), Content(body="x", triggers=[FORCE, TABS])
    others = [Content(body="x", triggers=[FORCE | change]) for change in ({}, {"action": "tell"}, {"examples": ["a"]})]
    assert len({content.fingerprint for content in (plain, both, *others)}) == 5
    assert Content(body="x", triggers=[dict(reversed(TABS.items())), FORCE]).fingerprint == both.fingerprint
    assert both.fingerprint.hex() == "b4231de75e1d84c6bebf9f8163a98953dffe61313f3ee09a02c5ded6bec57628"


async def test_triggers_are_kept_replaced_and_cleared_like_any_field(team):
    memory = await team.writer.write("Never force a push.", kind="lesson", triggers=[FORCE, TABS])
    assert memory["triggers"] == [FORCE, TABS]
    again = await team.writer.create(body=memory["body"], kind="lesson", triggers=json.dumps([TABS, FORCE]))
    assert (again["created"], again["memory"]["id"]) == (False, memory["id"])

    async def edited(revision, **change):
        return (await team.writer.update(id=memory["id"], expected_revision=revision, **change))["memory"]

    assert (await edited(1, body="Never force."))["triggers"] == [FORCE, TABS]
    told = {"on": "error", "pattern": "non-fast-forward"}
    assert (await edited(2, triggers=told))["triggers"] == [told | {"action": "tell"}]
    refusal = await team.writer.refusal("memory_update", id=memory["id"], expected_revision=3, kind="fact")
    assert "Only a convention, a decision or a lesson" in refusal["message"]
    assert "triggers" not in await edited(3, clear=["triggers"], kind="fact")
    assert (await team.writer.rest("GET", f"/memories/{memory['id']}?revision=1")).json()["memory"]["triggers"] == [
        FORCE,
        TABS,
    ]


async def test_a_bad_trigger_is_refused_with_the_reason_and_the_largest_comes_back_whole(team):
    key = "ghp_" + "Zk3vQ9mXw2Lr7TbN5cYd8HsA1fGj4PuE6oRi"
    for triggers, kind, reason in (
        ([FORCE], "", "Only a convention"),
        ([FORCE | {"pattern": "("}], "lesson", "does not compile"),
        ([{"on": "command", "pattern": ".*"}], "lesson", "matches everything"),
        ([TABS, FORCE | {"examples": ["git pull"]}], "lesson", "Trigger 2: `pattern` does not match example 1"),
        ([FORCE | {"examples": [7]}], "lesson", "must be a string"),
        ([FORCE | {"when": "now"}], "lesson", "There is no argument `triggers[0].when`"),
        ([{"on": "edit", "pattern": f"p{n}"} for n in range(21)], "lesson", "20"),
        ([FORCE | {"counterexamples": [f"{n}" * 200] * 20} for n in range(9)], "lesson", "in all"),
        ([FORCE | {"counterexamples": [f"export GITHUB_TOKEN={key}"]}], "lesson", "credential"),
    ):
        refusal = await team.writer.refusal("memory_create", body="A rule.", kind=kind, triggers=triggers)
        assert reason in refusal["message"] and key not in json.dumps(refusal)
    assert (await team.writer.list())["total"] == 0
    texts = [letter * 500 for letter in "abcdefghijklmnopqrst"]
    largest = [{"on": "edit", "pattern": text, "action": "stop", "examples": [text]} for text in texts]
    memory = await team.writer.write("A rule. " * 5000, kind="lesson", triggers=largest)
    assert (await team.writer.read(memory))["triggers"] == largest
    assert "triggers" not in (await team.writer.list())["results"][0]


async def test_only_the_approved_revision_in_force_acts_and_no_token_weakens_it(team):
    rule = await team.writer.write("Never force a push.", team.scope, kind="decision", triggers=[FORCE])
    own = await team.reader.write("No tabs.", kind="decision", triggers=[TABS])
    assert (await in_force(team.writer), await in_force(team.reader)) == ({}, {own["id"]: [TABS]})
    await team.maintainer.approve(await team.writer.ask_review(rule))
    before = await team.writer.rules(scope=team.scope)
    assert [(hit["id"], hit["body"], hit["triggers"]) for hit in before["results"]] == [
        (rule["id"], rule["body"], [FORCE])
    ]

    agent = team.maintainers_agent
    retiring = await agent.retire(id=rule["id"], expected_revision=1)
    assert await in_force(team.writer) == {rule["id"]: [FORCE]}
    await team.maintainer.reject(retiring["review"])
    await agent.create(body="Force away.", kind="convention", supersedes=rule["id"], supersedes_revision=1)
    edit = await agent.update(id=rule["id"], expected_revision=1, clear=["triggers"], body="Push gently.")
    same = await team.writer.rules(scope=team.scope, known=before["version"])
    assert (same["unchanged"], "results" in same, same["scopes"]) == (True, False, before["scopes"])
    assert await in_force(team.writer) == {rule["id"]: [FORCE]}

    await team.maintainer.approve(edit["review"])
    assert (await team.writer.rules(scope=team.scope, known=before["version"]))["results"] == []


async def test_sharing_and_promotion_carry_the_triggers(team):
    own = await team.writer.write("Never force a push.", kind="lesson", triggers=[FORCE])
    shared = (await team.writer.promote(id=own["id"], revision=1, scope=team.scope))["memory"]
    assert (shared["triggers"], await in_force(team.writer)) == ([FORCE], {})
    await team.maintainer.approve(await team.writer.ask_review(shared))
    review = (await team.writer.promote(id=shared["id"], revision=1))["review"]
    await team.org.user("ada", "", "maintainer")
    admin = await team.org.browser("ada")
    assert FORCE["counterexamples"][0] in (await admin.get(review["url"])).text
    await admin.approve(review)
    assert list((await in_force(await team.org.user("other", "data"))).values()) == [[FORCE]]


async def test_rules_come_in_pages_and_a_change_meanwhile_shows_next_time(team):
    bodies = [f"Rule {number}. " + "Keep it short. " * 17_000 for number in range(6)]
    written = [await team.writer.write(body, kind="convention") for body in bodies]
    await team.writer.write("Background.")
    anchored = await team.writer.write("About the pool.", anchors=["src/db.py"])
    first = await team.writer.rules()
    await team.writer.update(id=written[0]["id"], expected_revision=1, body="Rule 0.")
    second = await team.writer.rules(cursor=first["next_cursor"])
    assert [rule["body"] for rule in first["results"] + second["results"]] == [*bodies, anchored["body"]]
    assert (second["version"], "next_cursor" in second) == (first["version"], False)
    assert (await team.writer.rules(known=second["version"]))["results"][0]["body"] == "Rule 0."
    assert (await team.writer.refusal("memory_rules", cursor="x"))["field"] == "cursor"


async def test_counts_add_up_once_by_rule_and_name_nobody(cairn, team, memory_db):
    rule, quiet = await approved(team, "Never force a push.", triggers=[FORCE]), await approved(team, "Be brief.")
    hidden = await team.writer.write("Mine.", kind="convention")
    reader = await team.org.token("rui", read_only=True)
    events = await cairn.sql("SELECT FROM events WHERE memory_id = %(id)s", id=rule["id"])
    counts = [{"id": key, "sent": 2, "fired": 3, "heeded": 3} for key in (rule["id"], hidden["id"], str(uuid.uuid4()))]
    for agent in (reader, reader, team.writer):
        await agent.rule_counts(counts=counts, request_id="one")
    await reader.rule_counts(counts=[{"id": rule["id"], "heeded": -1, "overridden": 1}] * 2)
    for wrong in ({"sent": -1}, {"heeded": -1}, {"fired": 100_001}):
        refusal = await reader.refusal("memory_rule_counts", counts=[{"id": rule["id"], **wrong}])
        assert (refusal["error"], refusal["field"]) == ("invalid_argument", "counts")

    async def totals(agent):
        results = (await agent.rule_usage(scope=team.scope))["results"]
        return {row["id"]: [row[name] for name in ("sent", "fired", "heeded", "overridden")] for row in results}

    assert await totals(reader) == {rule["id"]: [4, 6, 4, 2], quiet["id"]: [0, 0, 0, 0]}
    assert (await totals(team.writer))[hidden["id"]] == [2, 3, 3, 0]
    assert await cairn.sql("SELECT FROM events WHERE memory_id = %(id)s", id=rule["id"]) == events
    assert await cairn.sql("SELECT FROM uses WHERE memory_id = %(id)s", id=rule["id"])
    session = memory_db.session(token_proof(team.writer.token))
    for statement in ("UPDATE rule_counts SET sent = 0", "SELECT * FROM rule_count_requests"):
        with pytest.raises(Exception, match=r"(?i)permission|not allow"):
            await session.rows(statement)

    await cairn.sql("UPDATE rule_counts SET week = week - 53 * 7 WHERE memory_id = %(id)s", id=hidden["id"])
    await store.expire_rule_counts(memory_db.session(None))
    assert list((await totals(team.writer)).values()) == [[4, 6, 4, 2], [0, 0, 0, 0], [0, 0, 0, 0]]
    await cairn.sql("SELECT purge_memory(%(id)s)", id=rule["id"])
    assert await cairn.sql("SELECT FROM rule_counts WHERE memory_id = %(id)s", id=rule["id"]) == []


async def test_counting_does_not_wait_for_a_scopes_lock(team, memory_db):
    rule = await approved(team, "Never force a push.", triggers=[FORCE])
    async with memory_db.transaction(token_proof(team.writer.token)) as tx:
        await tx.rows("SELECT FROM lock_scopes(%(id)s)", id=rule["id"])
        await team.reader.rule_counts(counts=[{"id": rule["id"], "fired": 1}])
    assert (await team.reader.rule_usage())["results"][0]["fired"] == 1


async def test_repeats_go_a_year_after_their_last_report(cairn, team, memory_db):
    rule = await team.approved("Pin versions.", kind="convention")
    repeats = [{"id": rule["id"], "day": day, "comments": 2} for day in ("2019-01-01", "2019-01-02")]
    await team.writer.call("learn_repeats", repeats=repeats)
    await cairn.sql("UPDATE rule_repeats SET reported_on = reported_on - 400 WHERE memory_id = %(id)s", id=rule["id"])
    await team.writer.call("learn_repeats", repeats=[repeats[1] | {"comments": 1}])
    await store.expire_rule_counts(memory_db.session(None))
    kept = await cairn.sql("SELECT day::text, comments FROM rule_repeats WHERE memory_id = %(id)s", id=rule["id"])
    assert kept == [{"day": "2019-01-02", "comments": 2}]
