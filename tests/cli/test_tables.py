"""`cairn table`, and the table `owners` that `cairn import` fills."""

import json

from tests.tables.making import Table

SERVICES = "Our services\n\nname;owner;tier;cost\npayments;dana;gold;1.200,10\nsearch;=omar;gold;310,20\nmail;;iron;5\n"
CATALOG = """\
apiVersion: backstage.io/v1alpha1
kind: Component
metadata: {name: payments, description: Takes cards.}
spec: {owner: "group:billing", lifecycle: production}
---
kind: Location
metadata: {name: more}
"""


async def test_a_file_goes_in_is_queried_and_comes_out(work, team):
    work.write({"services.csv": SERVICES})
    in_scope = ("--scope", team.scope)
    assert "would go into the new" in (await work.run("table", "import", "services.csv", "--dry-run", *in_scope)).out
    ran = await work.run("table", "import", "services.csv", "--key", "name", *in_scope)
    assert "name (string, key)" in ran.out and "cost (number)" in ran.out and "3 inserted" in ran.out

    gold = ("table", "query", "services", "--where", "tier=gold")
    assert (await work.run(*gold, "--metric", "sum", "--of", "cost")).out == "1510.3\n"
    assert (await work.run(*gold, "--sort", "cost:desc", "--select", "name")).out.split()[2::2] == [
        "payments",
        "search",
    ]
    assert (await work.run(*gold, "--select", "name, cost")).out.split()[:3] == ["name", "cost", "_scope"]
    assert (await work.json("table", "query", "services", "--where", "owner is_null"))["total"] == 1
    assert (await work.json("table", "query", "services", "--where", "owner contains a=b"))["total"] == 0
    assert "There are: name, owner" in (await work.run(*gold, "--sort", "nothing", status=2)).err

    exported = (await work.run("table", "export", "services")).out
    assert exported.splitlines()[::2] == ["name,owner,tier,cost", '"search","\'=omar","gold",310.2']
    lines = (await work.run("table", "export", "services", "--format", "jsonl")).out
    assert json.loads(lines.splitlines()[2]) == {"name": "mail", "owner": None, "tier": "iron", "cost": 5}
    for text in (exported, lines):
        assert "3 unchanged" in (await work.typing(text, "table", "import", "-", "--name", "services", *in_scope)).out
    assert ",table," in (await work.run("table", "export", "memories")).out.replace('"', "")

    # A second scope's whole numbers take the first one's type, so that both are read as one.
    await work.typing("name,cost\nmine,7\n", "table", "import", "-", "--name", "services", "--key", "name")
    assert (await work.run("table", "export", "services")).out.splitlines()[-1] == '"mine",,,7,"personal"'


async def test_a_personal_dashboard_watches_a_teams_table(work, team):
    await Table.made(team.writer, team.scope)
    ran = await work.run(
        "table", "pin", "services", "--data-scope", team.scope, "--group-by", "tier", "--where", "cost>1"
    )
    assert "dashboard of personal, as a bar tile" in ran.out
    (tile,) = (await team.writer.call("tile_list"))["results"]
    assert (tile["query"]["scope"], tile["query"]["where"]) == (
        team.scope,
        [{"field": "cost", "op": "gt", "value": "1"}],
    )


async def test_a_failed_import_names_the_files_row_and_changes_nothing(work, team):
    work.write({"services.csv": SERVICES + "\nsearch;x;gold;1\n", "bad.csv": "name,cost\nnew,1\nmail,much\n"})
    ran = await work.run("table", "import", "services.csv", "--key", "name", "--scope", team.scope, status=2)
    assert "Row 8 has the same key as row 5" in ran.err and not await work.memories()
    table = await Table.made(team.writer, team.scope, [{"name": "mail"}])
    ran = await work.run("table", "import", "bad.csv", "--name", "services", "--scope", team.scope, status=2)
    assert "Row 3: 'cost' is 'much'" in ran.err and await table.column("name") == ["mail"]


async def test_a_table_with_no_key_takes_the_same_file_once(work):
    work.write({"runs.csv": "cost\n1\n1\n", "more.csv": "cost\n2\n"})
    assert [(await work.json("table", "import", "runs.csv"))["total"] for _ in range(2)] == [2, 2]
    more = ("table", "import", "more.csv", "--name", "runs")
    assert "--replace" in (await work.json(*more))["notes"][0]
    assert (await work.json(*more, "--replace"))["total"] == 1


async def test_contacts_are_ready_made(work):
    work.write({"contacts.csv": "Name,Phone,Do not contact\nPager,0301234,no\nOld vendor,,x\n"})
    await work.json("table", "create", "contacts")
    await work.json("table", "import", "contacts.csv")
    found = await work.json("table", "query", "contacts", "--where", "do_not_contact=true")
    assert [row["name"] for row in found["rows"]] == ["Old vendor"]


async def test_an_import_keeps_the_owners_in_step_with_their_files(work, team):
    async def owners():
        return {row["name"]: row["owner"] for row in (await team.writer.call("table_query", table="owners"))["rows"]}

    codeowners = (
        "# All\n* @old\n* @org/all # not @this\r\n/my\\ docs/ a@example.com\n/free/\n[Web] @web\n*.js\n* @lead\n"
    )
    template = CATALOG.replace("payments", "${{ values.name }}")
    work.write({".gitlab/CODEOWNERS": codeowners, "pay/catalog-info.yaml": CATALOG, "t/catalog-info.yaml": template})
    assert (await work.json("import", ".", "--dry-run"))["owners"]["rows"] == 5 and not await work.memories()
    assert (await work.json("import", "."))["files"]["imported"] == 3
    paths = {"*": "@org/all @lead", "/my docs/": "a@example.com", "/free/": None, "*.js": "@web"}
    assert await owners() == paths | {"payments": "group:billing"}

    work.write({".gitlab/CODEOWNERS": "* @new\n", "t/catalog-info.yaml": "a: [\n"})
    (work.repo / "pay/catalog-info.yaml").unlink()
    assert "not valid YAML" in (await work.json("import", ".", status=1))["failed"][0]["cause"]
    assert await owners() == {"*": "@new", "payments": "group:billing"}
    await work.json("import", ".", "--sync", status=1)
    assert await owners() == {"*": "@new"}
