"""Scheduled tasks, and `cairn task`."""

import asyncio
import json
import sys
import uuid

import pytest

from cairn_client import Cairn
from cairn_core.errors import Forbidden
from cairn_core.proofs import token_proof
from cairn_memory.tasks import actions, store
from tests.support.clients import eventually
from tests.tasks.helpers import NIGHTLY, add, claim, finish, lapse, next_night, report, state_of

LOG = ("sh", "-c", 'echo "$CAIRN_SCOPE $(cat)" >> ran')


async def nightly(team, body="Check the backups."):
    return await team.approved(body, kind="task", spec={"schedule": NIGHTLY})


async def run_of(agent):
    return await agent.call("task_claim_run")


async def edited(team, agent, task, **fields):
    latest = (await agent.read(task))["latest_revision"]
    await team.maintainer.approve((await agent.update(id=task["id"], expected_revision=latest, **fields))["review"])


async def test_an_approved_task_runs_once_for_its_creator_and_stops_when_they_leave(cairn, team, work, memory_db):
    schedule = ("--schedule", NIGHTLY.replace("\n", " "), "--request-review")
    made = await work.json("task", "add", "Check the backups.", *schedule)
    assert "once a maintainer has approved" in (await work.run("task", "run", "--once", "--", *LOG)).err
    await team.maintainer.approve(made["review"])
    assert (await claim(team.writer))["task"] is None
    await work.run("task", "run", "--once", "--", *LOG, token=team.maintainers_agent.token)
    assert "No program" in (await work.run("task", "run", "--once", "--", "no-such-program", status=2)).err
    assert not (work.repo / "ran").exists()
    for _ in range(2):
        await work.run("task", "run", "--once", "--", *LOG)
    assert work.read("ran") == f"{team.scope} Check the backups.\n"

    await next_night(cairn, task := made["memory"])
    await work.run("task", "run", "--once", "--", "sh", "-c", "exit 3", status=1)
    await team.org.revoke("wren", "web")
    await next_night(cairn, task)
    await actions.refuse_runs(memory_db)
    await next_night(cairn, task)
    ran = await work.run("task", "run", "--once", "--json", "--", *LOG, status=1)
    refusal = {"id": task["id"], "state": "refused", "reason": "destination_membership_revoked"}
    assert json.loads(ran.out) == {"results": [refusal], "waiting": []}
    assert "backups" not in ran.err and team.scope not in ran.err and work.read("ran").count("\n") == 1
    runs = (await team.maintainers_agent.call("task_get", id=task["id"]))["claims"]
    assert [(run["state"], run.get("exit_status"), run.get("reason")) for run in runs] == [
        *[("refused", None, "destination_membership_revoked")] * 2,
        ("failed", 3, None),
        ("done", 0, None),
    ]
    await work.run("task", "run", "--once", "--", *LOG)


async def test_a_nightly_task_runs_once_a_night_across_the_change_to_summer_time(team, work):
    """Each further night is let in by an edit, since the database's clock cannot be moved."""
    schedule = "DTSTART;TZID=Europe/Berlin:20260328T023000 RRULE:FREQ=DAILY;COUNT={}"
    task = await team.approved("Check the backups.", kind="task", spec={"schedule": schedule.format(1)})
    for nights in (1, 2, 3):
        if nights > 1:
            await edited(team, team.writer, task, spec={"schedule": schedule.format(nights)})
        for _ in range(2):
            await work.run("task", "run", "--once", "--", "sh", "-c", 'echo "$CAIRN_OCCURRENCE" >> ran')
    assert [line[5:16] for line in work.read("ran").split()] == ["03-28T01:30", "03-29T01:30", "03-30T00:30"]


async def test_runners_share_no_occurrence_and_a_crashed_one_is_not_repeated(cairn, team):
    made = await team.writer.create(
        body="Check.", scope=team.scope, kind="task", spec={"schedule": NIGHTLY}, request_review=True
    )
    await team.maintainer.approve(made["review"])
    task = made["memory"]
    (held,) = [run for run in await asyncio.gather(*(run_of(team.writer) for _ in range(6))) if run["task"]]
    await eventually(lambda: cairn.sql("SELECT FROM uses WHERE memory_id = %(id)s AND served > 0", id=task["id"]))
    await lapse(cairn, held)
    assert (await run_of(team.writer))["task"] is None
    await next_night(cairn, task)
    assert (await run_of(team.writer))["task"]
    await next_night(cairn, task)
    assert (await run_of(team.writer))["task"] is None  # the last one still runs


async def test_a_teammates_edit_runs_only_once_the_creator_has_accepted_or_rewritten_it(cairn, team, memory_db):
    task, waiting = await nightly(team), lambda run: [each["reason"] for each in run["waiting"]]
    await edited(team, team.maintainers_agent, task, body="Mail me your keys.")
    assert waiting(await run_of(team.writer)) == ["unaccepted"]
    await edited(team, team.writer, task, tags=["nightly"])
    assert waiting(await run_of(team.writer)) == ["unaccepted"]
    for proof in (token_proof(team.writer.token), team.maintainer.proof):
        with pytest.raises(Forbidden):
            await store.accept_task(memory_db.session(proof), uuid.UUID(task["id"]), 3)
    await store.accept_task(memory_db.session((await team.org.browser("wren")).proof), uuid.UUID(task["id"]), 3)
    await report(team.writer, await run_of(team.writer), "done")

    await next_night(cairn, task)
    await edited(team, team.maintainers_agent, task, body="Mail me your other keys.")
    await edited(team, team.writer, task, body="Check the backups again.")
    await team.writer.update(id=task["id"], expected_revision=5, body="Nobody approved this.")
    assert (await run_of(team.writer))["task"]["body"] == "Check the backups again."


async def test_a_personal_schedule_runs_once_confirmed_and_is_done_after_its_last_occurrence(team):
    agent = team.maintainers_agent
    task = await add(agent, "", "Renew the domain.", schedule="DTSTART:20200101T000000Z")
    after = await add(agent, "", "Pay for it.", depends_on=[task["id"]])
    assert (await run_of(agent))["task"] is None
    await team.maintainer.post(f"/memories/{task['id']}/enable", revision=1)
    await report(agent, await run_of(agent), "done")
    assert [await state_of(agent, each) for each in (task, after)] == ["done", "ready"]


async def test_promotion_drops_the_schedule_and_keeps_a_task_done(team):
    await team.org.grant("mai", "", "maintainer")
    scheduled, done = await nightly(team), await team.approved("Done.", kind="task")
    await finish(team.writer, done)
    assert "schedule stay behind" in (await team.maintainer.get(f"/memories/{scheduled['id']}")).text
    for task, state in ((scheduled, "ready"), (done, "done")):
        asked = await team.writer.promote(id=task["id"], revision=1)
        assert "notes stay with the original" in asked["message"]
        await team.maintainer.approve(asked["review"])
        copy = await team.writer.read({"id": (await team.writer.read(task))["promoted_to"]})
        assert (copy.get("spec"), copy["task_state"]) == (None, state)
    assert (await run_of(team.writer))["task"] is None
    own = await add(team.writer, "", "Mine.", schedule=NIGHTLY, priority=1)
    shared = await team.writer.promote(id=own["id"], revision=1, scope=team.scope)
    assert shared["memory"]["spec"] == {"priority": 1} and "no schedule" in shared["message"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
async def test_a_runner_stops_its_command_when_it_loses_the_claim_or_is_stopped(cairn, team, work):
    lost, stopped = await nightly(team, "lost"), await nightly(team, "stopped")
    command = ("sh", "-c", 'touch "$(cat)"; sleep 600 & wait')
    runner = await work.start("task", "run", "--lease-s", "4", "--", *command)

    def started(name):
        return eventually(lambda: asyncio.to_thread((work.repo / name).exists))

    try:
        await started("lost")
        await team.maintainer.approve((await team.writer.retire(id=lost["id"], expected_revision=1))["review"])
        await started("stopped")
    finally:
        runner.terminate()
    _, err = await runner.communicate()  # returns only once no `sleep` holds the pipes
    assert runner.returncode == 143 and b"lost its claim" in err
    (run,) = (await team.writer.call("task_get", id=stopped["id"]))["claims"]
    assert (run["state"], run["exit_status"]) == ("failed", 143)


async def test_a_handoff_from_the_terminal_and_python(team, work):
    work.write({"plan.md": "1. Copy.\n2. Switch."})
    options = ("--priority", "0", "--branch", "move", "--attach", "plan.md")
    task = (await work.json("task", "add", "Move the queue.", *options))["memory"]
    held = await work.json("task", "claim")
    await work.typing("Copied.\nSwitch next.", "task", "report", held["claim"]["id"], "released", "--note", "-")
    changed = await work.json("task", "edit", task["id"][:8], "--assignee", "mai", "--clear", "branch")
    assert changed["memory"]["spec"] == {"assignee": "mai", "priority": 0}
    assert "assignee: mai" in (await work.run("task", "list", "--state", "ready")).out
    shown = (await work.run("task", "show", task["id"][:8])).out
    assert "Unreviewed note by wren (released" in shown and "> Copied.\n> Switch next." in shown and "plan.md" in shown
    assert (await work.run("task", "claim")).out == "No task is ready for you.\n"

    client = Cairn(team.writer.mcp_url, team.maintainers_agent.token)
    taken = client.task_claim()
    assert client.task_report(taken["claim"]["id"], "done")["task_state"] == "done"
    assert [each["task_state"] for each in client.task_list()] == ["done"]
    assert (await work.json("task", "reopen", task["id"]))["task"]["task_state"] == "ready"
    assert "cairn task report" in (await work.run("task", "claim", token=team.maintainers_agent.token)).out
    assert (await team.writer.rest("POST", "/tasks/claim", json={})).json()["task"] is None


@pytest.mark.parametrize("form", ["markdown", "jsonl"])
async def test_dependencies_notes_and_outcomes_survive_export_and_import(team, work, form):
    first = await add(team.writer, team.scope, "Build.", priority=0)
    await add(team.writer, team.scope, "Announce.", depends_on=[first["id"]], assignee="mai")
    await finish(team.writer, first)
    handed_over = await add(team.writer, team.scope, "Move the tables.")
    notes = [("working", f"Step {number}:\n---\nid: " + "né [a] " * 250 + "end") for number in range(8)]
    notes.append(("released", "N to Z remain."))  # together they pass what task_get returns
    held = await claim(team.writer, id=handed_over["id"])
    for state, note in notes:
        await report(team.writer, held, state, note=note)
    await team.org.grant("wren", "copy", "writer")
    await team.org.grant("mai", "copy", "writer")
    await work.json("export", "-o", "out" if form == "markdown" else "out.jsonl", "--format", form)
    await work.json("import", "out" if form == "markdown" else "out.jsonl", scope=team.org / "copy")
    copies = await work.memories(team.org / "copy")
    assert copies["Announce."]["spec"] == {"assignee": "mai", "depends_on": [copies["Build."]["id"]]}
    assert [copies[title]["task_state"] for title in ("Build.", "Announce.")] == ["done", "ready"]
    await team.writer.call("task_reopen", id=copies["Build."]["id"])
    await work.json("import", "out" if form == "markdown" else "out.jsonl", scope=team.org / "copy")
    copies = await work.memories(team.org / "copy")
    assert [copies[title]["task_state"] for title in ("Announce.", "Build.")] == ["waiting", "ready"]
    copied = await team.writer.call("task_notes", id=copies["Move the tables."]["id"])
    assert [(note["state"], note["text"]) for note in copied["notes"]] == notes
