"""What skills, tasks, tables and secrets have in common."""

import uuid

import pytest

from cairn_core.errors import Forbidden
from cairn_core.proofs import token_proof
from cairn_memory.reviews import actions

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
