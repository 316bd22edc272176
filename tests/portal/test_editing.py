"""Editing, merging and ending memories, in Chromium."""

from tests.memory.test_batches import page_of, send
from tests.support.browsers import press, serious_violations, signed_in


async def test_an_edit_keeps_the_title_shown_and_both_peoples_items(team, chromium):
    headed = await team.note("# Deploys\n\nOn Mondays.", title="Deploys")
    listed = await team.note("- a\n- b\n- c", title="List", tags=["old", "kept"], anchors=["a.py"])
    async with signed_in(chromium, team.org, "mai") as page:
        await page.goto(f"/memories/{headed['id']}/edit")
        await page.get_by_label("Body").fill("Read this first.\n\nOn Mondays.")
        await press(page, "Save")
        assert await page.inner_text("h1") == "Deploys"

        await page.goto(f"/memories/{listed['id']}/edit")
        theirs = {"body": "- A\n- b\n- c", "tags": ["old", "kept", "theirs"], "anchors": ["a.py", "t.py"]}
        await team.writer.update(id=listed["id"], expected_revision=1, **theirs)
        for name, text in {"body": "- a\n- B\n- c", "tags": "kept, mine", "anchors": "a.py\nm.py"}.items():
            await page.fill(f"[name={name}]", text)
        assert "The form now has both changes" in await press(page, "Save")
        await page.reload()
        await press(page, "Save")
        now = await team.reader.read(listed)
        assert (now["body"], now["tags"]) == ("- A\n- B\n- c", ["kept", "theirs", "mine"])
        assert now["anchors"] == ["a.py", "t.py", "m.py"]

        await press(page, "Edit", "link")
        await page.get_by_label("Body").fill("- A\n======= or\n- B")
        assert "still has the marks of a clash" in await press(page, "Save")


async def test_a_reader_is_refused_before_typing_and_reads_a_snippet_as_written(team, chromium):
    memory = await team.note("Keep __init__.py empty, and pass **kwargs on.", title="Packages")
    async with signed_in(chromium, team.org, "rui") as page:
        for path in (f"/memories/{memory['id']}/edit", f"/new?supersedes={memory['id']}"):
            assert (await page.goto(path)).status == 403
            assert "but not write there" in await page.inner_text("main")
        await page.goto("/memories?query=__init__.py")
        assert await page.inner_text(".snippet") == "Keep __init__.py empty, and pass **kwargs on."


async def test_a_retirement_says_what_is_true_and_spares_a_request(team, chromium):
    rule = await team.approved("A rule.")
    await team.writer.update(id=rule["id"], expected_revision=1, body="An edit.")
    asked, junk = await team.note("Wanted."), await team.note("Scratch.")
    async with signed_in(chromium, team.org, "mai") as page:
        await page.goto(f"/memories/{rule['id']}")
        await page.get_by_text("Retire or replace").click()
        text = await press(page, "Retire")
        assert ("Retired." in text, "in force" in text, "edit pending" in text) == (True, False, False)

        await page.goto("/inbox")
        for name in ("Wanted.", "Scratch."):
            await page.get_by_role("checkbox", name=name).check()
        await team.writer.ask_review(asked)
        text = await press(page, "Retire the ticked notes")
        assert "Retired 1 of 2" in text and "wren has asked for its review" in text
    assert (await team.writer.get(id=asked["id"]))["review"]["state"] == "open"
    assert (await team.writer.read(junk))["status"] == "retired"


async def test_a_merge_shows_its_text_and_an_import_is_one_entry(team, chromium):
    rule, new = await team.approved("Retries stop at three."), await team.note("Retries stop at five.")
    await send(team, *(page_of(f"page-{number}", f"Page {number}.") for number in range(45)))
    async with signed_in(chromium, team.org, "mai") as page:
        assert await page.locator("[data-row] .title").all_inner_texts() == [f"45 requests in {team.scope}"]
        assert "Nothing is waiting" not in await page.inner_text("main")
        await team.reader.flag(id=new["id"], revision=1, reason="It differs.", contradicts=rule["id"])
        review = await team.writer.ask_review(new)
        await page.reload()
        assert await page.locator("[data-row]").count() == 3  # with the flag

        await page.goto(review["url"])
        await press(page, "Merge into this", "link")
        await page.get_by_label("Body").fill("Retries stop at four.")
        await press(page, "Save and approve the merge")
        assert await page.locator("pre:visible").all_inner_texts() == ["Retries stop at four."]
        assert await serious_violations(page) == []


async def test_a_promotion_makes_no_twin_and_a_withdrawal_reaches_the_brief(team, chromium):
    admin = await team.org.user("ada", "", "maintainer", cascade=True)
    held, rule = await admin.write("Use UTC.", team.org.name), await team.approved("Use tabs.")
    promoted = await team.approved("Use UTC.")
    review = (await team.writer.promote(id=promoted["id"], revision=1))["review"]
    async with signed_in(chromium, team.org, "ada") as page:
        await page.goto(review["url"])
        await press(page, "Approve")
        await page.goto(f"/memories/{rule['id']}")
        await page.get_by_text("Withdraw the approval").click()
        await press(page, "Withdraw")
        await page.goto((await team.writer.get(id=rule["id"]))["review"]["url"])
        assert "The approval was withdrawn." in await page.inner_text("main")
    above = (await admin.list(scope=team.org.name))["results"]
    assert [(memory["id"], memory["trust"]) for memory in above] == [(held["id"], "approved")]
    assert (await team.writer.read(promoted))["promoted_to"] == held["id"]
    (news,) = [news for news in (await team.writer.brief())["news"] if news["memory_id"] == rule["id"]]
    assert (news["state"], news["reason"], news["decided_by"]) == ("void", "The approval was withdrawn.", "ada")


async def test_a_review_compares_a_note_with_notes_only(team):
    text = "Rotate the payment keys each spring."
    await team.note(text, title="An older note")
    await team.note(text, title="PAYMENT_KEY", kind="secret", spec={"reference": "op://team/pay/key"})
    await team.note(text, title="A chore", kind="task")
    review = await team.writer.ask_review(await team.note(text, title="Keys"))
    page = (await team.maintainer.get(review["url"])).text
    assert [title in page for title in ("An older note", "PAYMENT_KEY", "A chore")] == [True, False, False]
