"""The table of content fields, and what follows from it."""

from dataclasses import field, make_dataclass

import pytest

from cairn_api.v1 import memory_pb2
from cairn_core.anchors import parse_anchor
from cairn_core.content import FIELDS, Content

FULL = {
    "title": "Zürich",
    "body": "Retries stop.\n",
    "kind": "decision",
    "tags": ["b", "a"],
    "source": "https://example.com/1",
    "anchors": ["z.py", "a.py::x"],
    "review_by": "2027-06-30",
}


def test_format_1s_fingerprints_never_change():
    assert Content(**FULL).fingerprint.hex() == "73f86a0ccb13aa530d4244debb3800bb1e9711427d87cbde48865ef5d5886b23"
    assert Content(body="x").fingerprint.hex() == "7d7379a0e96671335883d9fa5c6239c25f920199e4ea8957819b527884c5d881"


def test_a_later_field_counts_only_where_it_is_set():
    later = make_dataclass(
        "Later", [("owner", str, ""), ("teams", list, field(default_factory=list))], bases=(Content,), frozen=True
    )
    assert later(**FULL).fingerprint == Content(**FULL).fingerprint
    assert len({later(**FULL, **more).fingerprint for more in ({}, {"owner": "a"}, {"teams": ["a"]})}) == 3


async def test_every_field_is_in_the_messages_and_comes_back_from_the_database(team):
    assert list(memory_pb2.Content.DESCRIPTOR.fields_by_name) == list(FIELDS)
    samples = {"date": "2027-06-30", "words": ["a"], "lines": ["a"]}
    samples["triggers"] = [{"on": "command", "pattern": "^npm ", "action": "stop", "examples": ["npm i"]}]
    given = {
        name: described.choices[-1] if described.choices else samples.get(described.shape, "a")
        for name, described in FIELDS.items()
    }
    given |= {"kind": "lesson", "spec": None, "files": None}  # the kinds that have one have no triggers
    memory = await team.reader.read(await team.writer.write(scope=team.scope, **given))
    assert {name: memory.get(name) for name in FIELDS} == given
    for name in FIELDS:
        with pytest.raises(RuntimeError, match="append-only"):
            await team.org.instance.sql(f"UPDATE revisions SET {name} = {name} WHERE false")


@pytest.mark.parametrize(
    ("anchor", "covered", "missed"),
    [
        ("src/db/", "src/db/pool.py", "src/db2/pool.py"),
        ("./src\\db.py:42", "src/db.py", "src/db.pyi"),
        ("src/db.py#L10-L20", "src/db.py", "src/other.py"),
        ("src/db.py::SIZE = 50", "src/db.py", "SIZE = 50"),
        ("*.ts", "web/deep/app.ts", "web/app.tsx"),
        ("src/**/*.{py,sql}", "src/a.sql", "lib/src/a.sql"),
        ("services/*", "services/a/b.py", "services"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/i/page.tsx"),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", "app/x/page.tsx"),
        ("*a*a*a*a*a*a*a*a*b", "a" * 200 + "b", "a" * 1000),
        ("**/*test*/**/*.py", "src/my_tests/deep/a.py", "src/a_test.py"),
    ],
)
def test_what_an_anchor_covers(anchor, covered, missed):
    assert (parse_anchor(anchor).covers(covered), parse_anchor(anchor).covers(missed)) == (True, False)
