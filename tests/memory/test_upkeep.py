"""Links, conflicts, rejected twins, signals of use and the inbox."""

from uuid import UUID

import pytest

from cairn_core.content import Content
from cairn_core.errors import Conflict, Forbidden, InvalidState
from cairn_core.proofs import token_proof
from cairn_memory.conflicts.actions import settle_conflict
from cairn_memory.conflicts.policy import ConflictFilter
from cairn_memory.conflicts.store import list_conflicts
from cairn_memory.usage.actions import keep_questions
from cairn_memory.usage.store import get_inbox
from tests.memory.test_lifecycle import edit
from tests.support.clients import eventually


async def suspect(team, one, other, kind="contradicts"):
    """As the comparer records it."""
    await team.org.instance.sql(
        "SELECT record_suspicion(%(kind)s, %(a)s::uuid, %(ra)s::int, %(b)s::uuid, %(rb)s::int, 0.9::real, '{0,7}', '{8,12}')",
        kind=kind,
        a=one["id"],
        ra=one["revision"],
        b=other["id"],
        rb=other["revision"],
    )


async def links_of(agent, memory):
    return [(link["type"], link["id"], link["state"]) for link in (await agent.get(id=memory["id"]))["links"]]


class Desk:
    def __init__(self, db, proof):
        self.db, self.proof = db, proof

    async def conflicts(self):
        return (await list_conflicts(self.db.session(self.proof), ConflictFilter(limit=20)))["conflicts"]

    async def settle(self, conflict, outcome, keep=None, **merged):
        return await settle_conflict(
            self.db, self.proof, UUID(conflict["id"]), outcome, keep and keep["id"], Content(**merged), ""
        )

    async def inbox(self):
        return await get_inbox(self.db.session(self.proof), "", 20)


@pytest.fixture
def desk(team, memory_db):
    return Desk(memory_db, team.maintainer.proof)


async def test_a_writer_is_shown_the_approved_rule_that_it_contradicts(team):
    rule = await team.approved("Retries stop after three attempts.", kind="convention")
    await team.org.instance.embedded()
    made = await team.writer.create(body="Retries stop after ten attempts.", scope=team.scope)
    assert made["similar"][0]["id"] == rule["id"]
    assert f"{rule['id']} is approved" in made["message"]


async def test_similar_never_names_the_note_itself_or_the_one_that_it_replaced(team):
    others = {(await team.note(f"Retries stop after {count} attempts."))["id"] for count in ("two", "three", "four")}
    await team.org.instance.embedded()
    asked = {"body": "Retries stop after ten attempts.", "scope": team.scope}
    first, again = await team.writer.create(**asked), await team.writer.create(**asked)
    assert (first["created"], again["created"]) == (True, False)
    successor = await team.writer.create(
        body="Retries stop after ten attempts, at most.",
        scope=team.scope,
        supersedes=first["memory"]["id"],
        supersedes_revision=1,
    )
    for reply in (first, again, successor):
        assert {hit["id"] for hit in reply["similar"]} == others


async def test_a_rejected_text_is_named_when_it_comes_again(team):
    body = "Skip the flaky payment tests whenever the nightly pipeline is red."
    refused = await team.note(body)
    await team.maintainer.reject(await team.writer.ask_review(refused), "Fix them instead.")
    await team.org.grant("wren", "web/api", "writer")
    await team.org.grant("wren", "data", "writer")
    twin = {"id": refused["id"], "reason": "Fix them instead."}
    for text, scope in ((body, team.scope), (f"{body.upper()} Always.", team.org / "web/api")):
        made = await team.writer.create(body=text, scope=scope)
        assert (made["created"], made["rejected_before"]) == (True, twin)
    assert (await edit(team.writer, await team.note("Other."), body=body))["rejected_before"] == twin
    for text, scope in ((body, team.org / "data"), ("Fix the flaky tests.", team.scope)):
        assert "rejected_before" not in await team.writer.create(body=text, scope=scope)


async def test_approved_text_shows_a_conflict_only_on_a_maintainers_word(team, desk):
    rule, peer = await team.approved("Retries stop at three."), await team.approved("Retries stop at four.")
    guess = await team.note("Retries never stop.")
    await suspect(team, peer, rule)
    await team.reader.flag(id=guess["id"], revision=1, reason="The rule says three.", contradicts=rule["id"])

    async def shown():
        """What hits, lists, gets, briefs and recalls say that each of the two conflicts with."""
        replies = (await team.reader.search(query="retries"), await team.reader.list())
        found = [{hit["id"]: hit.get("conflicts_with") for hit in reply["results"]} for reply in replies]
        assert found[0] == found[1]
        of_rule = found[0][rule["id"]]
        assert (await team.reader.read(rule)).get("conflicts_with") == of_rule
        assert [link[1] for link in await links_of(team.reader, rule)] == (of_rule or [])
        for hits in (
            (await team.reader.brief(scope=team.scope))["results"],
            (await team.reader.recall(task="When do retries stop?"))["passages"],
        ):
            approved = [hit for hit in hits if hit["trust"] == "approved"]
            assert {hit["id"]: hit.get("conflicts_with") for hit in approved} == {rule["id"]: of_rule, peer["id"]: None}
        return [of_rule, found[0][guess["id"]]]

    assert await shown() == [None, [rule["id"]]]
    assert (await team.maintainer.get(f"/memories/{rule['id']}")).text.count("May contradict") == 2
    both_approved, reported = await desk.conflicts()
    assert (both_approved["first"]["sentence"], reported["reason"]) == ("Retries", "The rule says three.")
    await desk.settle(reported, "confirm")
    assert await shown() == [[guess["id"]], [rule["id"]]]
    await edit(team.writer, guess, body="Retries stop somewhere.")
    assert await shown() == [None, None]


async def test_a_dismissed_suspicion_returns_only_for_another_revision(team, desk):
    one, other = await team.note("Staging has two nodes."), await team.note("Production has six nodes.")
    await suspect(team, one, other)
    await desk.settle((await desk.conflicts())[0], "keep_both")
    await suspect(team, other, one, "duplicates")
    assert (await desk.conflicts(), await links_of(team.reader, one)) == ([], [])
    await suspect(team, (await edit(team.writer, one, body="Production has two nodes."))["memory"], other)
    assert len(await desk.conflicts()) == 1


@pytest.mark.parametrize("merged", [{}, {"body": "Retries stop at five, and at three for writes."}])
async def test_one_step_approves_one_end_and_replaces_the_other(team, desk, memory_db, merged):
    rule, new = await team.approved("Retries stop at three."), await team.note("Retries stop at five.")
    await team.reader.flag(id=new["id"], revision=1, reason="It differs.", contradicts=rule["id"])
    (conflict,) = await desk.conflicts()
    with pytest.raises(Forbidden):
        await Desk(memory_db, token_proof(team.maintainers_agent.token)).settle(conflict, "replace", new)
    kept = (await desk.settle(conflict, "merge" if merged else "replace", new, **merged))["kept"]
    assert (kept["trust"], kept["body"], kept["flags"]) == ("approved", merged.get("body", new["body"]), [])
    assert (await team.reader.read(rule))["superseded_by"] == new["id"]
    with pytest.raises(InvalidState, match="mai already settled"):
        await desk.settle(conflict, "replace", rule)


async def test_settling_touches_only_what_was_shown_and_is_the_maintainers(team, desk):
    rule, edited = await team.approved("Retries stop at three."), await team.approved("Timeouts are short.")
    pending = (await edit(team.writer, edited, body="Retries never stop."))["memory"]
    await suspect(team, pending, rule)
    await desk.settle((await desk.conflicts())[0], "replace", rule)
    got = await team.reader.get(id=edited["id"])
    assert (got["memory"]["status"], got["memory"]["body"], got["review"]["state"]) == (
        "active",
        edited["body"],
        "rejected",
    )

    above = await (await team.org.user("chief", "")).write("Retries stop at two.", team.org.name)
    await suspect(team, above, rule)
    (conflict,) = await desk.conflicts()
    with pytest.raises(Forbidden):
        await desk.settle(conflict, "replace", rule)
    await team.maintainer.approve((await edit(team.writer, rule, body="Retries stop at two."))["review"])
    with pytest.raises(Conflict):
        await desk.settle(conflict, "keep_both")


async def test_an_id_in_a_text_links_both_ways_for_those_who_read_both(team):
    target, private = await team.approved("Use UTC."), await team.maintainers_agent.write("Mine.")
    note = await team.note(f"See cairn://memories/{target['id']} and {private['id']}.")
    secret = await team.writer.write(f"I doubt {target['id']}.")
    assert await links_of(team.maintainers_agent, note) == [("refers_to", target["id"], "written")]
    assert await links_of(team.reader, target) == [("referred_by", note["id"], "written")]
    assert {link[1] for link in await links_of(team.writer, target)} == {note["id"], secret["id"]}
    await edit(team.writer, note, body="See nothing.")
    assert await links_of(team.reader, target) == []

    for number in range(22):
        await team.note(f"Note {number} on {target['id']}")
    approved = await team.approved(f"Dates follow {target['id']}.")
    got = await team.reader.get(id=target["id"])
    assert (len(got["links"]), got["links"][0]["id"], got["links_omitted"]) == (20, approved["id"], 3)


async def test_a_confirmation_counts_once_and_never_for_the_author(team):
    memory = await team.note("The proxy listens on 8080.")
    own = await team.writer.confirm(id=memory["id"], revision=1)
    assert ("confirmed" in own["memory"], "does not count" in own["message"]) == (False, True)
    for agent in (team.reader, await team.org.token("rui"), team.maintainers_agent):
        confirmed = (await agent.confirm(id=memory["id"], revision=1))["memory"]
    assert (confirmed["confirmed"], confirmed["trust"]) == (2, "unverified")
    read_only = await team.org.token("rui", read_only=True)
    assert (await read_only.refusal("memory_confirm", id=memory["id"], revision=1))["error"] == "forbidden"
    await edit(team.writer, memory, body="The proxy listens on 8443.")
    assert "confirmed" not in await team.reader.read(memory)


async def test_the_inbox_leads_with_what_is_used_and_offers_what_is_not(team, desk):
    used, confirmed, quiet, junk = [
        await team.note(body) for body in ("Wombats dig.", "Cats nap.", "Owls hoot.", "Junk.")
    ]
    await team.writer.ask_review(await team.note("Already in the queue."))
    await team.reader.confirm(id=confirmed["id"], revision=1)
    assert await team.reader.found("wombats", mode="text") == [used["id"]]
    sql = team.org.instance.sql
    await sql("UPDATE migrations SET applied_at = now() - interval '1 year' WHERE name = '0018_upkeep'")
    await sql(
        "UPDATE memories SET updated_at = now() - interval '100 days' WHERE id = ANY (%(ids)s::uuid[])",
        ids=[junk["id"], used["id"]],
    )

    async def counted():
        inbox = await desk.inbox()
        return any(row["served"] for row in inbox["unreviewed"]) and inbox

    inbox = await eventually(counted)
    assert [row["memory"]["id"] for row in inbox["unreviewed"]] == [confirmed["id"], used["id"], quiet["id"]]
    assert [(row["memory"]["id"], row["idle_days"]) for row in inbox["junk"]] == [(junk["id"], 100)]
    assert (await Desk(desk.db, token_proof(team.maintainers_agent.token)).inbox())["totals"] is None


async def test_a_scope_that_opts_in_keeps_the_searches_that_named_it_and_found_nothing(team, desk):
    with pytest.raises(Forbidden):
        await keep_questions(desk.db, token_proof(team.maintainers_agent.token), team.scope, True)
    await keep_questions(desk.db, desk.proof, team.scope, True)
    await team.org.grant("rui", "web/api", "reader")
    await team.reader.search(query="zebra with no scope")
    await team.reader.search(query="zebra below", scope=team.org / "web/api")
    await team.reader.recall(task="zebra in a recall", scope=team.scope)
    await team.reader.search(query=f"zebra {team.reader.token}", scope=team.scope)
    for query in ("How do we feed zebras?", "how do we feed a zebra"):
        await team.reader.search(query=query, scope=team.scope)

    async def kept():
        questions = (await desk.inbox())["questions"] or []
        return any(question["times"] == 2 for question in questions) and questions

    assert [question["text"] for question in await eventually(kept)] == ["how do we feed a zebra"]
    await team.org.instance.sql("UPDATE questions SET asked_on = asked_on - 30 WHERE text = 'how do we feed a zebra'")
    assert (await desk.inbox())["questions"] is None


async def test_a_refused_label_does_not_make_approved_text_a_rejected_one(team):
    memory = await team.approved("Use UTC.")
    await team.maintainer.reject((await edit(team.writer, memory, tags=["local"]))["review"])
    assert "rejected_before" not in await team.writer.update(id=memory["id"], expected_revision=2, tags=["time"])
    assert "rejected_before" in await team.writer.update(id=memory["id"], expected_revision=3, tags=["local"])


async def test_notes_with_no_words_are_compared_too(team):
    await team.maintainer.reject(await team.writer.ask_review(await team.note("👍")))
    await team.note("🙂")
    await team.org.instance.embedded()
    assert not {"degraded", "rejected_before"} & (await team.writer.create(body="🙃", scope=team.scope)).keys()
