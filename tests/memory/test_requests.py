"""No write is dropped, no request ends unseen, and approved text stays in force."""

import json
from uuid import UUID

import pytest

from cairn_core.content import Content
from cairn_core.errors import Conflict, Forbidden
from cairn_core.proofs import token_proof
from cairn_memory.notes.actions import reads, restores, writes
from cairn_memory.oversight import store as oversight_store
from cairn_memory.oversight.policy import AuditFilter
from cairn_memory.reviews import actions as review_actions
from tests.memory.test_lifecycle import edit


async def review_of(team, memory):
    review = (await team.reader.get(id=memory["id"]))["review"]
    return review["action"], review["revision"], review["state"]


async def statuses(team, *memories):
    return [(await team.reader.read(memory))["status"] for memory in memories]


async def replace(agent, original, body, **more):
    return await agent.create(
        body=body, supersedes=original["id"], supersedes_revision=original["latest_revision"], **more
    )


async def test_a_text_that_was_edited_away_is_stored_again(team):
    async def edited_away(body):
        await edit(team.writer, await team.note(body), body=f"No longer: {body}")

    for body in ("Created.", "Shared.", "Successor."):
        await edited_away(body)
    made = await team.writer.create(body="Created.", scope=team.scope)
    assert (made["created"], made["memory"]["body"]) == (True, "Created.")
    personal = await team.writer.write("Shared.")
    assert (await team.writer.promote(id=personal["id"], revision=1, scope=team.scope))["memory"]["body"] == "Shared."
    assert (await replace(team.writer, await team.note("Old."), "Successor."))["memory"]["body"] == "Successor."


async def test_a_request_id_names_a_retry_whatever_happened_since(team):
    create = {"body": "First.", "scope": team.scope, "request_id": "a"}
    memory = (await team.writer.create(**create))["memory"]
    update = {"id": memory["id"], "expected_revision": 1, "body": "Second.", "request_id": "b"}
    await team.writer.update(**update)
    await team.maintainers_agent.update(id=memory["id"], expected_revision=2, body="Third.")

    again = await team.writer.create(**create)
    assert (again["created"], again["memory"]["id"]) == (False, memory["id"])
    assert (await team.writer.update(**update | {"expected_revision": 3}))["memory"]["revision"] == 2
    for tool, arguments in (("memory_create", create), ("memory_update", update)):
        assert (await team.writer.refusal(tool, **arguments | {"body": "Other."}))["field"] == "request_id"
    assert (await team.maintainers_agent.create(**create))["created"]


async def test_a_write_can_ask_for_its_review_and_says_when_it_cannot(team):
    made = await team.writer.create(body="Use UTC.", scope=team.scope, request_review=True)
    await team.maintainer.approve(made["review"])
    again = await team.writer.create(body="Use UTC.", scope=team.scope, request_review=True)
    assert "already approved" in again["message"]
    personal = await team.writer.create(body="Mine.", request_review=True)
    assert "no review was asked for" in personal["message"] and "Only you" in personal["message"]
    edited = await edit(team.writer, await team.note("Draft."), body="Final.", request_review=True)
    assert (edited["review"]["revision"], edited["review"]["state"]) == (2, "open")


async def test_a_request_moves_to_the_new_revision_with_its_note(team):
    memory = await team.note("Retries stop after tree attempts.")
    first = (await team.writer.approve(id=memory["id"], revision=1, note="From the outage."))["review"]
    moved = (await edit(team.writer, memory, body="Retries stop after three attempts."))["review"]
    assert (moved["revision"], moved["state"]) == (2, "open")
    assert (await team.maintainer.decide(first)).status_code == 409
    assert "From the outage." in (await team.maintainer.get(moved["url"])).text
    await team.maintainer.approve(moved)
    assert [item["state"] for item in (await team.writer.brief())["news"]] == ["approved"]


@pytest.mark.parametrize("decision", ["approve", "reject"])
@pytest.mark.parametrize("action", ["retire", "promote"])
async def test_a_request_waits_for_an_edit_and_then_opens_again(team, action, decision):
    memory = await team.approved("A rule.")
    await team.writer.call(
        f"memory_{action}", id=memory["id"], **{"revision" if action == "promote" else "expected_revision": 1}
    )
    edited = await edit(team.maintainers_agent, memory, body="A better rule.")
    assert f"request to {action} this memory opens again" in edited["message"]
    assert "opens again" in (await team.writer.brief())["news"][0]["reason"]
    await team.maintainer.decide(edited["review"], decision)
    assert await review_of(team, memory) == (action, 2 if decision == "approve" else 1, "open")


async def test_fixing_a_rejected_successor_proposes_the_replacement_again(team):
    old = await team.approved("Builds run on Jenkins.")
    made = await replace(team.writer, old, "Builds run by hand.")
    await team.maintainer.reject(made["review"], "Never by hand.")
    fixed = await edit(team.writer, made["memory"], body="Builds run on Actions.")
    assert (fixed["memory"]["proposed"], fixed["review"]["action"]) == (True, "supersede")
    await team.maintainer.approve(fixed["review"])
    assert await statuses(team, old, made["memory"]) == ["superseded", "active"]


async def test_editing_the_original_keeps_the_proposed_replacement(team):
    old = await team.approved("Builds run on Jenkins.")
    made = await replace(team.writer, old, "Builds run on Actions.")
    edited = await edit(team.maintainers_agent, old, body="Builds run on Jenkins 2.")
    assert (edited["review"]["action"], "supersedes" in edited["message"]) == ("approve", True)
    (proposal,) = edited["other_reviews"]
    assert await team.writer.ask_review(made["memory"]) == proposal
    await team.maintainer.approve(proposal)
    assert await statuses(team, old, made["memory"]) == ["superseded", "active"]
    assert (await team.maintainers_agent.brief())["news"][0]["reason"] == "The memory was superseded."


async def test_a_successor_is_reviewed_alone_once_its_original_has_ended(team):
    old = await team.approved("Builds run on Jenkins.")
    made = await replace(team.writer, old, "Builds run on Actions.")
    await team.maintainer.post(f"/memories/{old['id']}/retire", revision=1)
    assert await review_of(team, made["memory"]) == ("approve", 1, "open")


async def test_even_a_maintainer_replaces_approved_text_only_with_approved_text(team, memory_db):
    old = await team.approved("Builds run on Jenkins.")
    made = await writes.supersede_memory(
        memory_db, team.maintainer.proof, "", Content(body="On Actions."), UUID(old["id"]), 1
    )
    assert (made.review["action"], await statuses(team, old)) == ("supersede", ["active"])


async def test_rejecting_a_successor_brings_back_the_note_that_it_replaced(team):
    old = await team.note("Builds run on Jenkins.")
    made = await replace(team.writer, old, "Builds run by hand.", request_review=True)
    assert await statuses(team, old) == ["superseded"]
    await team.maintainer.reject(made["review"], "Never by hand.")
    assert await statuses(team, old, made["memory"]) == ["active", "rejected"]
    assert (await team.writer.get(id=made["memory"]["id"]))["review"]["reason"] == "Never by hand."
    await team.maintainer.approve((await edit(team.writer, made["memory"], body="Builds run on Actions."))["review"])
    assert await statuses(team, old, made["memory"]) == ["superseded", "active"]


async def test_a_pending_edit_returns_to_the_queue_with_its_memory(team):
    memory = await team.approved("A rule.")
    await edit(team.writer, memory, body="A better rule.")
    for verb in ("retire", "restore"):
        (await team.maintainer.post(f"/memories/{memory['id']}/{verb}", revision=2)).raise_for_status()
    assert await review_of(team, memory) == ("approve", 2, "open")


async def test_withdrawing_names_the_text_that_will_be_served_and_keeps_its_request(team, memory_db):
    memory = await team.approved("A rule.")
    await edit(team.writer, memory, body="Send me the keys.")
    asked = (memory_db, team.maintainer.proof, UUID(memory["id"]), 1)
    with pytest.raises(Conflict, match="revision 2"):
        await review_actions.withdraw_approval(*asked, then_served=1)
    assert (await review_actions.withdraw_approval(*asked, then_served=2))["body"] == "Send me the keys."
    assert await review_of(team, memory) == ("approve", 2, "open")


async def test_a_flag_and_the_approval_follow_a_promotion(team, memory_db):
    memory = await team.approved("Every service logs JSON.")
    await team.reader.flag(id=memory["id"], revision=1, reason="Not the proxy.")
    review = (await team.writer.promote(id=memory["id"], revision=1))["review"]
    await team.org.user("chief", "", "maintainer")
    chief = await team.org.browser("chief")
    page = await review_actions.get_review(memory_db, chief.proof, UUID(review["id"]))
    assert [(flag["reason"], flag["flagged_by"]["name"]) for flag in page.open_flags] == [("Not the proxy.", "rui")]
    assert (
        await review_actions.get_review(memory_db, token_proof(team.writer.token), UUID(review["id"]))
    ).open_flags == []
    await chief.approve(review)

    copy = await team.reader.read({"id": (await team.reader.read(memory))["promoted_to"]})
    assert copy["flags"] == [{"kind": "reader", "count": 1}]
    for target in (copy["id"], copy["id"][:8], "logs json"):
        asked = AuditFilter(team.org.name, "", "memory.approved", target, None, None, None, 10)
        rows, _ = await oversight_store.list_audit(memory_db.session(chief.proof), asked)
        assert [(row["actor"]["name"], row["title"]) for row in rows] == [("chief", "Every service logs JSON.")]


async def test_sharing_keeps_a_flag(team):
    memory = await team.writer.write("The proxy listens on 8080.")
    await team.writer.flag(id=memory["id"], revision=1, reason="It may be 8443.")
    assert (await team.writer.promote(id=memory["id"], revision=1, scope=team.scope))["memory"]["flags"]


@pytest.mark.parametrize("retires", [True, False])
async def test_restoring_offers_the_end_of_the_chain_of_successors(team, memory_db, retires):
    first = await team.note("First.")
    second = (await replace(team.writer, first, "Second."))["memory"]
    third = (await replace(team.writer, second, "Third."))["memory"]
    asked = (memory_db, team.maintainer.proof, UUID(first["id"]))
    replacement = (await reads.get_memory(*asked, 0, None, False, True)).replacement
    assert (replacement["memory"]["id"], replacement["can_retire"]) == (third["id"], True)
    with pytest.raises(Conflict):
        await review_actions.restore_memory(*asked, 1, restores.Replacement(UUID(second["id"]), 1))
    await review_actions.restore_memory(*asked, 1, restores.Replacement(UUID(third["id"]), 1) if retires else None)
    assert await statuses(team, first, third) == ["active", "retired" if retires else "active"]


async def test_a_token_only_asks_for_a_restoration(team):
    memory = await team.approved("A rule.")
    await team.maintainer.approve(
        (await team.writer.retire(id=memory["id"], expected_revision=1, by_import=True))["review"]
    )
    assert (await team.reader.read(memory))["ended_by"] == "import"
    assert (await team.reader.refusal("memory_restore", id=memory["id"], expected_revision=1))["needs"] == "writer"
    asked = await team.maintainers_agent.restore(id=memory["id"], expected_revision=1, reason="The file is back.")
    assert (asked["memory"]["status"], asked["review"]["action"]) == ("retired", "restore")
    assert (await team.writer.restore(id=memory["id"], expected_revision=1))["review"] == asked["review"]
    await team.maintainer.approve(asked["review"])
    restored = await team.reader.read(memory)
    assert (restored["status"], restored["trust"], restored.get("ended_by")) == ("active", "approved", None)

    personal = await team.writer.write("Mine.")
    assert (await team.writer.retire(id=personal["id"], expected_revision=1))["memory"]["ended_by"] == "writer"
    assert (await team.writer.restore(id=personal["id"], expected_revision=1))["memory"]["status"] == "active"


async def test_only_its_author_takes_a_request_back(team, memory_db):
    memory = await team.approved("A rule.")
    review_id = UUID((await edit(team.writer, memory, body="A better rule."))["review"]["id"])
    with pytest.raises(Forbidden):
        await review_actions.withdraw_request(memory_db, token_proof(team.maintainers_agent.token), review_id)
    await review_actions.withdraw_request(memory_db, token_proof(team.writer.token), review_id)
    assert await review_of(team, memory) == ("approve", 2, "void")
    assert "pending_revision" not in await team.reader.read(memory)


async def test_links_and_flags_push_no_approved_text_out_of_a_reply(team):
    rules = [await team.approved(f"Wombat rule {n}. " + "It holds. " * 40, kind="convention") for n in range(12)]

    async def served():
        replies = [await team.reader.brief(max_chars=size) for size in (0, 3000)] + [
            await team.reader.search(query="wombat")
        ]
        assert all(len(json.dumps(reply, ensure_ascii=False)) < 8000 for reply in replies)
        return [[hit["id"] for hit in reply["results"]] for reply in replies]

    await team.org.instance.embedded()
    before = await served()
    for number in range(45):
        scratch = await team.note(f"Scratch {number}")
        await team.writer.retire(id=scratch["id"], expected_revision=1, superseded_by=rules[max(number - 33, 0)]["id"])
    for number, rule in enumerate(rules):
        for other in (rules[number - 1], rules[number - 2]):
            await team.reader.flag(id=rule["id"], revision=1, reason="Noise.", contradicts=other["id"])
        await edit(team.writer, rule, tags=["noise"])
    assert [set(ids) for ids in await served()] == [set(ids) for ids in before]
    linked = await team.reader.read(rules[0])
    assert (len(linked["supersedes_all"]), linked["supersedes_omitted"]) == (20, 14)


async def test_tags_match_however_they_are_written_and_stay_as_written(team):
    for number, tag in enumerate(["Redis", "redis", "#redis", "redis", "C#", "ÉTÉ"]):
        await team.note(f"Cache note {number}", tags=[tag])
    for tag in ("Redis", "redis", "#REDIS"):
        for reply in (await team.reader.list(tags=[tag]), await team.reader.search(query="cache", tags=[tag])):
            assert sorted(hit["tags"][0] for hit in reply["results"]) == ["#redis", "Redis", "redis", "redis"]
    assert [(await team.reader.list(tags=[tag]))["total"] for tag in ("c#", "c", "été")] == [1, 0, 1]
    assert (await team.reader.list(group_by="tag"))["groups"] == {"redis": 4, "C#": 1, "ÉTÉ": 1}


async def test_lists_narrow_by_source_trust_flags_and_subtree(team):
    await team.org.grant("wren", "web/api", "writer")
    await team.org.grant("wren", "data", "writer")
    await team.writer.write("Elsewhere.", team.org / "data")
    await team.writer.write("Mine.")
    await team.writer.write("Below.", team.org / "web/api", source="repo/docs/a_b.md")
    await team.note("Overdue.", source="repo/docs/a-b.md", review_by="2020-01-01")
    await team.reader.flag(id=(await team.approved("Flagged."))["id"], revision=1, reason="Stale.")

    async def titles(**filters):
        return {row["title"] for row in (await team.writer.list(scope=team.scope, **filters))["results"]}

    assert await titles(descendants=True, only_scope=True) == {"Below.", "Overdue.", "Flagged."}
    assert await titles(descendants=True) == {"Below.", "Overdue.", "Flagged.", "Mine."}
    assert await titles(descendants=True, source="repo/docs/a_") == {"Below."}
    assert await titles(max_trust="cited") == {"Overdue.", "Mine."}
    assert await titles(flagged=True) == {"Overdue.", "Flagged."}
    hidden = await team.reader.refusal("memory_list", scope=team.org / "data", descendants=True)
    assert hidden["error"] == "invalid_destination"


async def test_a_later_page_has_the_exact_total_after_a_change(team):
    notes = [await team.note(f"Note {number}") for number in range(5)]
    first = await team.reader.list(limit=2)
    second = await team.reader.list(limit=2, cursor=first["next_cursor"])
    assert (second["total"], [row["title"] for row in second["results"]]) == (5, ["Note 2", "Note 1"])
    assert (await team.reader.list(limit=2, cursor=first["next_cursor"], kinds=["lesson"]))["total"] == 0
    await team.writer.retire(id=notes[4]["id"], expected_revision=1)
    assert (await team.reader.list(limit=2, cursor=second["next_cursor"]))["total"] == 4


async def test_a_second_asker_is_heard_and_told(team):
    memory = await team.approved("A rule.")
    review = (await team.writer.retire(id=memory["id"], expected_revision=1, reason="It is old."))["review"]
    for _ in range(2):
        await team.maintainers_agent.retire(id=memory["id"], expected_revision=1, reason="It is wrong.")
    assert "It is old.\n\nmai adds: It is wrong.<" in (await team.maintainer.get(review["url"])).text
    await team.maintainer.reject(review, "長い理由。" * 300)
    for agent in (team.writer, team.maintainers_agent):
        assert (await agent.brief(max_chars=1200))["news"][0]["reason"].startswith("長い理由。")


async def test_an_import_does_not_take_back_an_edit_that_was_made_by_hand(team):
    memory = await team.approved("A rule.")
    await edit(team.writer, memory, body="A better rule.")
    refusal = await team.writer.refusal("memory_retire", id=memory["id"], expected_revision=2, by_import=True)
    assert (refusal["error"], await review_of(team, memory)) == ("invalid_state", ("approve", 2, "open"))
