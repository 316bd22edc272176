"""What skills, tasks, tables and secrets have in common."""

import uuid

import pytest

from cairn_core.errors import Forbidden
from cairn_core.proofs import token_proof
from cairn_memory.reviews import actions
from tests.support.clients import eventually

OWNERS = {"fields": [{"name": "service", "type": "string"}], "primary_key": ["service"]}
KEY = {"kind": "secret", "title": "STRIPE_KEY", "spec": {"reference": "op://team/stripe/key"}}


async def test_a_spec_is_part_of_the_revision(team):
    task = await team.writer.write("Rotate the keys.", team.scope, kind="task", spec={"priority": 0})
    assert (await team.reader.read(task))["spec"] == {"priority": 0}
    assert (await team.writer.update(id=task["id"], expected_revision=1, tags=["a"]))["memory"]["spec"] == task["spec"]
    assert "spec" not in (await team.writer.update(id=task["id"], expected_revision=2, clear=["spec"]))["memory"]

    wrong = await team.writer.refusal("memory_create", body="Rotate.", spec={"priority": 1})
    assert wrong["message"] == "`spec.priority` is for a task, and this `kind` is fact."
    changed = await team.writer.refusal("memory_update", id=task["id"], expected_revision=3, kind="fact")
    assert "A task cannot become a fact" in changed["message"]


async def test_a_name_is_unique_for_its_kind_and_scope(team):
    table = await team.writer.write("owners", team.scope, kind="table", title="owners", spec=OWNERS)
    twin = {"body": "Another.", "kind": "table", "title": "owners", "spec": OWNERS}
    assert "already has" in (await team.writer.refusal("memory_create", scope=team.scope, **twin))["message"]
    assert (await team.writer.create(**twin))["created"]
    assert "`title`" in (await team.writer.refusal("memory_create", **twin | {"title": ""}))["message"]

    edited = await team.writer.update(id=table["id"], expected_revision=1, body="Who owns what.")
    assert edited["memory"]["title"] == "owners"
    await team.writer.retire(id=table["id"], expected_revision=2, reason="Moved.")
    assert (await team.writer.create(scope=team.scope, **twin))["created"]


async def test_a_personal_revision_acts_once_its_owners_browser_confirms_it(team, memory_db):
    agent, browser = team.maintainers_agent, team.maintainer
    secret, shared = [await agent.write("For test payments.", scope, **KEY) for scope in ("", team.scope)]

    async def acts():
        return (
            await team.org.instance.sql("SELECT FROM memories m WHERE id = %(id)s AND acts(m)", id=secret["id"]) != []
        )

    for proof, memory in ((token_proof(agent.token), secret), (browser.proof, shared)):
        with pytest.raises(Forbidden):
            await actions.enable_memory(memory_db, proof, uuid.UUID(memory["id"]), 1)
    assert not await acts()

    assert "does nothing until you confirm" in (await browser.get(f"/memories/{secret['id']}")).text
    await browser.post(f"/memories/{secret['id']}/enable", revision=1)
    assert await acts()
    await agent.update(id=secret["id"], expected_revision=1, spec={"reference": "op://team/bank/key"})
    assert not await acts()


async def test_a_token_cannot_make_an_ended_personal_memory_act_again(team):
    agent = team.maintainers_agent
    secret = await agent.write("For test payments.", **KEY)
    await team.maintainer.post(f"/memories/{secret['id']}/enable", revision=1)
    await agent.call("secret_resolve", scope="personal", names=["STRIPE_KEY"])
    await agent.retire(id=secret["id"], expected_revision=1)
    await agent.restore(id=secret["id"], expected_revision=1)
    assert (await agent.refusal("secret_resolve", scope="personal", names=["STRIPE_KEY"]))["error"] == "invalid_state"


async def test_an_edit_to_a_taken_name_is_refused_before_its_review(team):
    secret = await team.approved("For test payments.", **KEY)
    await team.note("Another.", **KEY | {"title": "BANK_KEY"})
    refusal = await team.writer.refusal("memory_update", id=secret["id"], expected_revision=1, title="BANK_KEY")
    assert "already has" in refusal["message"]


async def test_no_pending_edit_holds_up_a_withdrawal(team):
    secret = await team.approved("For test payments.", **KEY)
    table = await team.approved("Who owns what.", kind="table", title="owners", spec=OWNERS)
    rekeyed = OWNERS | {"primary_key": []}
    for memory, change in ((secret, {"title": "BANK_KEY"}), (table, {"spec": rekeyed})):
        await team.writer.update(id=memory["id"], expected_revision=1, **change)
    await team.note("Another.", **KEY | {"title": "BANK_KEY"})
    await team.writer.call("table_write", table="owners", scope=team.scope, rows=[{"service": "api"}])

    for memory in (secret, table):
        await team.maintainer.post(f"/memories/{memory['id']}/withdraw", revision=1)
        found = await team.writer.get(id=memory["id"])
        assert (found["memory"]["trust"], found["memory"]["revision"]) == ("unverified", 1)
        assert (found["review"]["state"], "could not take effect" in found["review"]["reason"]) == ("void", True)


async def test_a_taken_name_stops_neither_a_rejection_nor_a_renaming(team):
    first = await team.note("For test payments.", **KEY)
    renamed = KEY | {"title": "BANK_KEY"}
    second = await team.note("For the bank.", **renamed, supersedes=first["id"], supersedes_revision=1)
    await team.note("The name is free again.", **KEY)
    await team.maintainer.reject(await team.writer.ask_review(second))
    assert [(await team.reader.read(each))["status"] for each in (first, second)] == ["superseded", "rejected"]

    await team.note("So is this one.", **renamed)
    fixed = await team.writer.update(id=second["id"], expected_revision=1, title="OTHER_KEY")
    assert fixed["memory"]["status"] == "active"


async def test_similar_offers_only_what_could_take_its_place(team):
    text = "Rotate the signing keys of the payments service before the release"

    async def similar(ending, **fields):
        made = await team.writer.create(body=f"{text} {ending}.", scope=team.scope, **fields)
        return made["memory"]["id"], [hit["id"] for hit in made["similar"]]

    task, _ = await similar("today", kind="task")
    assert (await similar("always", kind="lesson"))[1] == []
    again, found = await similar("again", kind="task")
    assert found == [task]
    claimed = await team.writer.call("task_claim", id=task)
    await team.writer.call("task_report", claim=claimed["claim"]["id"], state="done")
    assert (await similar("tomorrow", kind="task"))[1] == [again]


async def test_a_table_or_a_secret_at_work_is_not_idle(cairn, team):
    read, written = [await team.note("Rows.", kind="table", title=name, spec=OWNERS) for name in ("read", "written")]
    secret = await team.note("For test payments.", **KEY)
    await team.maintainer.approve(await team.writer.ask_review(secret))
    await team.reader.call("table_query", table="read")
    await team.writer.call("table_write", table="written", scope=team.scope, rows=[{"service": "api"}])
    await team.reader.call("secret_resolve", scope=team.scope, names=["STRIPE_KEY"])

    async def are_used():
        ids = [memory["id"] for memory in (read, written, secret)]
        return len(await cairn.sql("SELECT FROM uses WHERE memory_id = ANY (%(ids)s::uuid[])", ids=ids)) == 3

    await eventually(are_used)
