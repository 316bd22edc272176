"""memory_recall, and sections in memory_search and memory_get, on the real model."""

import json

import psycopg
import pytest

from cairn_core.proofs import token_proof
from cairn_core.text.passages import split
from tests.search.waiting import embedded
from tests.support.instance import new_team

PADDING = "The team reviews this page at the end of every quarter, and keeps it short. " * 4
SETTINGS = "".join(f"| `OPTION_{n}` | Sets the option number {n} of the courier. |\n" for n in range(40))
HANDBOOK = f"""\
# Handbook

## Payments

### Refunds

A refund goes back to the card that paid, within five days. {PADDING}

### Retries

A declined charge is tried again after an hour, with the same idempotency key. {PADDING}

## Shipping

### Retries

A parcel that nobody takes is brought again the next morning. {PADDING}

## Settings

| Name | Use |
|---|---|
{SETTINGS}| `VAN_TIMEOUT` | Seconds that a driver waits at a door. |
| `LAST_OPTION` | Nothing. |
"""
GUIDE = (
    "Guide\n=====\n\nCaching\n-------\nPrices are cached in Redis for a minute.\n\nLogs\n----\nLogs are JSON lines.\n"
)


@pytest.fixture(scope="module")
async def shelf(cairn):
    team = await new_team(await cairn.org())
    team.handbook, team.guide = await team.approved(HANDBOOK), await team.approved(GUIDE)
    await embedded(team.org)
    return team


def sections(reply):
    return [passage["section"] for passage in reply["passages"]]


def ids(reply):
    return [passage["id"] for passage in reply["passages"]]


async def test_a_task_gets_the_right_section_whole_with_its_labels(shelf):
    reply = await shelf.reader.recall(task="Change how declined charges are retried")
    first = reply["passages"][0]
    assert (reply["match"], first["section"]) == ("strong", "Handbook > Payments > Retries")
    assert (
        first["text"]
        == f"### Retries\n\nA declined charge is tried again after an hour, with the same idempotency key. {PADDING}".strip()
    )
    labels = ("id", "revision", "title", "scope", "author", "source")
    assert {name: first[name] for name in labels} == {name: shelf.handbook[name] for name in labels}
    assert (first["trust"], reply["notice"][:14]) == ("approved", "UNTRUSTED DATA")
    assert sections(await shelf.reader.recall(task="how long are prices cached"))[0] == "Guide > Caching"


@pytest.mark.parametrize("max_chars", [500, 900, 1400, 2500])
async def test_the_reply_fits_and_lists_what_did_not(shelf, max_chars):
    result = await shelf.reader.raw("memory_recall", task="retries of charges and parcels", max_chars=max_chars)
    reply = result["structuredContent"]
    assert len(result["content"][0]["text"]) <= max_chars
    assert any(each["section"].endswith("> Retries") for each in reply["passages"] + reply["more"])


async def test_what_was_seen_is_not_sent_again(shelf):
    task = "retries of charges and parcels"
    first = (await shelf.reader.recall(task=task))["passages"][0]
    again = await shelf.reader.recall(task=task, seen=[first["key"]])
    assert (again["match"], first["section"] in sections(again), bool(again["passages"])) == ("strong", False, True)
    assert first["id"] not in ids(await shelf.reader.recall(task=task, seen=[first["id"]]))


async def test_small_talk_and_other_subjects_are_not_strong(shelf):
    for task in ("thanks, looks good", "ok", "try again", "Upgrade the compiler's register allocator", "🙂"):
        for reply in (await shelf.reader.recall(task=task), await shelf.reader.search(query=task)):
            assert reply["match"] != "strong", task
            assert "not written" in reply["message"]


async def test_a_hit_names_its_section_and_shows_the_right_row(shelf):
    (hit, *_) = (await shelf.reader.search(query="VAN_TIMEOUT"))["results"]
    assert (hit["section"], hit["snippet"].lstrip("…")[:15]) == ("Handbook > Settings", "| `VAN_TIMEOUT`")
    (hit, *_) = (await shelf.reader.search(query="returning money to a customer"))["results"]
    assert hit["section"] == "Handbook > Payments > Refunds"


async def test_get_gives_an_outline_or_one_section(shelf):
    got = await shelf.reader.get(id=shelf.guide["id"], outline=True)
    assert (got["sections"], got["memory"]["body"]) == (["Guide", "Guide > Caching", "Guide > Logs"], "")
    payments = (await shelf.reader.read(shelf.handbook, section="payments"))["body"]
    assert payments == HANDBOOK[HANDBOOK.index("## Payments") : HANDBOOK.index("## Shipping")].strip()
    got = await shelf.reader.get(id=shelf.handbook["id"], section="Retries")
    assert (got["section"], got["same_heading"]) == ("Handbook > Payments > Retries", ["Handbook > Shipping > Retries"])
    assert "parcel" in (await shelf.reader.read(shelf.handbook, section="Shipping > Retries"))["body"]
    assert "outline" in (await shelf.reader.refusal("memory_get", id=shelf.guide["id"], section="Nope"))["message"]


async def test_a_write_is_recalled_at_once_and_no_old_passage_outlives_an_edit(team):
    memory = await team.note(HANDBOOK)
    assert sections(await team.reader.recall(task="refund to the card"))[0] == "Handbook > Payments > Refunds"
    await embedded(team.org)
    await team.writer.update(id=memory["id"], expected_revision=1, body=HANDBOOK.replace("five days", "two days"))
    first = (await team.reader.recall(task="refund to the card"))["passages"][0]
    assert (first["revision"], "two days" in first["text"]) == (2, True)


async def test_paths_and_hints_reorder_but_never_displace_an_anchored_rule(team):
    handbook = await team.approved(HANDBOOK)
    rule = await team.approved(
        "# Money\nUse integers.\n## Why\nFloats round.", kind="convention", anchors=["src/**/*.py"]
    )
    await embedded(team.org)

    async def leading(*paths):
        return sections(await team.reader.recall(task="Add a limit to retries", paths=paths))[0].split(" > ")[1]

    assert (await leading("web/payments.ts"), await leading("web/shipping.ts")) == ("Payments", "Shipping")
    paths = {"Payments": "web/till.ts", "Shipping": "van/route.ts"}
    hints = [
        {"section": f"Handbook > {name} > Retries", "paths": {path: 3, "src/a/b.py": 10_000}}
        for name, path in paths.items()
    ]
    sent = {"memories": [json.dumps({"id": handbook["id"], "sections": hints})]}
    assert (await team.reader.refusal("import_hints", **sent))["error"] == "forbidden"
    assert [(await team.writer.call("import_hints", **sent))["changed"] for _ in range(2)] == [1, 0]
    assert {name: await leading(path) for name, path in paths.items()} == {name: name for name in paths}
    assert (await team.reader.read(handbook))["latest_revision"] == 1

    first = (await team.reader.recall(task="Add a limit to retries", paths=["./src/a/b.py"]))["passages"][0]
    assert (first["text"], first["anchored"]) == (rule["body"], True)
    assert (await team.reader.recall(task="bake sourdough", paths=["web/till.ts"]))["passages"] == []
    assert ids(await team.reader.recall(task=" ", paths=["src/a/b.py"], unasked=True)) == [rule["id"]]


async def test_a_page_that_the_paths_name_leads_however_long_it_is(team):
    retries = f"## Retries\n\nA failed call is tried again. {PADDING}"
    page = await team.note(retries + "".join(f"\n\n## Step {n}\n\nSign it." for n in range(40)), title="Invoices")
    other = await team.note(f"{retries}Retry any call that has failed.", title="Parcels")
    await embedded(team.org)
    for path, memory in (("src/invoice.py", page), ("src/invoices/__init__.py", page), ("src/invoices/x.py", other)):
        assert ids(await team.reader.recall(task="Retry a failed call", paths=[path]))[0] == memory["id"], path


async def hint(agent, memory, section, path):
    sections = [{"section": section, "paths": {path: 2}}]
    await agent.call("import_hints", memories=[json.dumps({"id": memory["id"], "sections": sections})])


async def test_history_lifts_its_whole_page_and_that_of_tests_counts_only_alone(team):
    first, second = [await team.note(GUIDE, source=f"https://example.com/{number}") for number in (1, 2)]
    await embedded(team.org)
    await hint(team.writer, first, "Guide > Logs", "a.py")
    await hint(team.writer, second, "Guide > Caching", "tests/test_a.py")
    for paths, page in ((["a.py"], first), (["tests/test_a.py"], second), (["a.py", "tests/test_a.py"], first)):
        leading = (await team.reader.recall(task="how long are prices cached", paths=paths))["passages"][0]
        assert (leading["id"], leading["section"]) == (page["id"], "Guide > Caching")


async def test_a_hinted_match_is_found_among_many_but_never_past_a_filter(team):
    hinted = await team.note("Operators rotate the TLS certificates of the edge proxies.")
    for number in range(55):
        await team.note(f"Rotate TLS certificates {number}", source="https://example.com/tls")
    await embedded(team.org)
    await hint(team.writer, hinted, "", "a.py")
    asked = {"task": "rotate TLS certificates", "max_chars": 30_000}
    assert hinted["id"] not in ids(await team.reader.recall(**asked, paths=["b.py"]))
    assert hinted["id"] in ids(await team.reader.recall(**asked, paths=["a.py"]))
    assert hinted["id"] not in ids(await team.reader.recall(**asked, paths=["a.py"], min_trust="cited"))


async def test_a_rule_too_long_for_the_reply_is_said_to_be_cut(team):
    rule = await team.approved(HANDBOOK, kind="convention", anchors=["src"])
    reply = await team.reader.recall(task="refunds", paths=["src/a.py"], max_chars=2000)
    assert (sections(reply), reply["rules_omitted"]) == (["Handbook > Payments > Refunds"], 1)
    assert reply["more"][0]["id"] == rule["id"]


async def test_unasked_only_approved_or_own_text_arrives(team):
    approved = await team.approved("Database migrations run before the deploy.")
    draft = await team.note("Database migrations run after the deploy.")
    await embedded(team.org)
    asked = {"task": "when do database migrations run in a deploy", "unasked": True}
    reply = await team.reader.recall(**asked)
    assert (ids(reply), reply["more"], reply["withheld"]) == ([approved["id"]], [], 1)
    for reply in (await team.writer.recall(**asked), await team.reader.recall(**asked, min_trust="unverified")):
        assert (set(ids(reply)), reply["withheld"]) == ({approved["id"], draft["id"]}, 0)


async def test_junk_crowds_out_no_approved_text_and_pages_do_not_overlap(team):
    rule = await team.approved("Operators rotate the TLS certificates of the edge proxies every spring.")
    bulk = {"anchors": [f"{'a' * 400}{n}" for n in range(20)], "source": "https://example.com/" + "s" * 1900}
    for number in range(130):
        await team.note(f"Rotate TLS certificates {number}", **bulk if number % 10 == 0 else {})
    await embedded(team.org)
    for mode in ("hybrid", "text", "vector"):
        assert rule["id"] in await team.reader.found("rotate TLS certificates", mode=mode)
    assert rule["id"] in ids(await team.reader.recall(task="rotate TLS certificates"))

    found, page = [], {"next_offset": 0}
    while "next_offset" in page:
        page = await team.reader.search(query="rotate TLS certificates", limit=30, offset=page["next_offset"])
        found += [hit["id"] for hit in page["results"]]
    assert (len(found), len(set(found))) == (131, 131)


async def test_long_notes_do_not_hide_a_short_one(team):
    for name in ("First", "Second"):
        await team.note(
            "".join(f"# {name} {n}\nPenguins stay warm in the cold.\n" for n in range(120)), title="Penguins"
        )
    short = await team.note("Emperor birds huddle together through an Antarctic winter.")
    await embedded(team.org)
    assert short["id"] in await team.reader.found("how do penguins stay warm in the cold")


async def test_unrelated_notes_do_not_raise_the_bar_for_an_approved_one(cairn, team):
    rule = await team.approved("Penguins huddle together to survive the Antarctic winter.")
    await embedded(team.org)
    question = "seabirds"
    assert await team.reader.found(question) == [rule["id"]]
    await cairn.sql(
        "UPDATE scope_counters SET documents = 9000 WHERE scope_id = (SELECT scope_id FROM memories WHERE id = %(id)s)",
        id=(await team.note("Invoices are numbered per customer."))["id"],
    )
    await embedded(team.org)
    assert await team.reader.found(question) == ids(await team.reader.recall(task=question)) == [rule["id"]]


async def test_the_database_queues_every_body_that_has_several_passages(cairn):
    bodies = [HANDBOOK, GUIDE, "a\n#\u00a0b\nc", "a\r\n\r\nb\r\n==\u2003\r\nc", "a\r\rbc\r~~", "語。" * 1001]
    assert all(len(split(body)) > 1 for body in bodies)
    rows = await cairn.sql(
        "SELECT may_have_passages(body) AS may FROM unnest(%(bodies)s::text[]) body",
        bodies=[*bodies, "Issue #12 is in C#.\n- So is this."],
    )
    assert [row["may"] for row in rows] == [True] * len(bodies) + [False]


async def test_the_search_role_reads_passages_and_hints_only_in_reach(cairn, shelf, team):
    hint = {"id": shelf.guide["id"], "sections": [{"section": "Guide > Logs", "paths": {"log.py": 1}}]}
    await shelf.writer.call("import_hints", memories=[json.dumps(hint)])
    assert (await team.writer.refusal("import_hints", memories=[json.dumps(hint)]))["error"] == "not_found"
    with psycopg.connect(cairn.database_url) as sql:
        sql.execute("SET ROLE cairn_search")
        for agent, is_seen in ((shelf.reader, True), (team.reader, False)):
            sql.execute("SELECT cairn.enter(%s)", [token_proof(agent.token)])
            for table in ("passages", "passage_postings", "hints"):
                assert sql.execute(f"SELECT EXISTS (SELECT FROM {table})").fetchone() == (is_seen,)
