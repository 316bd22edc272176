"""Reviewing and editing in Firefox, which restores forms after Back in its own way."""

import shutil

import pytest

from tests.conftest import missing
from tests.portal.test_navigation import approved, proposals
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
