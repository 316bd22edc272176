"""The `spec` of a task, a table or a secret, out and in again."""

import pytest

from cairn_core.memory_files import render_document

SCHEDULE = "DTSTART;TZID=Europe/Oslo:20270101T023000\nRRULE:FREQ=DAILY"
FIELDS = [{"name": "no", "type": "string"}, {"name": "since", "type": "date"}]


def counts(summary):
    return summary["created"], summary["updated"], summary["unchanged"]


@pytest.mark.parametrize("form, path", [("markdown", "out"), ("jsonl", "out.jsonl")])
async def test_a_spec_comes_back_from_an_export_and_only_once(work, team, form, path):
    async def write(kind, title, **spec):
        return await team.writer.write(f"About {title}.", team.scope, kind=kind, title=title, spec=spec)

    async def round_trip():
        await work.json("export", "--format", form, "-o", path)
        return counts(await work.json("import", path, scope="personal"))

    first = await write("task", "Z first", priority=0, due="2027-03-01")
    await write("task", "A second", depends_on=[first["id"]])
    await write("task", "Nightly", schedule=SCHEDULE)
    await write("table", "owners", fields=FIELDS, primary_key=["no"])
    secret = await write("secret", "STRIPE_KEY", reference="vault://kv/stripe#key")

    assert await round_trip() == (5, 0, 0)
    originals, copies = await work.memories(), await work.memories("personal")
    originals["A second"]["spec"]["depends_on"] = [copies["Z first"]["id"]]
    assert {t: (m["kind"], m["spec"]) for t, m in copies.items()} == {
        t: (m["kind"], m["spec"]) for t, m in originals.items()
    }
    assert await round_trip() == counts(await work.json("import", path)) == (0, 0, 5)

    await team.writer.update(id=secret["id"], expected_revision=1, spec={"reference": "vault://kv/stripe#other"})
    assert await round_trip() == (0, 1, 4)
    assert (await work.memories("personal"))["STRIPE_KEY"]["spec"] == {"reference": "vault://kv/stripe#other"}


async def test_a_spec_in_any_other_page_is_the_pages_own(work, team):
    secret = await team.writer.write("Payments.", kind="secret", title="KEY", spec={"reference": "op://a/b/c"})
    work.write(
        {
            "docs/keys.md": "---\nkind: secret\nspec:\n  reference: op://a/b/c\n---\n# Keys\n\nWe rotate them.\n",
            "docs/broken.md": render_document(secret).replace("spec:\n  reference:", "spec:"),
        }
    )
    summary = await work.json("import", "docs", status=1)
    (page,) = (await work.memories()).values()
    assert (page["title"], page["kind"], "spec" in page) == ("Keys", "fact", False)
    assert "`spec` must hold" in str(summary)
