"""Tables in the portal, and tiles wherever they are pinned from."""

import html
import json
import re

import psycopg
import pytest

from cairn_core.proofs import token_proof
from tests.support.browsers import press, serious_violations, signed_in
from tests.support.pages import form_at, link, words, wrong_field
from tests.tables.making import Table

ROWS = [
    {"name": "payments", "tier": "gold", "cost": "1200.10", "pods": 3},
    {"name": "<b>search</b>", "tier": "gold", "cost": "310.20"},
    {"name": "=mail", "tier": "iron", "cost": 5},
]
HERE = "/tables/services"


@pytest.fixture
async def table(team):
    return await Table.made(team.writer, team.scope, ROWS)


async def upload(person, name, content, **fields):
    fields = {"csrf_token": person.csrf_token, **fields}
    return await person.http.post("/import-table", data=fields, files={"file": (name, content.encode())})


async def test_a_file_is_uploaded_whole_or_not_at_all(team):
    content, place = "name;due\na;01/02/2026\n\nb;\n", {"scope": team.scope, "key": "name"}
    refused = await upload(team.maintainer, "due.csv", content, **place)
    assert "'due' is ambiguous" in words(refused) and wrong_field(refused) == "dates"
    refused = await upload(team.maintainer, "due.csv", content + "a;\n", dates="day-first", **place)
    assert "Row 5 has the same key as row 2" in words(refused)
    assert (await team.writer.refusal("table_query", table="due"))["error"] == "not_found"
    assert "name key string due date" in words(
        await upload(team.maintainer, "due.csv", content, dates="day-first", **place)
    )
    assert (await team.writer.call("table_query", table="due"))["rows"][0]["due"] == "2026-02-01"
    assert (await upload(await team.org.browser("rui"), "due.csv", "name\nc\n", **place)).status_code == 403


async def test_the_grid_filters_sorts_sums_and_downloads(team, table):
    person, gold = team.maintainer, {"field0": "tier", "op0": "is", "value0": "gold"}
    assert "services" in words(await person.get("/tables"))
    page = await person.get(HERE, **gold, sort="cost")
    assert f"Edit <b>search</b> gold 310.2 {team.scope} wren" in words(page) and "<b>" not in page.text
    assert words(page).index("<b>search") < words(page).index("payments") and "=mail" not in words(page)
    assert "1,510.3 sum of cost" in words(await person.get(HERE, **gold, metric="sum", of="cost"))
    assert "gold 2 iron 1" in words(await person.get(HERE, group="tier", sort="name"))
    wrong = await person.get(HERE, field0="cost", value0="much")
    assert wrong.status_code == 400 and "must be a number" in words(wrong)
    assert '"\'=mail","iron",5,' in (await person.get(f"{HERE}/rows.csv")).text
    assert "Edit" not in words(await (await team.org.browser("rui")).get(HERE))
    assert "services" in words(await person.get("/tables/memories"))
    await team.org.user("out")
    assert (await (await team.org.browser("out")).get(HERE)).status_code == 404


async def test_two_people_edit_a_row_and_a_deleted_one_comes_back(team, table):
    person = team.maintainer
    drawn = form_at(await person.get(link(await person.get(HERE), "Edit")), "/row")
    typed = drawn | {"cell-tier": "gold", "cell-cost": "1200.1", "cell-pods": "4"}
    await table.write({"name": "payments", "cost": 7})
    assert "must be a whole number" in words(await person.post(f"{HERE}/row", **typed | {"cell-pods": "many"}))
    for _ in range(2):
        assert "Edit payments gold 7 4" in words(await person.post(f"{HERE}/row", **typed))
    clash = await person.post(f"{HERE}/row", **typed | {"cell-cost": "8"})
    assert clash.status_code == 409 and "changed cost to “7”" in words(clash)
    assert (
        await person.post(f"{HERE}/row", scope=team.scope, **{"cell-name": "payments", "cell-pods": "9"})
    ).status_code == 409
    assert "Edit new" in words(await person.post(f"{HERE}/row", scope=team.scope, **{"cell-name": "new"}))

    assert "payments" not in words(await person.post(f"{HERE}/row/delete", **drawn))
    assert "was deleted while" in words(await person.post(f"{HERE}/row", **typed))
    past = await person.get(f"{HERE}/past", scope=team.scope)
    assert "Edit payments gold 7 4" in words(await person.post(f"{HERE}/past", **form_at(past, "/past")))


async def test_a_table_is_made_and_its_fields_are_changed(team):
    person, fields = (
        team.maintainer,
        {"name": "on call?", "field0": "who", "key0": "yes", "field2": "n", "type2": "integer"},
    )
    assert 'value="do_not_contact"' in (await person.get("/new-table", name="contacts")).text
    grid = await person.post("/new-table", scope=team.scope, **fields)
    await team.writer.call("table_write", table="on call?", scope=team.scope, rows=[{"who": "a", "n": 2}])
    page = await person.get(html.unescape(link(grid, "Fields")))
    drawn, address = form_at(page, "/fields") | fields, "/tables/on%20call%3F/fields"
    assert (await person.post(address, **drawn | {"type2": "date"})).status_code in (400, 409)
    assert "who n since" in words(await person.post(address, **drawn, field3="since", type3="date"))
    assert "changed meanwhile" in words(await person.post(address, **drawn, field3="other"))


async def test_a_tile_runs_as_its_viewer(cairn, team, table):
    org = team.org
    await org.grant("mai", "", "maintainer")
    outsider = await org.user("out", "", "writer")
    asked = {"scope": org.name, "metric": "sum", "of": "cost"}
    pins = [
        asked | {"data_scope": team.scope},
        asked | {"data_scope": team.scope, "group_by": ["tier"], "title": "Costs"},
    ]
    replies = [await team.maintainers_agent.rest("POST", f"{HERE}/pin", json=pin) for pin in (*pins, pins[0])]
    assert [reply.status_code for reply in replies] == [201, 201, 200]
    first, second = (reply.json()["tile"]["id"] for reply in replies[:2])
    assert re.search("1,515.3 .* Costs .* gold 1,510.3 iron 5", words(await team.maintainer.get("/dashboard")))

    page, listed = await (await org.browser("out")).get("/dashboard"), await outsider.call("tile_list")
    assert words(page).count("You cannot read this tile's data") == 2
    assert not any(word in page.text + json.dumps(listed) for word in (team.scope, "services", "cost", "gold"))
    hidden, absent = [await outsider.refusal("table_pin", table="memories", data_scope=org / p) for p in ("web", "no")]
    assert hidden == absent | {"destination": team.scope}

    assert (await outsider.call("tile_arrange", tile=second, position=1, wide=True))["tile"]["wide"]
    assert [tile["id"] for tile in (await team.reader.call("tile_list", scope=org.name))["results"]] == [second, first]
    assert (await team.reader.refusal("tile_arrange", tile=first, position=1))["error"] == "forbidden"
    assert (await outsider.refusal("tile_unpin", tile=first))["error"] == "forbidden"
    await team.maintainers_agent.call("tile_unpin", tile=first)
    assert "tile.unpinned" in words(await team.maintainer.get("/audit"))
    assert (await table.refusal("pin", shape="line"))["allowed"] == ["table", "number"]

    own = (await team.reader.call("table_pin", table="services", data_scope=team.scope))["tile"]
    assert (await team.writer.refusal("tile_unpin", tile=own["id"]))["error"] == "not_found"
    with psycopg.connect((await cairn.logins())["memory"]) as sql:
        sql.execute("SELECT cairn.enter(%s)", [token_proof(team.reader.token)])
        assert sql.execute("SELECT count(*) FROM tiles").fetchone() == (2,)
        assert sql.execute("UPDATE tiles SET wide = true RETURNING id::text").fetchall() == [(own["id"],)]


async def test_a_chart_is_pinned_and_arranged_in_a_browser(chromium, team, table):
    await team.maintainers_agent.call("table_pin", table="services", group_by=["pods", "tier"], shape="line")
    async with signed_in(chromium, team.org, "mai", javascript=True) as page:
        await page.goto(HERE)
        assert await serious_violations(page) == []
        await page.get_by_text("Filter and sum").click()
        for label, choice in (("Work out", "sum"), ("Of", "cost"), ("For each", "tier")):
            await page.get_by_label(label, exact=True).select_option(choice)
        await press(page, "Apply")
        await press(page, "Pin to a dashboard", "link")
        assert "1,510.3" in await press(page, "Pin")
        await press(page, "Earlier")
        await press(page, "Widen")
        assert "sum of cost" in await page.inner_text(".tiles > .whole-row:first-child")
        assert await serious_violations(page) == []
