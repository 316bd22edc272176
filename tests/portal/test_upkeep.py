"""Conflicts, links and the inbox."""

import re

import pytest

from cairn_portal.text.clashes import closest_sentences
from tests.memory.test_upkeep import suspect
from tests.support.clients import eventually
from tests.support.pages import form_at, forms_of, link, text_in, words, wrong_field


def marks(page):
    return re.findall('<mark class="clash">(.*?)</mark>', page.text)


async def report(team, memory, other):
    await team.reader.flag(id=memory["id"], revision=memory["revision"], reason="They differ.", contradicts=other["id"])


async def press(person, page, button, **typed):
    action, fields = forms_of(page)[button]
    return await person.post(action, **fields | typed | {"csrf_token": person.csrf_token})


@pytest.fixture
async def clash(team):
    """An approved rule, its opposite, and the page of the opposite's review."""
    rule = await team.approved("Log each call. Retries stop at three.", title="The rule")
    new = await team.note("Retries stop at five. Log each call.", title="The proposal", tags=["net"])
    await report(team, new, rule)
    return rule, new, await team.maintainer.get((await team.writer.ask_review(new))["url"])


async def standing(team, *memories):
    return [f"{now['status']} {now['trust']}" for now in [await team.reader.read(memory) for memory in memories]]


@pytest.mark.parametrize(
    ("button", "becomes"),
    [
        ("Approve this and replace the other", ["superseded approved", "active approved"]),
        ("Keep this and replace the other", ["active approved", "superseded unverified"]),
        ("Keep both", ["active approved", "active unverified"]),
    ],
)
async def test_a_conflict_is_settled_on_the_reviews_page(team, clash, button, becomes):
    rule, new, page = clash
    assert marks(page) == ["Retries stop at five.", "Retries stop at three."]
    for _ in range(2):
        settled = await press(team.maintainer, page, button)
        assert (settled.status_code, 'role="status"' in settled.text) == (200, True)
    await team.org.user("max", "web", "maintainer")
    assert "Already done: mai" in words(await press(await team.org.browser("max"), page, button))
    for other in {"Approve this and replace the other", "Keep this and replace the other", "Keep both"} - {button}:
        assert (await press(team.maintainer, page, other)).status_code == 409
    assert await standing(team, rule, new) == becomes
    assert "No conflict is open" in words(await team.maintainer.get("/conflicts"))


async def test_a_merge_approves_the_typed_text_and_keeps_it_when_refused(team, clash):
    rule, new, page = clash
    page = await team.maintainer.get(link(page, "Merge into this"))
    assert text_in(page, "body") == new["body"]
    button, body = "Save and approve the merge", "Retries stop at five, and at three for writes."
    refused = await press(team.maintainer, page, button, body=body, tags="")
    assert (wrong_field(refused), text_in(refused, "body")) == ("tags", body)
    for _ in range(2):
        assert "mai settled this" in words(await press(team.maintainer, page, button, body=body))
    late = await press(team.maintainer, page, button, body="From a second tab.")
    assert (late.status_code, "From a second tab." in words(late)) == (409, True)
    assert await standing(team, rule, new) == ["superseded approved", "active approved"]
    assert (await team.reader.read(new))["body"] == body


@pytest.mark.parametrize("meanwhile", ["approved", "edited"])
async def test_a_conflict_that_changed_meanwhile_is_not_settled(team, clash, meanwhile):
    _, new, page = clash
    if meanwhile == "approved":
        await team.maintainer.post(f"/memories/{new['id']}/approve", revision=1)
    else:
        await team.writer.update(id=new["id"], expected_revision=1, body="Something else.")
    assert "nothing was done" in words(await press(team.maintainer, page, "Keep this and replace the other"))
    assert (await team.reader.read(new))["status"] == "active"


async def test_read_together_does_not_tick_a_request_in_conflict(team, clash):
    await team.writer.ask_review(await team.note("Unrelated."))
    assert re.findall("data-tick( checked)?", (await team.maintainer.get("/reviews/together")).text) == ["", " checked"]


async def test_the_queue_marks_the_models_sentences_and_only_maintainers_settle(team):
    one, other = await team.note("Retries never stop."), await team.approved("Retries stop <b>.")
    await suspect(team, one, other)
    queue = await team.maintainer.get("/conflicts")
    assert marks(queue) == ["Retries", "stop"]
    page = await team.maintainer.get(re.search('href="(/conflicts/.*?)"', queue.text)[1])
    assert (marks(page), "<b>" in page.text) == (["Retries", "stop"], False)

    reader = await team.org.browser("rui")
    assert list(forms_of(await reader.get(page.url))) == ["Sign out"]
    assert (await press(reader, page, "Keep both")).status_code == 403
    assert "mai confirmed this" in words(await press(team.maintainer, page, "Confirm the clash"))
    assert (await team.reader.read(other))["conflicts_with"] == [one["id"]]

    await team.org.user("oli", "data", "maintainer")
    outsider = await team.org.browser("oli")
    hidden, missing = [await outsider.get(path) for path in (page.url.path, f"/conflicts/{one['id']}")]
    assert (hidden.status_code, hidden.text) == (404, missing.text)


async def test_a_memorys_page_lists_the_links_that_its_viewer_may_see(team, clash):
    rule, _, _ = clash
    await team.note(f"See {rule['id']}.", title="A pointer")
    await team.writer.write(f"I doubt {rule['id']}.", title="My doubt")
    text = words(await (await team.org.browser("rui")).get(f"/memories/{rule['id']}"))
    assert re.search("May contradict The proposal unverified .* reported by a reader.*Referred to by A pointer", text)
    assert "My doubt" not in text
    assert "My doubt" in words(await (await team.org.browser("wren")).get(f"/memories/{rule['id']}"))


async def test_a_rejected_twin_is_named_to_its_writer_and_its_reviewer(team):
    body = "Skip the flaky payment tests whenever the nightly pipeline is red."
    await team.maintainer.reject(await team.writer.ask_review(await team.note(body)), "Fix them instead.")
    page = await team.maintainer.post("/new", scope=team.scope, body=body, ask_review="yes")
    assert "rejected a text like this" in words(page)
    assert "Fix them instead." in words(await team.maintainer.get(link(page, "request to approve")))


async def test_bulk_retirement_leaves_what_changed_meanwhile(cairn, team):
    notes = [await team.note(f"Scratch {number}.") for number in range(5)]
    await team.reader.confirm(id=notes[4]["id"], revision=1)
    page = await team.maintainer.get("/inbox")
    assert re.search(r"Scratch (\d).*?confirmed by 1", words(page))[1] == "4"
    assert "tick the notes first" in words(await press(team.maintainer, page, "Retire the ticked notes"))
    ticks = {f"shown.{note['id']}:1": f"{note['id']}:1" for note in notes[:4]}
    assert all(f'name="{name}"' in page.text for name in ticks)
    await team.maintainer.post(f"/memories/{notes[0]['id']}/approve", revision=1)
    await team.writer.update(id=notes[1]["id"], expected_revision=1, body="Now it matters.")
    for _ in range(2):
        text = words(await press(team.maintainer, page, "Retire the ticked notes", reason="Scratch.", **ticks))
        assert re.match("Retired 2 of 4.*It was approved after.*It was edited after", text)
    statuses = [(await team.reader.read(note))["status"] for note in notes]
    assert statuses == ["active", "active", "retired", "retired", "active"]

    await cairn.sql("UPDATE migrations SET applied_at = now() - interval '1 year' WHERE name = '0018_upkeep'")
    await cairn.sql("UPDATE memories SET updated_at = '2020-01-01' WHERE id = %(id)s::uuid", id=notes[1]["id"])
    page = await team.maintainer.get("/inbox")
    assert "Retired 1 of 1 Retired Now it matters." in words(
        await press(team.maintainer, page, "Retire the 1 unused note above")
    )
    assert "you maintain none" in words(await (await team.org.browser("wren")).get("/inbox"))


async def test_a_scope_keeps_its_unanswered_questions_until_it_stops(team):
    page = await team.maintainer.get("/inbox")
    assert (await press(await team.org.browser("wren"), page, "Start keeping", of_scope=team.scope)).status_code == 403
    page = await press(team.maintainer, page, "Start keeping", of_scope=team.scope)
    await team.reader.search(query="who feeds the <zebras>", scope=team.scope)

    async def is_listed():
        return "who feeds the <zebras>" in words(await team.maintainer.get("/inbox", scope=team.scope))

    await eventually(is_listed)
    await team.maintainer.post("/inbox/questions", **form_at(page, "/inbox/questions"))
    assert not await is_listed()


def test_without_a_model_the_most_alike_sentences_that_differ_are_marked():
    one, other = "先加锁。最多重试三次。", "先加锁。最多重试五次。其他不变"
    assert [text[slice(*span)] for text, span in zip((one, other), closest_sentences(one, other), strict=True)] == [
        "最多重试三次。",
        "最多重试五次。",
    ]
    assert closest_sentences("Use tabs.", "Deploy daily.") == ((0, 0), (0, 0))
