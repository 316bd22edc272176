"""Reviewing and editing in Firefox, which restores forms after Back in its own way. Back is tried in Chromium too."""

import shutil

import pytest

from tests.conftest import missing
from tests.portal.test_navigation import approved, proposals
from tests.support.browsers import Tab, signed_in
from tests.support.firefox import running_firefox


@pytest.fixture(scope="module")
async def browser(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        missing("needs the system package firefox-esr")
    async with running_firefox(program, tmp_path_factory.mktemp("firefox")) as firefox:
        yield firefox


@pytest.fixture
async def firefox(browser, team):
    await browser.goto(await team.org.link("mai"))
    await browser.press("Sign in")
    return browser


@pytest.fixture(params=["firefox", "chromium"])
async def tab(request, browser, chromium, team):
    if request.param == "firefox":
        await browser.goto(await team.org.link("mai"))
        await browser.press("Sign in")
        yield browser
    else:
        async with signed_in(chromium, team.org, "mai") as page:
            yield Tab(page)


async def test_a_doubt_outlasts_back_and_becomes_a_rejection(cairn, team, firefox):
    memories = await proposals(team, 3)
    await firefox.goto(f"{cairn.portal_url}/reviews")
    await firefox.press("Read together")
    await firefox.click("article:nth-of-type(2) [type=checkbox]")
    await firefox.press("Note 1")
    await firefox.back()
    assert "Approved 2 of 2" in await firefox.press("Approve the ticked revisions")
    await firefox.back()
    await firefox.press("Approve the ticked revisions")
    assert await approved(team, memories) == [True, False, True]

    await firefox.press("Back to the queue")
    await firefox.press("Note 1")
    await firefox.fill("reason", "Not so.")
    assert "mai rejected this" in await firefox.press("Reject")
    assert (await team.writer.get(id=memories[1]["id"]))["review"]["reason"] == "Not so."


async def test_an_edit_after_back_is_merged_with_a_later_one(cairn, team, firefox):
    memory = await team.note("One.\n\nTwo.", title="Counting")
    await firefox.goto(f"{cairn.portal_url}/memories/{memory['id']}")
    await firefox.press("Edit")
    await firefox.fill("body", "One, mine.\n\nTwo.")
    assert "Saved." in await firefox.press("Save")
    await team.writer.update(id=memory["id"], expected_revision=2, body="One, mine.\n\nTwo, theirs.")
    assert "wren has saved revision 3" in await firefox.back()
    await firefox.fill("title", "Numbers")
    assert "The form now has both changes" in await firefox.press("Save")
    await firefox.press("Save")
    now = await team.reader.read(memory)
    assert (now["title"], now["body"]) == ("Numbers", "One, mine.\n\nTwo, theirs.")


async def test_all_that_was_typed_outlasts_a_link_and_back(cairn, team, tab):
    await tab.goto(f"{cairn.portal_url}/new?scope={team.scope}")
    for name, text in {"title": "Pool", "tags": "db, limits", "body": "Ten.", "source": "A ticket"}.items():
        await tab.fill(name, text)
    await tab.click("[name=ask_review]")
    await tab.press("Cancel")
    await tab.back()
    await tab.press("Save")
    (row,) = (await team.reader.list())["results"]
    saved = await team.reader.get(id=row["id"])
    typed = {"title": "Pool", "tags": ["db", "limits"], "body": "Ten.", "source": "A ticket"}
    assert typed.items() <= saved["memory"].items()
    assert not saved.get("review")


async def test_back_to_a_refused_form_shows_its_page_and_what_was_typed(cairn, team, tab):
    loose, asked = await team.note("Loose."), await team.note("Asked.", title="Asked")
    review = await team.writer.ask_review(asked)

    async def comes_back(button, field, text, heading):
        await tab.fill(field, text)
        await tab.press(button)
        assert await tab.value("!!document.querySelector('[role=alert]')")
        await tab.goto(f"{cairn.portal_url}/start")
        assert heading in await tab.back()
        assert await tab.value(f"document.querySelector('[name={field}]').value") == text

    await tab.goto(f"{cairn.portal_url}/inbox")
    await comes_back("Retire the ticked notes", "reason", "None is ticked.", "Inbox")
    await tab.goto(review["url"])
    await comes_back("Reject", "reason", "No. " * 3000, "Asked")
    await tab.goto(f"{cairn.portal_url}/new?supersedes={loose['id']}")
    await team.writer.update(id=loose["id"], expected_revision=1, body="Edited.")
    await comes_back("Save", "title", "Tight", "Write a successor")
    assert "Saved." in await tab.press("Save")

    for address, heading in (("/inbox/retire", "Inbox"), (f"/memories/{asked['id']}/approve", "Asked")):
        await tab.goto(cairn.portal_url + address)
        assert await tab.value("document.querySelector('h1').innerText") == heading
