"""Boards, and a task's page and forms."""

import re

from tests.support.browsers import press, serious_violations, signed_in
from tests.tasks.helpers import NIGHTLY, add, claim, finish, report

HOSTILE = "</textarea></a><script>alert(1)</script>"


async def test_a_person_adds_takes_hands_over_and_reopens_a_task(team, chromium):
    needed = await add(team.writer, team.scope, "Order the disks.")
    async with signed_in(chromium, team.org, "mai") as page:
        await page.goto(f"/tasks?scope={team.scope}")
        await press(page, "New task", "link")
        typed = {"Title": HOSTILE, "Priority": "0", "Assignee": "nobody", "Depends on": f"/tasks/{needed['id']}"}
        for label, text in typed.items():
            await page.get_by_label(label).fill(text)
        assert "assignee must name a person" in await press(page, "Save")
        assert await serious_violations(page) == []
        await page.locator("[aria-invalid]").fill("")
        assert "Order the disks." in await press(page, "Save")
        await finish(team.writer, needed)
        await page.reload()
        assert "It is yours" in await press(page, "Claim")
        assert (await claim(team.writer))["task"] is None
        await page.get_by_label("Note", exact=True).fill(HOSTILE)
        assert "Released." in await press(page, "Release")
        taken = await claim(team.writer)
        assert (taken["notes"][0]["text"], taken["task"]["spec"]["priority"]) == (HOSTILE, 0)
        await report(team.writer, taken, "failed", note="No rack space.")
        await page.reload()
        assert await serious_violations(page) == []
        assert "Reopened." in await press(page, "Reopen")
        await press(page, team.scope, "link")
        assert await page.locator("#ready .title, #done .title").all_inner_texts() == [HOSTILE, "Order the disks."]
        assert await serious_violations(page) == []


async def test_boards_count_all_and_page_through_a_column(team):
    for number in range(17):
        await add(team.writer, team.scope, f"Job {number}.", **{"assignee": "mai"} if number == 16 else {})
    await add(team.maintainers_agent, "", "Own errand.")

    async def titles(**asked):
        page = await team.maintainer.get("/tasks", **asked)
        return re.findall(r'class="title" href="/tasks/[\w-]+"><bdi>(.*?)<', page.text), page.text

    shown, text = await titles(scope=team.scope)
    assert len(shown) == 15 and "All 17" in text
    assert (await titles(scope=team.scope, state="ready", offset=15))[0] == ["Job 15.", "Job 16."]
    assert (await titles(mine="yes"))[0] == ["Job 16.", "Own errand."]
    assert (await team.maintainer.get("/tasks", state="odd")).status_code == 400


async def test_a_stale_or_repeated_edit_loses_nothing(team):
    task = await add(team.writer, team.scope, "Reindex.", priority=1)
    address = f"/tasks/{task['id']}/edit"
    assert 'value="1"' in (await team.maintainer.get(address)).text
    await team.writer.update(id=task["id"], expected_revision=1, spec={"priority": 1, "branch": "reindex"})
    stale = await team.maintainer.post(address, base_revision=1, priority="0", branch="")
    assert stale.status_code == 409 and 'value="reindex"' in stale.text and 'value="0"' in stale.text
    for _ in range(2):
        assert (await team.maintainer.post(address, base_revision=2, priority="0", branch="reindex")).is_success
    saved = await team.writer.read(task)
    assert (saved["revision"], saved["spec"]) == (3, {"branch": "reindex", "priority": 0})
    await team.maintainer.post(address, base_revision=3, priority="", branch="")
    assert "spec" not in await team.writer.read(task)


async def test_the_creator_accepts_a_teammates_edit_and_maintainers_see_a_refused_run(team):
    task = await team.approved("Check the backups.", kind="task", spec={"schedule": NIGHTLY})
    edit = await team.maintainers_agent.update(
        id=task["id"],
        expected_revision=1,
        body="Check. <!-- and more -->",
        files=[{"path": "plan.md", "text": "Step one."}],
    )
    await team.maintainer.approve(edit["review"])
    address, creator = f"/tasks/{task['id']}", await team.org.browser("wren")
    assert "/accept" not in (await team.maintainer.get(address)).text
    page = await creator.get(address)
    assert all(said in page.text for said in ("/accept", "and more", "Step one.", "Next run"))
    assert (await creator.post(f"{address}/accept", revision=1)).status_code == 409
    assert "Accepted." in (await creator.post(f"{address}/accept", revision=2)).text

    await team.org.revoke("wren", "web")
    await team.writer.call("task_claim_run")
    assert "destination_membership_revoked" in (await team.maintainer.get(address)).text
    assert "creator has left" in (await team.maintainer.get("/tasks")).text
    assert (await creator.get(address)).status_code == 404
