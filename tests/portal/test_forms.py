"""What every form promises: it names its state, is safe to send twice, tells the truth, and loses nothing."""

import re

import pytest

from cairn_portal.text.merging import merged
from tests.portal.test_guard import filled, routes
from tests.support.pages import form_at, hidden_values, text_in, words, wrong_field


@pytest.fixture
async def colleague(team):
    await team.org.user("max", "web", "maintainer")
    return await team.org.browser("max")


async def send(person, url, form, **typed):
    return await person.post(url, **form | typed | {"csrf_token": person.csrf_token})


@pytest.mark.parametrize("verb", ["approve", "withdraw", "retire", "restore", "resolve", "ask"])
async def test_a_repeat_is_harmless_and_anothers_change_is_named(team, colleague, verb):
    memory = await (team.note if verb in ("approve", "ask") else team.approved)("A rule.")
    here = f"/memories/{memory['id']}"
    if verb == "restore":
        await colleague.post(f"{here}/retire", revision=1)
    if verb == "resolve":
        await team.reader.flag(id=memory["id"], revision=1, reason="Wrong.")
    form, field = form_at(await colleague.get(here), f"/{verb}"), {"retire": "why", "ask": "note"}.get(verb)

    first = await send(colleague, f"{here}/{verb}", form, **{field: "His words."} if field else {})
    events = (await team.writer.get(id=memory["id"], history=True))["events"]
    again = await send(colleague, f"{here}/{verb}", form, **{field: "His words."} if field else {})
    assert (again.status_code, again.url) == (200, first.url)
    assert 'role="status"' in again.text

    late = await send(team.maintainer, f"{here}/{verb}", form, **{field: "Her words."} if field else {})
    assert (late.status_code, "Already done: max" in words(late), 'role="status"' in late.text) == (409, True, False)
    if field:
        assert "Her words." in words(late)
        assert "Second thoughts." in words(await send(colleague, f"{here}/{verb}", form, **{field: "Second thoughts."}))
    assert (await team.writer.get(id=memory["id"], history=True))["events"] == events


@pytest.mark.parametrize("second", ["approve", "reject"])
async def test_a_decided_review_names_its_decider_and_keeps_my_reason(team, colleague, second):
    review = await team.writer.ask_review(await team.note("A rule."))
    await colleague.approve(review)
    page = await team.maintainer.decide(review, second, reason="My own words.")
    assert page.status_code == 409
    assert re.search("(Already done: max|max already) approved this.*My own words.", words(page))
    together = await team.maintainer.post("/reviews/together", shown=f"{review['id']}:1")
    assert re.search("Approved 0 of 1.*Already done: max", words(together))


async def test_a_form_drawn_from_another_state_does_nothing(team, colleague):
    memory = await team.note("A rule.")
    here = f"/memories/{memory['id']}"
    stale = form_at(await team.maintainer.get(here), "/retire")
    await colleague.post(f"{here}/approve", revision=1)
    page = await send(team.maintainer, f"{here}/retire", stale, why="Nobody vouches for it.")
    assert (page.status_code, text_in(page, "why")) == (409, "Nobody vouches for it.")
    assert (await team.reader.read(memory))["status"] == "active"

    await send(colleague, f"{here}/retire", form_at(page, "/retire"))
    page = await team.maintainer.post(f"{here}/flag", revision=1, reason="Out of date.")
    assert re.search("max has already retired this.*Out of date.", words(page))


async def test_a_notice_shows_only_while_it_is_true(team):
    here = f"/memories/{(await team.note('A rule.'))['id']}"
    approved = await team.maintainer.post(f"{here}/approve", revision=1)
    assert words(approved).startswith("Approved.")
    await team.maintainer.post(f"{here}/withdraw", revision=1)
    assert "Approved." not in words(await team.maintainer.get(approved.url))


async def test_every_form_outlives_its_sign_in(cairn, team):
    signed_out = cairn.person()
    for path, needs_sign_in in routes("POST"):
        if needs_sign_in and not path.startswith(("/sign-out", "/oauth/")):
            page = await signed_out.post(filled(path), csrf_token="old", revision=7, reason="Long <thought>.")
            assert (page.status_code, text_in(page, "reason")) == (401, "Long <thought>."), path
            assert form_at(page, filled(path)) == {"csrf_token": "old", "revision": "7"}


async def test_text_survives_the_loss_of_its_memory(team):
    memory = await team.note("A rule.")
    edit = f"/memories/{memory['id']}/edit"
    form = hidden_values(await team.maintainer.get(edit))
    await team.org.revoke("mai", "web")
    page = await team.maintainer.post(edit, **form, body="An hour's work.")
    assert (page.status_code, "An hour's work." in words(page)) == (404, True)


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "both"),
    [
        ("a\n\nb", "A\n\nb", "a\n\nB", "A\n\nB"),
        ("a\n\nb", "A\n\nb", "a\n\nb\n\nc", "A\n\nb\n\nc"),
        ("a\n\nb\n\nc\n", "b\n\nc\n", "a\n\nb\n\nC\n", "b\n\nC\n"),
        ("a\n\nb", "A\n\nb", "A\n\nB", "A\n\nB"),
        ("- a\n- b\n- c", "- A\n- b\n- C", "- a\n- B\n- c", "- A\n- B\n- C"),
        ("- a\n- b", "- b\n- mine", "- a\n- B\n- theirs", "- B\n- theirs\n- mine"),
        ("- a", "- a\n- mine", "- a\n- theirs", "- a\n- theirs\n- mine"),
        ("a", "a\nx", "a\ny", "a\n<<<<<<< yours\nx\n======= or\ny\n>>>>>>> theirs"),
        ("a", "x", "y", "<<<<<<< yours\nx\n======= or\ny\n>>>>>>> theirs"),
    ],
)
def test_a_merge_keeps_both_changes(base, mine, theirs, both):
    assert merged(base, mine, theirs).text == both


def test_a_long_document_merges_as_a_short_one_does():
    base = "\n\n".join(f"Paragraph {number}." for number in range(5000))
    mine, theirs = base.replace(" 7.", " seven.").replace(" 4000.", " many."), base.replace(" 8.", " eight.")
    assert merged(base, mine, theirs).text == mine.replace(" 8.", " eight.")


async def test_a_flag_sent_twice_counts_once(team):
    memory = await team.note("A rule.")
    for _ in range(2):
        page = await team.maintainer.post(f"/memories/{memory['id']}/flag", revision=1, reason="Wrong.")
    assert re.match("Flagged.* 1 reader flag", words(page))


async def test_a_clash_keeps_both_versions_and_is_not_saved_unsettled(team):
    memory = await team.note("Pool: 10.\n\nAsk ops.", title="Pool")
    edit = f"/memories/{memory['id']}/edit"
    form = hidden_values(await team.maintainer.get(edit))
    await team.writer.update(id=memory["id"], expected_revision=1, body="Pool: 20.\n\nAsk ops.", title="Theirs")
    page = await team.maintainer.post(edit, **form, body="Pool: 30.\n\nAsk ops.", title="Mine")
    assert "You both changed title , body" in words(page)
    assert re.search("(?s)Pool: 30.*Pool: 20", text_in(page, "body"))
    assert wrong_field(await team.maintainer.post(edit, **hidden_values(page), body=text_in(page, "body"))) == "body"
    await team.maintainer.post(edit, **hidden_values(page), body="Pool: 25.")
    assert (await team.reader.read(memory))["body"] == "Pool: 25."


async def test_an_edit_of_a_revision_that_was_rejected_meanwhile_saves_what_the_form_showed(team):
    memory = await team.approved("Old body.", title="Old title")
    review = (await team.writer.update(id=memory["id"], expected_revision=1, body="New body."))["review"]
    edit, typed = f"/memories/{memory['id']}/edit", {"body": "New body.", "title": "New title"}
    form = hidden_values(await team.maintainer.get(edit))
    await team.maintainer.reject(review)
    page = await team.maintainer.post(edit, **form, **typed)
    assert (page.status_code, text_in(page, "body")) == (409, "New body.")
    await team.maintainer.post(edit, **hidden_values(page), **typed)
    assert typed.items() <= (await team.reader.read(memory, revision=3)).items()


async def test_a_successor_inherits_no_title_source_or_date(team):
    old = await team.note("Use cron.", title="Cron it is", source="https://example.com/old", review_by="2031-01-01")
    page = await team.maintainer.get("/new", supersedes=old["id"])
    assert text_in(page, "body") == "Use cron."
    assert not re.search('value="(Cron it is|https://example.com/old|2031-01-01)"', page.text)


async def test_sharing_preselects_no_audience(team):
    page = await team.maintainer.post("/new", scope="personal", body="Mine.")
    assert re.search(r'name="scope"[^>]* required>\s*<option value="">', page.text)
    assert " selected" not in page.text
    assert wrong_field(await team.maintainer.post(f"{page.url.path}/promote", revision=1, scope="")) == "scope"


async def test_a_message_names_a_field_without_showing_tags(team):
    page = await team.maintainer.get(f"/memories/{(await team.note('A rule.'))['id']}", as_of="soon")
    assert (page.status_code, "<code>as_of</code>" in page.text, "&lt;code" in page.text) == (400, True, False)


@pytest.mark.parametrize("go_on", ["", "yes"])
async def test_a_rejection_is_confirmed_as_what_it_was(team, go_on):
    await team.org.grant("mai", "", "maintainer")
    edited, retired, promoted = [(await team.approved(f"Rule {number}."))["id"] for number in range(3)]
    asked = {
        "revision just now. It was not approved": await team.writer.update(id=edited, expected_revision=1, body="New."),
        "retirement just now. The memory was not retired": await team.writer.retire(id=retired, expected_revision=1),
        "promotion just now. The memory stayed where it was": await team.writer.promote(id=promoted, revision=1),
    }
    await team.writer.ask_review(await team.note("The next one."))
    for said, reply in asked.items():
        page = await team.maintainer.decide(reply["review"], "reject", go_on=go_on)
        assert f"mai rejected this {said}" in words(page).replace("now .", "now.")


async def test_saving_a_known_view_as_pinned_pins_it_and_deleting_twice_is_harmless(team):
    view = {"kept_in": team.scope, "title": "Decisions", "kinds": "decision"}
    assert "card tile" not in (await team.maintainer.post("/dashboard/views", **view)).text
    page = await team.maintainer.post("/dashboard/views", **view, pinned="yes")
    assert page.text.count("card tile") == 1
    delete, form = re.search('action="([^"]*/delete)"', page.text)[1], form_at(page, "/delete")
    assert words(await team.maintainer.post(delete, **form)).startswith("Deleted.")
    assert "deleted already" in words(await team.maintainer.post(delete, **form))
