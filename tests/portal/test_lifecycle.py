"""Replacing, withdrawing, restoring and pinning: a page shows all that its decision brings about."""

import html
import re

import pytest

from cairn_core.content import FIELDS
from tests.support.pages import form_at, hidden_values, link, words, wrong_field


async def statuses(team, *memories):
    return [(await team.reader.read(memory))["status"] for memory in memories]


async def superseded(team):
    old = await team.note("Use cron.", title="Cron")
    return old, await team.note("Use timers.", title="Timers", supersedes=old["id"], supersedes_revision=1)


async def test_replacing_an_approved_memory_leads_to_its_review(team):
    old = await team.approved("Use cron.")
    form = hidden_values(await team.maintainer.get("/new", supersedes=old["id"])) | {"body": "Use timers."}
    page, again = [await team.maintainer.post("/new", **form) for _ in range(2)]
    assert (page.url.path.startswith("/reviews/"), again.url) == (True, page.url)
    assert "The original stays in force" in words(page)

    async def in_force():
        return [row["title"] for row in (await team.reader.list(min_trust="approved"))["results"]]

    assert await in_force() == ["Use cron."]
    await team.maintainer.post(page.url.path, **form_at(page, page.url.path), decision="approve")
    assert await in_force() == ["Use timers."]


async def test_a_new_memory_sent_twice_is_saved_once(team):
    form = hidden_values(await team.maintainer.get("/new")) | {"scope": team.scope, "body": "A.", "ask_review": "yes"}
    for _ in range(2):
        assert re.match("Saved.*request to approve is open", words(await team.maintainer.post("/new", **form)))
    assert (await team.reader.list())["total"] == 1
    assert "already had" in words(await (await team.org.browser("wren")).post("/new", scope=team.scope, body="A."))


async def test_withdrawing_shows_the_text_that_will_be_served(team):
    memory = await team.approved("Keep keys secret.")
    here = f"/memories/{memory['id']}"
    before_the_edit = form_at(await team.maintainer.get(here), "/withdraw")
    await team.writer.update(id=memory["id"], expected_revision=1, body="Keep keys public.")
    page = await team.maintainer.post(f"{here}/withdraw", **before_the_edit)
    assert (page.status_code, (await team.reader.read(memory))["trust"]) == (409, "approved")

    page = await team.maintainer.get(here)
    assert re.search("Readers would then get revision 2, by wren.*Keep keys secret public", words(page))
    page = await team.maintainer.post(f"{here}/withdraw", **form_at(page, "/withdraw"))
    assert "Readers now get revision 2" in words(page)
    assert (await team.reader.read(memory))["body"] == "Keep keys public."


async def test_a_review_shows_the_flags_on_its_text_and_a_promotions_too(team):
    await team.org.user("ada", "", "maintainer")
    draft, rule = await team.note("A draft."), await team.approved("A rule.")
    for memory in (draft, rule):
        await team.reader.flag(id=memory["id"], revision=1, reason="Not for the proxy.")
    approval, promotion = await team.writer.ask_review(draft), await team.writer.promote(id=rule["id"], revision=1)
    for decider, review in ((team.maintainer, approval), (await team.org.browser("ada"), promotion["review"])):
        for url in (review["url"], "/reviews/together"):
            assert "Not for the proxy. Reader flag on revision 1, by rui" in words(await decider.get(url))
    authors = words(await (await team.org.browser("wren")).get(approval["url"]))
    assert ("1 reader flag" in authors, "Not for the proxy." in authors) == (True, False)


@pytest.mark.parametrize("asked", [False, True])
@pytest.mark.parametrize(("choice", "becomes"), [("retire", "retired"), ("keep", "active")])
async def test_restoring_asks_what_becomes_of_the_successor(team, asked, choice, becomes):
    old, new = await superseded(team)
    page = await team.maintainer.get(f"/memories/{old['id']}")
    action = f"{page.url.path}/restore"
    if asked:
        writer = await team.org.browser("wren")
        form = form_at(await writer.get(page.url.path), "/ask-to-restore")
        await writer.post(f"{page.url.path}/ask-to-restore", **form, note="Timers drift.")
        assert re.search("Restorations 1.*Cron Timers drift. to restore", words(await team.maintainer.get("/reviews")))
        assert 'type="checkbox"' not in (await team.maintainer.get("/reviews/together")).text
        action = link(await team.maintainer.get(page.url.path), "request to restore")
        page = await team.maintainer.get(action)
        assert "Restore this memory" in words(page)
    assert re.search("What becomes of the successor.*Timers", words(page))
    form = form_at(page, action) | {"decision": "approve"}
    assert (await team.maintainer.post(action, **form)).status_code == 400
    assert await statuses(team, old, new) == ["superseded", "active"]
    for _ in range(2):
        assert (await team.maintainer.post(action, **form, replacement=choice)).status_code == 200
    if choice == "keep":
        assert "both were kept" in words(await team.maintainer.post(action, **form, replacement="retire"))
    assert await statuses(team, old, new) == ["active", becomes]


async def test_restoring_a_promoted_memory_says_who_can_retire_its_copy(team):
    await team.org.user("ada", "", "maintainer")
    memory = await team.approved("A rule.")
    await (await team.org.browser("ada")).approve((await team.writer.promote(id=memory["id"], revision=1))["review"])
    page = await team.maintainer.get(f"/memories/{memory['id']}")
    assert f"Only a maintainer of {team.org.name} can retire it. Keep both" in words(page)
    action, form = f"{page.url.path}/restore", form_at(page, "/restore")
    assert (await team.maintainer.post(action, **form, replacement="retire")).status_code == 403
    assert "still active too" in words(await team.maintainer.post(action, **form, replacement="keep"))


async def test_a_void_review_says_why_and_where_its_request_went(team):
    memory = await team.note("Draft 1.")
    first = await team.writer.ask_review(memory)
    for revision in (1, 2):
        last = (await team.writer.update(id=memory["id"], expected_revision=revision, body=f"{revision}."))["review"]
    page = await team.maintainer.get(first["url"])
    assert re.search("Its request moved.*Revised , revision 2", words(page))
    assert link(page, "Go to the open review") == f"/reviews/{last['id']}"
    await team.writer.retire(id=memory["id"], expected_revision=3)
    assert "can decide nothing. The memory was retired." in words(await team.maintainer.get(last["url"]))

    rule = await team.approved("A rule.")
    waiting = (await team.writer.retire(id=rule["id"], expected_revision=1))["review"]
    await team.writer.update(id=rule["id"], expected_revision=1, body="A better rule.")
    writer = await team.org.browser("wren")
    assert "opens again by itself" in words(await writer.get(waiting["url"]))
    assert (await team.maintainer.post(f"{waiting['url']}/take-back")).status_code == 403
    assert "Its author took it back." in words(await writer.post(f"{waiting['url']}/take-back"))


async def test_every_content_field_is_edited_and_compared(team):
    def sample(name, field, turn):
        by_shape = {"choice": field.choices[turn : turn + 1], "date": [f"203{turn}-01-01"]}
        return by_shape.get(field.shape, [f"{name}{turn}"])[0]

    typed = {name: field for name, field in FIELDS.items() if field.shape not in ("triggers", "spec", "files")}
    first, second = ({name: sample(name, field, turn) for name, field in typed.items()} for turn in (0, 1))
    here = (await team.maintainer.post("/new", scope=team.scope, **first)).url.path
    page = await team.maintainer.get(f"{here}/edit")
    assert all(f'name="{name}"' in page.text and first[name] in page.text for name in typed)
    await team.maintainer.post(f"{here}/edit", **hidden_values(page), **second)
    assert (await team.maintainer.get(f"{here}/history")).text.count("<ins>") == len(typed) + 1  # and the legend
    assert wrong_field(await team.maintainer.post("/new", scope=team.scope, body="A.", kind="other")) == "kind"


async def test_reasons_stay_in_history(team):
    memory = await team.note("First.")
    here = f"/memories/{memory['id']}"
    await team.maintainer.reject(await team.writer.ask_review(memory), "Too vague.")
    await team.writer.update(id=memory["id"], expected_revision=1, body="Second.")
    await team.maintainer.post(f"{here}/retire", revision=2, why="The service is gone.")
    await team.maintainer.post(f"{here}/restore", revision=2)
    assert re.search("Restored.*The service is gone.*Too vague.", words(await team.maintainer.get(f"{here}/history")))


async def test_the_audit_log_says_who_approved_by_title_or_short_id(team):
    memory = await team.approved("Text.", title="Rotate the signing keys")
    await team.approved("Another.")
    for target in ("Signing Keys", memory["id"][:8]):
        text = words(await team.maintainer.get("/audit", target=target, action="memory.approved"))
        assert re.findall(r"(\w+) \(browser\) memory.approved \S+ (\w+ .*?) approved_via", text) == [
            ("mai", f"{memory['id'][:8]} Rotate the signing keys")
        ]


async def test_a_maintainer_pins_into_the_brief_and_is_told_when_rules_do_not_fit(team):
    memory, writer = await team.approved("Deploy on weekdays.", kind="fact"), await team.org.browser("wren")
    pin = f"/memories/{memory['id']}/pin"

    async def is_a_rule():
        return "body" in (await team.reader.brief(scope=team.scope))["results"][0]

    assert ((await writer.post(pin, revision=1, pinned="yes")).status_code, await is_a_rule()) == (403, False)
    page = await team.maintainer.post(pin, **form_at(await team.maintainer.get(pin.removesuffix("/pin")), "/pin"))
    assert (words(page).startswith("Pinned."), await is_a_rule()) == (True, True)
    await team.maintainer.post(pin, **form_at(page, "/pin"))
    assert not await is_a_rule()

    await team.org.grant("mai", "data", "maintainer")
    assert "do not fit" not in words(await team.maintainer.get("/dashboard"))
    await team.approved("It holds. " * 4000, title="A long rule", kind="convention")
    for scope in ("", team.scope):
        text = words(await team.maintainer.get("/dashboard", scope=scope))
        assert re.findall(r"rules of (\S+) do not fit.*?Left out: A long rule", text) == [team.scope]
    assert "do not fit" in words(await team.maintainer.post(pin, revision=1, pinned="yes"))
    assert "do not fit" not in words(await writer.get("/dashboard"))


@pytest.mark.parametrize("name", ["mai", "rui"])
async def test_each_count_on_a_dashboard_opens_a_list_of_that_many(cairn, team, name):
    await team.org.grant("wren", "web/api", "writer")
    await team.org.grant("mai", "web/api", "maintainer")
    for scope in (team.scope, team.org / "web/api"):
        due = await team.writer.write("Due.", scope, review_by="2020-01-01", kind="lesson")
        await team.writer.ask_review(due)
        await team.writer.flag(id=(await team.writer.write("Doubted.", scope))["id"], revision=1, reason="Wrong.")
    await cairn.sql("UPDATE memories SET updated_at = '2020-01-01' WHERE id = %(id)s::uuid", id=due["id"])
    await team.maintainers_agent.write("Mine, and due.", review_by="2020-01-01")
    person = await team.org.browser(name)
    for scope in ("", team.scope):
        main = (await person.get("/dashboard", scope=scope)).text.partition("<main")[2]
        counts = re.findall(r'href="(/(?:memories|reviews)(?:\?[^"]*)?)">(?:<span[^>]*>|[a-z]+ )?(\d+)', main)
        assert len(counts) == 7
        for href, count in counts:
            assert (await person.get(html.unescape(href))).text.count("<li data-row") == int(count), href
