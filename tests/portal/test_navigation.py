"""Back, reload, double clicks and second tabs, in Chromium."""

import pytest

from tests.support.browsers import double_click, press, serious_violations, signed_in


async def proposals(team, count):
    memories = [await team.note(f"The text of note {number}.", title=f"Note {number}") for number in range(count)]
    for memory in memories:
        await team.writer.ask_review(memory)
    return memories


async def approved(team, memories):
    return [(await team.reader.read(memory))["trust"] == "approved" for memory in memories]


async def test_a_doubted_item_stays_unticked_after_back(team, chromium):
    memories = await proposals(team, 3)
    async with signed_in(chromium, team.org, "mai") as page:
        await press(page, "Read together")
        await page.get_by_role("checkbox").nth(1).uncheck()
        assert "Approved 2 of 2" in await press(page, "Approve the ticked revisions")
        memories += [later := await team.note("Arrived later.")]
        await team.writer.ask_review(later)
        await page.go_back()
        await press(page, "Approve the ticked revisions")
    assert await approved(team, memories) == [True, False, True, False]


async def test_ticks_stay_with_their_items_when_the_list_shifts(team, chromium):
    memories = await proposals(team, 3)
    async with signed_in(chromium, team.org, "mai") as page:
        await page.get_by_role("checkbox", name="Note 1").check()
        await press(page, "Note 0", "link")
        await team.maintainer.post(f"/memories/{memories[0]['id']}/approve", revision=1)
        await page.go_back()
        await press(page, "Read together")
        assert await page.locator("pre").all_inner_texts() == ["The text of note 1."]


async def test_going_back_to_a_saved_edit_overwrites_nobody(team, chromium):
    memory = await team.note("One.\n\nTwo.", title="Counting")
    async with signed_in(chromium, team.org, "mai") as page:
        await page.goto(f"/memories/{memory['id']}/edit")
        await page.get_by_label("Body").fill("One, mine.\n\nTwo.")
        await press(page, "Save")
        await team.writer.update(id=memory["id"], expected_revision=2, body="One, mine.\n\nTwo, theirs.")
        await page.go_back()
        assert "wren saved revision 3 while you were editing" in await press(page, "Save")
    now = await team.reader.read(memory)
    assert (now["revision"], now["body"]) == (3, "One, mine.\n\nTwo, theirs.")


async def test_edits_in_two_tabs_are_merged_for_confirmation(team, chromium):
    memory = await team.note("One.\n\nTwo.", title="Counting")
    async with signed_in(chromium, team.org, "mai") as first:
        second = await first.context.new_page()
        for tab, body in ((first, "One, first.\n\nTwo."), (second, "One.\n\nTwo, second.")):
            await tab.goto(f"{team.org.instance.portal_url}/memories/{memory['id']}/edit")
            await tab.get_by_label("Body").fill(body)
        await press(first, "Save")
        assert "The form now has both changes" in await press(second, "Save")
        assert (await team.reader.read(memory))["revision"] == 2
        await press(second, "Save")
        await second.reload()
    now = await team.reader.read(memory)
    assert (now["revision"], now["body"]) == (3, "One, first.\n\nTwo, second.")


@pytest.mark.parametrize("javascript", [True, False])
async def test_a_double_click_approves_one_item(team, chromium, javascript):
    memories = await proposals(team, 4)
    async with signed_in(chromium, team.org, "mai", javascript) as page:
        await press(page, "Note 0", "link")
        await press(page, "Approve")  # from here on, each page has its button in the same place
        await double_click(page, "Approve")
        await page.reload()
        assert await page.inner_text("h1") == "Note 2"
    assert await approved(team, memories) == [True, True, False, False]


async def test_an_edit_is_saved_after_its_sign_in_expired(cairn, team, chromium):
    memory = await team.note("Before.")
    async with signed_in(chromium, team.org, "mai", javascript=False) as page:
        await page.goto(f"/memories/{memory['id']}/edit")
        await page.get_by_label("Body").fill("\nAfter.\n\nAn hour's work.")
        await page.context.clear_cookies()
        assert "Your sign-in has ended" in await press(page, "Save")
        other = await page.context.new_page()
        await other.goto(await team.org.link("mai"))
        await press(other, "Sign in")
        await press(page, "Send it again")
        assert (await team.reader.read(memory))["revision"] == 1
        assert "Saved." in await press(page, "Send it again as mai")
    assert (await team.reader.read(memory))["body"].strip() == "After.\n\nAn hour's work."


async def test_a_wide_table_can_be_read_on_a_phone(team, chromium):
    memory = await team.note("|" + "Heading|" * 12 + "Last|\n" + "|-" * 13 + "\n" + "|unbroken_name" * 13)
    async with signed_in(chromium, team.org, "rui") as page:
        await page.set_viewport_size({"width": 360, "height": 800})
        await page.goto(f"/memories/{memory['id']}")
        await page.evaluate("document.querySelector('.prose table').scrollLeft = 1e6")
        last = await page.get_by_role("columnheader", name="Last").bounding_box()
        assert (last["x"] + last["width"] <= 360, last["height"] < 50) == (True, True)
        assert await serious_violations(page) == []


async def test_each_form_of_a_memory_has_one_effect_however_it_is_repeated(cairn, team, chromium):
    memory = await team.note("A rule.")
    await team.reader.flag(id=memory["id"], revision=1, reason="First.")
    await team.writer.flag(id=memory["id"], revision=1, reason="Second.")
    steps = [
        ("", "Resolve", "flag_resolved"),
        ("", "Approve", "approved"),
        ("Pin into", "Pin", "pinned"),
        ("Withdraw the", "Withdraw", "approval_withdrawn"),
        ("Retire or", "Retire", "retired"),
        ("", "Restore", "restored"),
    ]
    async with signed_in(chromium, team.org, "mai", javascript=False) as page:
        other = await page.context.new_page()
        for summary, button, _ in steps:
            for tab in (other, page):
                await tab.goto(f"{cairn.portal_url}/memories/{memory['id']}")
                if summary:
                    await tab.locator("summary", has_text=summary).click()
            await double_click(page, button)
            await page.reload()
            await page.go_back()
            await press(other, button)
            assert await other.get_by_role("status").count() == 1
    events = [event["type"] for event in (await team.writer.get(id=memory["id"], history=True))["events"]]
    assert [event for event in events[3:] if event != "review_requested"] == [event for *_, event in steps]


async def test_a_conflict_is_merged_and_junk_retired_without_javascript(team, chromium):
    rule, junk = await team.approved("Retries stop at three.", title="Rule"), await team.note("Scratch.")
    new = await team.note("Retries stop at five.", title="Proposal")
    await team.reader.flag(id=new["id"], revision=1, reason="It differs.", contradicts=rule["id"])
    async with signed_in(chromium, team.org, "mai", javascript=False) as page:
        await page.goto((await team.writer.ask_review(new))["url"])
        await press(page, "Merge into this", "link")
        await page.get_by_label("Body").fill("Retries stop at four.")
        await double_click(page, "Save and approve the merge")
        assert "mai settled this" in await page.inner_text("main")
        await page.go_back()
        assert await page.locator("main button").count() == 0

        await press(page, "Inbox", "link")
        await page.get_by_role("checkbox", name="Scratch.").check()
        assert "Retired 1 of 1" in await press(page, "Retire the ticked notes")
    now = [await team.reader.read(memory) for memory in (rule, new, junk)]
    assert [(memory["status"], memory["revision"]) for memory in now] == [
        ("superseded", 1),
        ("active", 2),
        ("retired", 1),
    ]
