"""Random histories of tasks, played on the real system and on the reference model. `make soak` plays many more."""

import os
import random

import pytest

from tests.support.clients import Refused
from tests.support.reference_model import ROLES, Expected
from tests.support.task_model import Task, TaskModel
from tests.tasks.helpers import lapse

SOAK = int(os.environ.get("CAIRN_TEST_SOAK", "0"))
PATHS = ["a", "a/x", "b"]
GRANTS = {"ann": ("", "maintainer", True), "bo": ("a", "writer", True), "cy": ("b", "writer", False)}
MOVES = ["add"] * 4 + ["claim"] * 5 + ["report"] * 6 + ["depend"] * 3 + ["lapse", "reopen", "grant", "retire"]


async def both(on_model, on_cairn):
    """Their results, or two Nones for the same refusal."""
    try:
        expected = on_model()
    except Expected as error:
        with pytest.raises(Refused) as refused:
            await on_cairn
        assert refused.value.fields["error"] == error.args[0]
        return None, None
    return expected, await on_cairn


def spec_of(task, needs):
    return {"priority": task.priority, "assignee": task.assignee, "depends_on": [needed.id for needed in needs]}


async def play(org, model, chance, user, agent, text):
    move, task = chance.choice(MOVES), chance.choice(model.tasks[-6:] or [None])
    if move == "add" or not task:
        scope = chance.choice([*(org / path for path in PATHS), f"~{user}"])
        needs = chance.sample(model.tasks, min(len(model.tasks), chance.choice([0, 0, 1, 2])))
        task = Task(scope, chance.randrange(3), chance.choice(["", "", "", *GRANTS]), needs)
        call = agent.write(text, "" if scope[0] == "~" else scope, kind="task", spec=spec_of(task, needs))
        task.id = ((await both(lambda: model.add(user, task), call))[1] or {}).get("id")
    elif move == "depend":
        needed = chance.choice(model.tasks[-6:])
        call = agent.update(id=task.id, expected_revision=task.revision, spec=spec_of(task, [needed]))
        await both(lambda: model.depend(user, task, needed), call)
    elif move == "claim":
        wanted = chance.choice([task, None, None])
        taken, reply = await both(
            lambda: model.take(user, wanted), agent.call("task_claim", id=wanted.id if wanted else "")
        )
        assert (taken and taken.id) == (reply and reply["task"] and reply["task"]["id"])
        if taken:
            assert [note["text"] for note in reply["notes"]] == taken.notes
            taken.claim.id = reply["claim"]["id"]
    elif move == "report" and model.claims:
        claim = chance.choice([each for each in model.claims if each.holder == user][-2:] * 4 + model.claims[-1:])
        state = chance.choice(["working", "done", "done", "failed", "released"])
        call = agent.call("task_report", claim=claim.id, state=state, note=text)
        await both(lambda: model.tell(user, claim, state, text), call)
    elif move == "lapse" and (held := [each for each in model.tasks if each.claim]):
        await lapse(org.instance, {"claim": {"id": held[0].claim.id}})
        held[0].claim = None
    elif move == "reopen":
        await both(lambda: model.reopen(user, task), agent.call("task_reopen", id=task.id))
    elif move == "retire" and task.is_active:
        await both(lambda: model.end(user, task), agent.retire(id=task.id, expected_revision=task.revision))
    elif move == "grant" and user != "ann":
        role, path = chance.choice(ROLES), chance.choice(PATHS)
        if role:
            await org.grant(user, path, role)
            model.grants[user, org / path] = (role, False)
        elif model.grants.pop((user, org / path), None):
            await org.revoke(user, path)


@pytest.mark.parametrize("seed", random.sample(range(10**6), SOAK) or [1])
async def test_every_principal_sees_and_gets_the_tasks_that_the_model_says(org, seed):
    chance, model, agents = random.Random(seed), TaskModel(), {}
    for path in PATHS:
        await org.scope(path)
    for user, (path, role, cascades) in GRANTS.items():
        agents[user] = await org.user(user, path, role, cascades)
        model.grants[user, org / path] = (role, cascades)
    for step in range(90):
        user, watcher = chance.choice(["ann", *GRANTS]), chance.choice(list(GRANTS))
        await play(org, model, chance, user, agents[user], f"Step {step}.")
        seen = model.seen(watcher, model.tasks)
        listed = (await agents[watcher].list(status="any", limit=200))["results"]
        assert {row["id"]: row.get("task_state") for row in listed} == {task.id: task.state for task in seen}
        if seen:
            task = chance.choice(seen[-4:])
            shown = (await agents[watcher].read({"id": task.id}))["spec"].get("depends_on", [])
            assert set(shown) == {needed.id for needed in model.seen(watcher, task.needs)}
