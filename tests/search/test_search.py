"""Matching, ranking, the floor and snippets, on the real model."""

import unicodedata
from itertools import count

import pytest

from cairn_search.ranking.hybrid import RESCORED_CHUNKS
from tests.search.waiting import embedded
from tests.support.clients import eventually
from tests.support.instance import new_team

NOTES = {
    "v4.2.1": "Release v4.2.1 fixed the checkout crash.",
    "v4.2.10": "Release v4.2.10 fixed the checkout crash in 4 regions, 2 zones and 1 city.",
    "5.8.1": "Ship build 5.8.1 to the kiosks",
    "beta": "Ship build 5.8.1-beta2 to the kiosks",
    "arabic": "يجب إعادة تشغيل الخَادِم ليلاً",
    "hebrew": "הַשָּׁרָת עולה מחדש בלילה",
    "hindi": "किताब मेज़ पर है",
    "russian": "Резервные копии базы данных создаются каждую ночь",
    "camel": "fetchOrderTotal rounds to the cent.",
    "snake": "Set max_pool_size in config/db.yaml before scaling.",
    "C": "The driver is written in C for speed.",
    "C++": "The driver is written in C++ for speed.",
    "C#": "The driver is written in C# for speed.",
    "flag": "Pass --dry-run to preview a migration.",
    "can't": "Interns can't merge to the main branch.",
    "blue-green": "We ship with blue-green deployments.",
    "cjk": "每晚重建缓存前先加锁",
    "accents": "Padding about deployment windows and rollbacks. " * 30
    + "The Zürich café hosts the offsite. "
    + "More padding. " * 40,
    "long": "Budgets are reviewed each quarter by finance. " * 150
    + "Penguins huddle together to survive the Antarctic winter. " * 8,
}


@pytest.fixture(scope="module")
async def shelf(cairn):
    team = await new_team(await cairn.org())
    names = {(await team.note(body))["id"]: name for name, body in NOTES.items()}
    await embedded(team.org)
    await cairn.reranker_loaded(team.reader, "driver")

    async def search(query, mode):
        found = await team.reader.search(query=query, mode=mode)
        assert (found["mode"], found.get("degraded")) == (mode, None)
        return {names[hit["id"]]: hit["snippet"] for hit in found["results"]}

    return search


@pytest.mark.parametrize("mode", ["hybrid", "text", "precise", "rrf"])
@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("4.2.1", "v4.2.1"),
        ("V4.2.10", "v4.2.10"),
        ("what did 4.2.1 fix?", "v4.2.1"),
        ("5.8.1", "5.8.1"),
        ("5.8.1-beta2", "beta"),
        ("الخادم", "arabic"),
        ("השרת", "hebrew"),
        ("किताब", "hindi"),
        ("order total", "camel"),
        ("fetchordertotal", "camel"),
        ("fetch_order_total", "camel"),
        ("db.yaml", "snake"),
        ("config/db.yaml", "snake"),
        ("maxPoolSize", "snake"),
        ("C", "C"),
        ("c++", "C++"),
        ("C#", "C#"),
        ('"--dry-run', "flag"),
        ("can't", "can't"),
        ("can’t", "can't"),
        ("blue-green", "blue-green"),
        ("blue green", "blue-green"),
        ("缓存", "cjk"),
        ("锁", "cjk"),
        ("zurich cafe", "accents"),
        (unicodedata.normalize("NFD", "ZÜRICH café"), "accents"),
    ],
)
async def test_s1_to_s5_the_right_note_leads(shelf, query, first, mode):
    assert next(iter(await shelf(query, mode))) == first


@pytest.mark.parametrize("mode", ["hybrid", "text"])
async def test_s3_operators_are_plain_words(shelf, mode):
    for query in ("a & !b:*", "NOT (", "'; --", "%", "\\", "🙂"):
        assert isinstance(await shelf(query, mode), dict)
    assert {"flag", "blue-green"} <= (await shelf("preview NOT (blue-green)", mode)).keys()


async def test_s5_the_snippet_shows_the_match(shelf):
    snippet = (await shelf("zurich cafe", "hybrid"))["accents"]
    assert ("Zürich café" in snippet, len(snippet) < 400) == (True, True)


async def test_a_long_note_is_found_by_the_meaning_of_its_end(shelf):
    assert next(iter(await shelf("flightless birds keeping warm", "hybrid"))) == "long"


@pytest.mark.parametrize("mode", ["hybrid", "text", "vector", "rrf", "precise"])
async def test_s8_an_unrelated_question_gets_nothing(shelf, mode):
    for query in ("sourdough starter", "рецепт яблочного пирога", "कुत्ता"):
        assert await shelf(query, mode) == {}, query


async def test_s6_s7_filters_apply_before_any_cut(team):
    for number in range(RESCORED_CHUNKS + 10):  # more than any list holds before the filter
        await team.note(f"Rotate certificates {number}", tags=["ci"])
    body = "Operators renew the TLS certificates of the edge proxies every spring."
    wanted = await team.note(body, tags=["ops", "ci"], kind="lesson", source="https://example.com")
    await embedded(team.org)
    for mode in ("hybrid", "text", "vector"):
        for only in ({"tags": ["ops"]}, {"tags": ["ci", "ops"]}, {"kinds": ["lesson"]}, {"min_trust": "cited"}):
            assert await team.reader.found("rotate certificates", limit=1, mode=mode, **only) == [wanted["id"]]
        assert await team.reader.found("rotate certificates", mode=mode, tags=["ops", "db"]) == []


async def test_among_equals_approved_nearer_and_current_lead(team):
    body = "Timeouts default to thirty seconds."
    approved, draft = await team.approved(body, tags=["a"]), await team.note(body, tags=["b"])
    far = await (await team.org.user("chief", "")).write(body, team.org.name, tags=["c"])
    retired = await team.note(body, tags=["d"])
    await team.writer.retire(id=retired["id"], expected_revision=1)
    await embedded(team.org)
    found = await team.reader.found("default timeout", scope=team.scope, include_inactive=True)
    assert found == [memory["id"] for memory in (approved, draft, far, retired)]


async def test_a_title_outweighs_a_mention(team):
    titled = await team.note("They run nightly and go to cold storage.", title="Backups")
    await team.note("Backups run nightly and go to cold storage.", title="Misc")
    assert (await team.reader.found("backups", mode="text"))[0] == titled["id"]


async def test_an_unused_unapproved_note_fades_and_an_approved_one_does_not(cairn, team):
    body = "Timeouts default to thirty seconds."
    fresh, idle, approved = (
        await team.note(body, tags=["a"]),
        await team.note(body, tags=["b"]),
        await team.approved(body),
    )
    await cairn.sql("UPDATE migrations SET applied_at = now() - interval '1 year' WHERE name = '0018_upkeep'")
    await cairn.sql(
        "UPDATE memories SET updated_at = now() - interval '200 days' WHERE id = ANY (%(ids)s::uuid[])",
        ids=[idle["id"], approved["id"]],
    )
    assert await team.reader.found("timeouts", mode="text") == [memory["id"] for memory in (approved, fresh, idle)]


async def test_a_write_names_a_note_that_says_the_same_in_other_words(team):
    old = await team.note("Every merge to main is deployed to staging automatically.")
    await team.note("Invoices are numbered per customer.")
    await embedded(team.org)

    async def similar(body):
        """A busy machine can make the model miss its short deadline."""
        made = await team.writer.create(body=f"{body} {next(tries)}", scope=team.scope)
        await team.writer.retire(id=made["memory"]["id"], expected_revision=1)
        return "degraded" not in made and [[hit["id"] for hit in made["similar"]]]

    tries = count()
    assert await eventually(lambda: similar("Staging gets a release whenever a branch lands on main.")) == [[old["id"]]]
    assert await eventually(lambda: similar("Otters sleep wrapped in kelp.")) == [[]]
