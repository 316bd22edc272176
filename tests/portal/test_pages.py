"""Browsing, writing, managing and dashboards, as a browser without JavaScript."""

import csv
import io
import re

import psycopg
import pytest

from cairn_core.proofs import cookie_proof, token_proof
from cairn_identity.actions import scopes
from tests.support.pages import hidden_values, link, secret, words, wrong_field


@pytest.fixture
async def admin(team):
    await team.org.user("ada", "", "maintainer")
    return await team.org.browser("ada")


async def test_an_empty_instance_shows_how_to_connect(cairn, team):
    text = words(await team.maintainer.get("/"))
    assert all(said in text for said in (cairn.mcp_url, "Claude Code", "Codex", "Cursor", "VS Code", "Gemini CLI"))
    await team.note("A note.")
    assert (await team.maintainer.get("/")).url.path == "/dashboard"


async def test_the_queue_counts_and_filters_requests_flags_and_dates(team):
    await team.writer.ask_review(await team.note("Proposed."))
    await team.note("Overdue.", review_by="2020-01-01")
    await team.note("Not due.", review_by="2999-01-01")
    await team.reader.flag(id=(await team.note("Doubted."))["id"], revision=1, reason="Wrong.")
    await team.writer.retire(id=(await team.approved("Ending."))["id"], expected_revision=1)
    counts = "All 4 Approvals 1 Supersessions 0 Retirements 1 Promotions 0 Flags 1 Review dates 1"
    assert counts in words(await team.maintainer.get("/reviews"))
    for asked, titles in [
        ({"type": "overdue"}, ["Overdue."]),
        ({"raised_by": "Wren"}, ["Proposed.", "Ending."]),
        ({"scope": team.org.name, "offset": 3}, ["Ending."]),
        ({"scope": team.org / "we"}, []),
    ]:
        assert re.findall(r'id="item-[^>]*>(.*?)<', (await team.maintainer.get("/reviews", **asked)).text) == titles
    assert "Nothing is waiting" in words(await (await team.org.browser("wren")).get("/reviews"))


async def test_only_a_maintainer_sees_a_flags_reason_and_resolves_those_shown(team):
    memory, writer = await team.note("Pool size is 10."), await team.org.browser("wren")
    here = f"/memories/{memory['id']}"
    await team.reader.flag(id=memory["id"], revision=1, reason="Unreviewed words.")
    lists = ("/memories", "/memories?query=pool", "/dashboard", "/audit", f"{here}/history")
    for person, paths in ((writer, (*lists, here, "/reviews")), (team.maintainer, lists)):
        for path in paths:
            assert "Unreviewed words" not in (await person.get(path)).text
    assert "1 reader flag" in words(await writer.get(here))
    page = await team.maintainer.get(here)
    assert "Unreviewed words." in words(page)
    await team.writer.flag(id=memory["id"], revision=1, reason="A later one.")
    assert (await writer.post(f"{here}/resolve", flags=hidden_values(page)["flags"])).status_code == 403
    text = words(await team.maintainer.post(f"{here}/resolve", flags=hidden_values(page)["flags"]))
    assert ("Unreviewed words." in text, "A later one." in text) == (False, True)


async def test_a_maintainer_withdraws_retires_and_restores_and_a_writer_only_asks(team):
    memory, writer = await team.approved("A rule."), await team.org.browser("wren")
    here = f"/memories/{memory['id']}"

    async def after(person, verb):
        await person.post(f"{here}/{verb}", revision=1)
        now = await team.reader.read(memory)
        return now["status"], now["trust"]

    assert await after(writer, "withdraw") == await after(writer, "retire") == ("active", "approved")
    assert await after(team.maintainer, "retire") == await after(writer, "restore") == ("retired", "approved")
    assert await after(team.maintainer, "restore") == ("active", "approved")
    await team.maintainer.reject((await team.writer.update(id=memory["id"], expected_revision=1, body="No."))["review"])
    assert await after(team.maintainer, "withdraw") == await after(writer, "approve") == ("active", "unverified")
    assert await after(team.maintainer, "approve") == ("active", "approved")


async def test_a_conflict_keeps_what_was_typed_and_the_other_edit(team):
    memory = await team.note("First text.", title="Old title", tags=["a,b"], source="A chat.")
    edit = f"/memories/{memory['id']}/edit"
    form = hidden_values(await team.maintainer.get(edit)) | {"title": "Old title", "tags": "a,b", "source": ""}
    await team.writer.update(id=memory["id"], expected_revision=1, title="Their title")
    page = await team.maintainer.post(edit, **form, body="My\r\ntext.")
    assert page.status_code == 409
    assert "My\ntext.</textarea>" in page.text
    assert 'value="Their title"' in page.text
    await team.maintainer.post(edit, **form | hidden_values(page) | {"title": "Their title", "body": "My\r\ntext."})
    now = await team.reader.read(memory)
    assert (now["revision"], now["title"], now["body"], now["tags"]) == (3, "Their title", "My\ntext.", ["a,b"])
    assert not now.get("source")


@pytest.mark.parametrize(
    ("field", "bad"),
    [("title", "t" * 301), ("body", "é" * 300_000), ("review_by", "soon"), ("anchors", "/etc"), ("scope", "no/where")],
    ids=lambda value: value[:9],
)
async def test_a_refused_form_names_the_field_and_loses_nothing(team, field, bad):
    form = {"scope": team.scope, "title": "Kept title", "body": "Kept body", "tags": "kept, tags"} | {field: bad}
    page = await team.maintainer.post("/new", **form)
    assert (page.status_code, wrong_field(page)) == (400, field)
    assert all(text in page.text for text in form.values())
    assert (await team.maintainers_agent.list())["total"] == 0


async def test_lists_page_with_exact_totals_and_go_back_in_time(cairn, team):
    first = await team.note("The early text.", title="First")
    (row,) = await cairn.sql("SELECT utc(clock_timestamp()) AS now")
    await team.writer.update(id=first["id"], expected_revision=1, body="The late text.")
    for number in range(21):
        await team.maintainers_agent.write(f"Mine {number}.")
    page = await team.maintainer.get("/memories")
    assert "22 memories in all" in words(page)
    assert f"First The late text. unverified {team.scope}" in words(await team.maintainer.get(link(page, "Next")))
    assert "1 memory in" in words(await team.maintainer.get("/memories", scope=team.scope, only="yes"))
    past = await team.maintainer.get("/memories", as_of=row["now"])
    assert "1 memory in" in words(past)
    assert "The early text." in words(await team.maintainer.get(link(past, "<bdi>First")))
    for query, count in (("early texts", "1 memory"), ("late text", "0 memories")):
        assert count in words(await team.maintainer.get("/memories", query=query, as_of=row["now"]))


async def test_a_search_has_more_pages_and_readable_snippets(team):
    for number in range(23):
        await team.note(f"## Wombats\n\n**Burrow** {number} is [mapped](https://example.com).", title=f"Note {number}")
    await team.org.instance.embedded()  # or the order could change between the pages
    first = await team.maintainer.get("/memories", query="wombat burrow")
    second = await team.maintainer.get(link(first, "Next"))
    assert ("Matches 21 to 23" in words(second), ">Next<" in second.text) == (True, False)
    found = re.findall(r"Burrow (\d+) is mapped\.", words(first) + words(second))
    assert sorted(map(int, found)) == list(range(23))


async def test_history_shows_diffs_and_the_chain(team):
    first = await team.note("Use cron.", title="One")
    await team.writer.update(id=first["id"], expected_revision=1, body="Use timers.")
    form = hidden_values(await team.maintainer.get("/new", supersedes=first["id"]))
    second = (await team.maintainer.post("/new", **form, title="Two", body="Use a queue.")).url.path.split("/")[-1]
    await team.note("Use a scheduler.", title="Three", supersedes=second, supersedes_revision=1)
    assert "<del>cron</del><ins>timers</ins>" in (await team.maintainer.get(f"/memories/{first['id']}/history")).text
    chain = words(await team.maintainer.get(f"/memories/{second}/history")).partition("Chain")[2]
    assert re.findall("One|Two|Three", chain) == ["One", "Two", "Three"]


async def test_a_personal_memory_is_shared_from_its_page(team):
    page = await team.maintainer.post("/new", scope="personal", body="Mine, at first.", ask_review="yes")
    assert (await team.reader.list())["total"] == 0
    assert "Shared." in words(await team.maintainer.post(f"{page.url.path}/promote", revision=1, scope=team.scope))
    assert (await team.reader.list())["results"][0]["author"]["via"] == "browser"


async def test_an_invitation_only_makes_a_new_user(cairn, team, admin):
    taken = await admin.post("/people", name="Mai", email="mai@example.com")
    assert (wrong_field(taken), "/sign-in/" in taken.text) == ("name", False)
    assert (await team.maintainer.post("/people", name="nia")).status_code == 403
    nia = await cairn.person().sign_in(secret(await admin.post("/people", name="nia")))
    assert (await nia.get("/scopes/personal")).status_code == 200
    assert wrong_field(await admin.post("/people/nia/disable", confirmation="no")) == "confirmation"
    await admin.post("/people/nia/disable", confirmation="nia")
    assert (await nia.get("/scopes/personal")).status_code == 401


async def test_the_last_admin_stays(team, admin):
    scope = f"/scopes/{team.org.name}/-"
    for path, form in [
        (f"{scope}/revoke", {"member": "ada"}),
        (f"{scope}/grant", {"name": "ada", "role": "writer"}),
        ("/people/ada/disable", {"confirmation": "ada"}),
    ]:
        assert "no admin" in words(await admin.post(path, **form))
    await admin.post(f"{scope}/grant", name="mai", role="maintainer")
    assert (await admin.post(f"{scope}/revoke", member="ada")).url.path == "/scopes"


async def test_a_scope_is_created_explained_and_deleted(team, admin):
    here = f"/scopes/{team.scope}"
    assert (await admin.post("/scopes", parent=team.scope, name="Check Out")).url.path == f"{here}/check-out"
    await team.org.user("pia", "web/check-out")
    await team.org.grant("rui", "", "writer", cascade=True)
    text = words(await admin.get(here))
    assert "mai maintainer Granted here." in text
    assert f"pia reader A writer of {team.scope}/check-out reads its ancestors." in text
    assert f"rui writer Granted here. The grant on {team.org.name} cascades." in text
    memory = await team.note("Doomed.")
    assert wrong_field(await admin.post(f"{here}/-/delete", confirmation="web")) == "confirmation"
    assert await team.writer.read(memory)
    await admin.post(f"{here}/-/delete", confirmation=team.scope)
    assert (await team.writer.refusal("memory_get", id=memory["id"]))["error"] == "not_found"


async def test_a_tokens_description_reaches_briefs_once_confirmed(team):
    await team.org.grant("mai", "web", "maintainer", cascade=True)
    coordinator, path = await team.org.token("mai", coordinator=True), f"{team.scope}/ads"
    await scopes.create_scope(team.org.db, token_proof(coordinator.token), path, "Written by a token.")
    assert "Written by a token." not in str(await coordinator.brief(scope=path))
    assert "A token wrote this description" in words(await team.maintainer.get(f"/scopes/{path}"))
    await team.maintainer.post(f"/scopes/{path}/-/describe", description="Written by a token.")
    assert "Written by a token." in str(await coordinator.brief(scope=path))


@pytest.mark.parametrize("agent", ["", "ci-bot"])
async def test_tokens_are_made_shown_once_and_revoked(cairn, team, agent):
    await team.maintainer.post(f"/scopes/{team.scope}/-/agents", agent="ci-bot")
    made = cairn.agent(secret(await team.maintainer.post("/tokens", agent=agent, name="nightly", expires="1d")))
    assert (await made.write("A note.", team.scope))["author"] == {
        "name": agent or "mai",
        "via": "token",
        "client": "nightly",
    }
    page = await team.maintainer.get("/tokens", agent=agent)
    assert made.token not in page.text
    revoke, writer = re.search('action="(.*?)"', page.text.partition("nightly")[2])[1], await team.org.browser("wren")
    assert (
        (await writer.get("/tokens", agent=agent or "mai")).status_code
        == (await writer.post(revoke)).status_code
        == 404
    )
    await team.maintainer.post(revoke, agent=agent)
    assert (await made.post("tools/list")).status_code == 401


async def test_the_audit_log_filters_exports_and_keeps_personal_rows_private(cairn, team, admin):
    formula = await team.org.token("wren", client='=HYPERLINK("x")')
    shared, private = await formula.write("Shared.", team.scope), await formula.write("Private.")

    async def exported(person, **asked):
        return list(csv.DictReader(io.StringIO((await person.get("/audit.csv", **asked)).content.decode("utf-8-sig"))))

    (row,) = await exported(admin, action="memory", actor="wren", scope=team.org.name, since="2020-01-01")
    assert (row["target"], row["action"], row["client"]) == (shared["id"], "memory.created", '\'=HYPERLINK("x")')
    assert [row["target"] for row in await exported(await team.org.browser("wren"))] == [private["id"]]
    assert await exported(admin, before="2020-01-01") == []
    await cairn.sql(
        "SELECT record_audit(caller(), id, 'scope.described', n::text) FROM scopes, generate_series(1, 2100) n "
        "WHERE path = %(path)s",
        path=team.scope,
    )
    rows = await exported(team.maintainer, action="scope.described")
    assert [row["target"] for row in rows] == [str(number) for number in range(2100, 0, -1)]
    older = await admin.get(link(await admin.get("/audit", action="scope.described"), "Next"))
    assert re.search(r"<bdi>(\d+)</bdi>", older.text)[1] == "2050"


async def test_an_overview_counts_one_scope(cairn, team):
    await team.approved("Approved.", review_by="2020-01-01")
    review = await team.writer.ask_review(await team.note("Cited.", source="https://example.com"))
    old = await team.note("Old.")
    await team.maintainers_agent.write("Personal.")
    await cairn.sql(
        "UPDATE memories SET updated_at = now() - interval '200 days' WHERE id = %(id)s::uuid", id=old["id"]
    )
    text = words(await team.maintainer.get("/dashboard", scope=team.scope))
    assert "3 active 1 awaiting review 0 flagged 1 past the review date" in text
    assert "approved 1 cited 1 unverified 1" in text
    assert "Under a day 1 1 to 6 days 0" in text
    assert "1 past their review date, 1 unchanged for 180 days. Approved." in text
    await team.maintainer.approve(review)
    assert "4 active 0 awaiting review" in words(await team.maintainer.get("/dashboard"))


async def test_a_shared_tile_runs_under_its_viewers_permissions(team):
    await team.org.grant("mai", "secret-plans", "maintainer")
    await team.maintainers_agent.write("Buy the rival.", team.org / "secret-plans", kind="decision")
    await team.note("Use tabs.", kind="decision")
    for view in (
        {"title": "Decisions", "kinds": "decision"},
        {"title": "Counts", "group_by": "scope"},
        {"title": "Next door", "scope": team.org / "secret-plans", "query": "rival"},
    ) * 2:
        page = await team.maintainer.post("/dashboard/views", kept_in=team.scope, pinned="yes", **view)
    assert words(page).count("Buy the rival.") == 2
    reader = await team.org.browser("rui")
    theirs = await reader.get("/dashboard", scope=team.scope)
    assert "Decisions 1 memory" in words(theirs)
    assert "Next door This view shows a scope that is not open to you." in words(theirs)
    assert not re.search("rival|secret-plans", theirs.text)

    view = re.search('action="(/dashboard/views/[^/]*)/pin"', page.text)[1]
    assert (await reader.post(f"{view}/delete")).status_code == 403
    assert (await reader.post("/dashboard/views", kept_in=team.scope, title="Mine")).status_code == 403
    assert "Decisions Kept in" in words(await team.maintainer.post(f"{view}/pin", pinned=""))
    assert "Decisions" not in words(await team.maintainer.post(f"{view}/delete"))


async def test_postgresql_guards_saved_views(cairn, team):
    await team.maintainer.post("/dashboard/views", kept_in=team.scope, title="Shared")
    await team.maintainer.post("/dashboard/views", kept_in="personal", title="Private")
    maintainer, writer = cookie_proof(team.maintainer.cookie), cookie_proof((await team.org.browser("wren")).cookie)
    with psycopg.connect((await cairn.logins())["memory"], autocommit=True) as sql:

        def run(proof, statement):
            with sql.transaction():
                sql.execute("SELECT cairn.enter(%s)", [proof])
                return sorted(title for (title,) in sql.execute(statement))

        assert run(maintainer, "SELECT title FROM saved_views") == ["Private", "Shared"]
        assert run(writer, "SELECT title FROM saved_views") == ["Shared"]
        assert run(token_proof(team.maintainers_agent.token), "SELECT title FROM saved_views") == []
        assert run(writer, "DELETE FROM saved_views RETURNING title") == []
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            run(maintainer, "UPDATE saved_views SET created_by = 'wren' RETURNING title")
