"""Caps on an organization's calls and storage, in an instance of its own, since they reach every organization."""

import json

import pytest

from cairn_db.operator import status
from cairn_db.operator.purge import purge
from cairn_identity.actions import scopes
from tests.support.instance import new_team, running_instance
from tests.tables.making import Table
from tools.processes import free_address

LIMIT = 10_000
CALLS = 40  # four seconds' worth


@pytest.fixture(scope="module")
async def cairn(tmp_path_factory, migrated_database):
    caps = {"org_storage_limit": "10kB", "org_rate_limit": CALLS / 4, "metrics_listen": (metrics := free_address())}
    data = tmp_path_factory.mktemp("caps") / "data"
    async with running_instance(data, migrated_database(), embedder="none", **caps) as instance:
        instance.metrics_url = f"http://{metrics}/metrics"
        yield instance
    assert "Traceback" not in instance.log()


async def refusals(cairn, limit):
    text = (await cairn.http.get(cairn.metrics_url)).text
    return float(text.partition(f'cairn_limited_calls_total{{limit="{limit}"}} ')[2].split()[0])


async def test_a_full_organization_takes_no_new_text_until_room_is_freed(cairn, team):
    async def stored():
        return (await status.status(cairn.db))["largest_orgs"].get(team.org.name, 0)

    await team.org.grant("mai", "", "maintainer")
    rule = await team.approved("é" * 1000, title="Rule", tags=["ab"], anchors=["a.py"])
    assert await stored() == 2010
    own = await team.reader.write("x" * (LIMIT - 2010 - 3), title="Own")
    assert await stored() == LIMIT and await refusals(cairn, "org_storage") == 0

    for tool, arguments in (
        ("memory_create", {"body": "More."}),
        ("memory_create", {"body": "More.", "scope": team.scope, "request_review": True}),
        ("memory_update", {"id": rule["id"], "expected_revision": 1, "body": "Less."}),
    ):
        refusal = await team.writer.refusal(tool, **arguments)
        assert (refusal["error"], "CAIRN_ORG_STORAGE_LIMIT" in refusal["message"]) == ("invalid_state", True)
    change = json.dumps({"action": "create", "content": {"body": "More."}})
    (result,) = (await team.writer.call("import_apply", scope=team.scope, changes=[change]))["results"]
    assert "no room" in result["message"]
    page = await team.maintainer.post("/new", scope=team.scope, body="Typed by hand.", kind="fact")
    assert "no room" in page.text and "Typed by hand." in page.text
    assert await refusals(cairn, "org_storage") == 5

    assert (await team.reader.write("x" * (LIMIT - 2013), title="Own"))["id"] == own["id"]  # a retry
    await team.maintainer.approve((await team.writer.promote(id=rule["id"], revision=1))["review"])
    await (await new_team(await cairn.org())).note("Another organization has its own room.")
    await purge(cairn.db, own["id"])
    assert await stored() == 2 * 2010
    await scopes.delete_scope(cairn.db, None, team.scope)
    assert await stored() == 2010
    await team.writer.write("More.")


async def test_an_organizations_principals_share_its_rate(cairn, team):
    other = await (await cairn.org()).user("calm")
    for number in range(100 * CALLS):
        if (last := await (team.writer, team.reader)[number % 2].post("ping")).status_code != 200:
            break
    assert (last.status_code, number >= CALLS, last.headers["Retry-After"]) == (429, True, "1")
    assert "CAIRN_ORG_RATE_LIMIT" in last.json()["message"]
    assert (await other.post("ping")).status_code == 200
    assert await refusals(cairn, "org_rate") == 1


async def test_models_that_are_off_on_purpose_raise_no_alert(cairn, team):
    await team.note("Pelicans fish at dawn.")
    assert "CAIRN_EMBEDDER=none" in (await team.reader.search(query="pelicans"))["degraded"]
    lines = (await cairn.http.get(cairn.metrics_url)).text.splitlines()
    assert [float(line.split()[-1]) for line in lines if line.startswith("cairn_degraded_searches_total")] == [0]


async def test_rows_and_their_past_count_against_the_cap(team):
    table = await Table.made(team.writer, team.scope, [{"name": "a", "tier": "x" * 6000}])
    large = [{"name": "a", "tier": "y" * 6000}]
    assert (await table.refusal("write", rows=large))["cap"] == "org_storage"
    upload = (await table.call("upload_begin"))["upload"]
    assert (await team.writer.refusal("table_upload_stage", upload=upload, rows=large))["cap"] == "org_storage"
    assert (await team.writer.refusal("memory_create", body="z" * 6000))["cap"] == "org_storage"
    assert (await table.write({"name": "b"}, delete=large))["total"] == 1


async def test_evidence_counts_against_the_cap(cairn, team):
    rule = await team.note("Pin versions.", kind="convention")

    def evidence(links):
        return {"id": rule["id"], "pulls": 1, "links": [f"https://git.example/{n}/{'x' * 400}" for n in range(links)]}

    assert (await team.writer.refusal("learn_evidence", **evidence(30)))["cap"] == "org_storage"
    for links in (20, 15):
        await team.writer.call("learn_evidence", **evidence(links))
    assert (await team.writer.refusal("memory_create", body="z" * 6000))["cap"] == "org_storage"
    await purge(cairn.db, rule["id"])
    await team.writer.write("z" * (LIMIT - 3), title="Own")
