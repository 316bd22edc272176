"""The Rules page, its charts, and triggers in the review and the editor."""

from datetime import date

import pytest

from cairn_api.v1.rules_pb2 import RuleUsage
from cairn_portal.charts import lay_out
from cairn_portal.pages.rules import usage
from tests.support.browsers import press, serious_violations, signed_in
from tests.support.pages import link, words

FORCE = {
    "on": "command",
    "pattern": "^git push .*--force( |$)",
    "action": "stop",
    "examples": ["git push origin main --force", "cd web\ngit push --force"],
    "counterexamples": ["git push --force-with-lease"],
}
TABS = {"on": "edit", "pattern": "^\t", "action": "block", "paths": ["*.{py,pyi}"], "examples": ["\t<b>pass, "]}


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([], [1, 0]),
        ([0, None], [1, 0]),
        ([3], [3, 2, 1, 0]),
        ([1, 1700], [2000, 1500, 1000, 500, 0]),
        ([-3, 5], [6, 4, 2, 0, -2, -4]),
        ([-2], [0, -1, -2]),
        ([0.03], [0.03, 0.02, 0.01, 0]),
    ],
)
def test_a_charts_axis_is_round_and_holds_every_bar(values, ticks):
    chart = lay_out(list(map(str, values)), {"one": values})
    assert chart.ticks == pytest.approx(ticks)
    for mark, value in zip(chart.series["one"], values, strict=True):
        assert mark is None if value is None else 0 <= mark.top <= mark.top + mark.height <= 100.01
        assert not value or mark.height > 0


def test_rules_are_doubted_on_their_present_text_and_only_where_hooks_report():
    def rule(name, since="2026-01-01", scope="acme/web", **counts):
        weeks = [{"week": "2026-03-02", **counts}] if counts else []
        return RuleUsage(id=name, scope=scope, counted_since=f"{since}T00:00:00Z", weeks=weeks)

    rules = [
        rule("silent"),
        rule("silent above", scope="acme"),
        rule("overridden", fired=5, heeded=2, overridden=3),
        rule("even", fired=6, heeded=3, overridden=3),
        rule("seldom", fired=2, overridden=2),
        rule("mended", "2026-03-10", fired=9, overridden=9),
        rule("new", "2026-03-01"),
        rule("no hooks", scope="acme/data"),
    ]
    doubted = [doubt.rule.id for doubt in usage.doubts(rules, date(2026, 3, 20))]
    assert doubted == ["overridden", "silent", "silent above"]


async def test_the_page_counts_by_week_prices_the_brief_and_names_nobody(cairn, team):
    assert "No rule is in force" in words(await team.maintainer.get("/rules"))
    force = await team.approved("Use a lease.", title="<i>Pushes", kind="lesson", triggers=[FORCE])
    await team.approved("Be brief.", title="Style", kind="convention")
    draft = await team.note("Unapproved.", kind="convention")
    assert "No hook has reported" in words(await team.maintainer.get("/rules"))
    await team.reader.rule_counts(counts=[{"id": force["id"], "sent": 2, "fired": 2, "heeded": 2}])
    await cairn.sql("UPDATE rule_counts SET week = week - 14 WHERE memory_id = %(id)s", id=force["id"])
    await team.writer.rule_counts(counts=[{"id": force["id"], "sent": 5, "fired": 9, "heeded": 1, "overridden": 4}])

    page, weeks = await team.maintainer.get(f"/rules?scope={team.scope}"), usage.last_weeks(usage.today())
    by_week = (f"{weeks[-3]} 2 2 {weeks[-2]} 0 0 {weeks[-1]} 5 9", f"{weeks[-3]} 2 0 {weeks[-2]} 0 0 {weeks[-1]} 1 4")
    for said in (*by_week, "7 11 3 4", "<i>Pushes Mostly overridden: agents sent 4 of 5", f"{team.scope} 1 14"):
        assert said in words(page)
    assert not any(text in words(page) for text in ("rui", "wren", "Unapproved"))
    assert "<i>" not in page.text
    own = words(await team.maintainer.get(f"/rules/{force['id']}"))
    assert all(said in own for said in by_week)
    assert "not a rule in force" in words(await team.maintainer.get(f"/rules/{draft['id']}"))
    assert "Style" not in words(await team.maintainer.get("/rules?doubted=yes"))
    assert "offset=0" not in link(await team.maintainer.get("/rules?offset=99"), "Previous")
    for path in (f"/rules?scope={team.org / 'data'}", "/rules/nothing"):
        assert (await team.maintainer.get(path)).status_code in (400, 404)


async def test_a_reviewer_reads_and_tries_triggers_and_the_editor_keeps_them(team, chromium):
    memory = await team.note("Use a lease.", title="Pushes", kind="lesson", triggers=[FORCE, TABS])
    await team.writer.ask_review(memory)
    async with signed_in(chromium, team.org, "mai") as page:
        text = await press(page, "Pushes", "link")
        assert all(said in text for said in (FORCE["pattern"], "--force-with-lease", "*.{py,pyi}", "<b>pass"))
        for line, path, said in (
            ("cd web && sudo git push --force", "", "Trigger 1 fires on the command git push --force"),
            ("git commit -m 'git push --force'", "", "No trigger fires"),
            ("\tpass", "a/b.py", "the call is refused every time"),
            ("\tpass", "Makefile", "does not watch that file"),
        ):
            await page.get_by_label("Try a line").fill(line)
            await page.get_by_label("In the file").fill(path)
            assert said in await press(page, "Try")
        assert await serious_violations(page) == []
        await press(page, "Approve")

        await page.goto(f"/memories/{memory['id']}/edit")
        await page.get_by_label("Title").fill("Forced pushes")
        async with page.expect_navigation():
            await page.get_by_label("Title").press("Enter")
        kept = (await team.writer.get(id=memory["id"], revision=2))["memory"]
        assert (kept["title"], kept["triggers"]) == ("Forced pushes", [FORCE, TABS])

        await page.goto(f"/memories/{memory['id']}/edit")
        await page.get_by_label("Remove this trigger").first.check()
        await page.get_by_text("Add another trigger").first.click()
        for pattern, said in (("(", "does not compile"), ("^rm -rf /", "^rm -rf /")):
            await page.get_by_label("Pattern").locator("visible=true").last.fill(pattern)
            async with page.expect_navigation():
                await page.get_by_label("Title").press("Enter")
            assert said in await page.inner_text("main")
    changed = (await team.writer.get(id=memory["id"], revision=3))["memory"]["triggers"]
    assert changed == [TABS, {"on": "command", "pattern": "^rm -rf /", "action": "tell"}]
