"""Searches with filters, pages of a list, and what a dashboard counts, in Chromium."""

from tests.support.browsers import press, serious_violations, signed_in


async def test_a_search_takes_every_filter_of_a_list(cairn, team, chromium):
    await team.org.grant("mai", "web", "maintainer", cascade=True)
    old, gone = await team.note("Wombats dig.", title="Old"), await team.note("Wombats swim.", title="Gone")
    await team.writer.retire(id=gone["id"], expected_revision=1)
    await team.maintainers_agent.write("Wombats sleep.", await team.org.scope("web/api"), title="Below")
    await team.maintainers_agent.write("Wombats eat.", title="Own")
    await cairn.sql("UPDATE memories SET updated_at = '2020-01-01' WHERE id = %(id)s::uuid", id=old["id"])
    async with signed_in(chromium, team.org, "mai") as page:
        for filters, titles in {
            "author=Wren": "Old",
            "since=2021-01-01": "Below Own",
            "status=retired": "Gone",
            f"scope={team.scope}&descendants=yes": "Below Old Own",
            f"scope={team.scope}&descendants=yes&only=yes": "Below Old",
            f"scope={team.scope}&only=yes": "Old",
            "untouched=yes&sort=title": "Old",
        }.items():
            await page.goto(f"/memories?query=wombat&{filters}")
            assert sorted(await page.locator("[data-row] .title").all_inner_texts()) == titles.split(), filters


async def test_a_list_has_pages_and_a_dashboard_says_what_it_counts(team, chromium):
    for number in range(42):
        await team.note(f"Note {number}.")
    await team.maintainers_agent.write("Mine.")
    await team.maintainer.post("/dashboard/views", kept_in=team.scope, title="All", scope=team.scope, pinned="yes")
    async with signed_in(chromium, team.org, "mai") as page:
        await page.goto("/memories")
        assert "21 to 40 of 43" in (second := await press(page, "Next", "link"))
        assert "41 to 43 of 43" in await press(page, "Next", "link")
        assert "21 to 40 of 43" in (again := await press(page, "Previous", "link"))
        assert "Note 22." in second and "Note 22." in again

        await page.goto(f"/dashboard?scope={team.org.name}")
        assert f"Counted in {team.org.name} and below" in await page.inner_text("main")
        assert await page.locator(".figures .figure").first.inner_text() == "42"
        await page.goto(f"/dashboard?scope={team.scope}")
        assert f"43 memories in {team.scope}, its ancestors and personal." in await page.inner_text("main")
        await page.get_by_text("Delete", exact=True).click()
        assert await serious_violations(page) == []
        assert "Deleted." in await press(page, "Delete for good")
