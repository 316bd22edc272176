"""The comparer, with its real model."""

from math import inf
from pathlib import Path

import psycopg
import pytest
from tokenizers import Tokenizer

from cairn_db.operator import status
from cairn_embedder.comparer import policy, store
from cairn_embedder.comparer.settings import ModelSettings
from cairn_embedder.models.downloads import model_file
from cairn_embedder.models.entailment import EntailmentModel, Unigram
from tests.support.clients import eventually
from tests.support.instance import new_team, running_instance

RECORD = """\
## Context
Snapshots are kept for a week today, which auditors dislike.

## Options
1. Keep every snapshot of the database for ever.

## Decision
The database is backed up each night by the
scheduler. Database snapshots are kept for 35 days.

```
keep_snapshots for days = 35 of the database
```

| Snapshots of the database | Days that they are kept |
"""


async def backlog(cairn):
    return (await status.status(cairn.db))["comparison_backlog"]


async def suspected(cairn, agent, memory):
    async def is_drained():
        return await backlog(cairn) == 0

    await eventually(is_drained, 600)  # the model may have to be downloaded
    return {(link["type"], link["id"]) for link in (await agent.get(id=memory["id"])).get("links", [])}


async def suspect(cairn, one, other):
    record = "SELECT record_suspicion('contradicts', %(a)s::uuid, 1, %(b)s::uuid, 1, 0.9::real, '{0,5}', '{0,5}')"
    await cairn.sql(record, a=one["id"], b=other["id"])


@pytest.fixture(scope="module")
async def comparing(tmp_path_factory, migrated_database):
    """Its first notes were written while the comparer had no model."""
    data, url = tmp_path_factory.mktemp("comparing") / "data", migrated_database()
    async with running_instance(data, url, comparer="local", comparer_model=data.parent) as cairn:
        agent = await (await cairn.org()).user("early")
        notes = [await agent.write(f"Admin sessions expire after {time}.") for time in ("30 minutes", "8 hours")]

        async def has_said_why():
            return "notes are not compared for now" in cairn.log()

        await eventually(has_said_why)
        assert len(await agent.found("admin sessions")) == 2
        assert (await backlog(cairn), (await status.status(cairn.db))["dead_letters"]) == (1, 0)
        # As that model might have left them: one suspicion, and one that a reader took up.
        others = [await agent.write(body) for body in ("Otters sleep in kelp.", "The ferry leaves at noon.")]
        for other in others:
            await suspect(cairn, notes[0], other)
        await agent.flag(id=others[1]["id"], revision=1, reason="It differs.", contradicts=notes[0]["id"])
    async with running_instance(data, url, comparer="local") as cairn:
        yield cairn, cairn.agent(agent.token), notes + others


async def test_what_was_written_without_the_model_is_compared_later(comparing):
    cairn, agent, (first, second, _, _) = comparing
    assert await suspected(cairn, agent, second) == {("contradicts", first["id"])}


async def test_another_models_suspicions_go_unless_a_person_took_them_up(comparing):
    cairn, agent, (first, second, _, reported) = comparing
    assert await suspected(cairn, agent, first) == {("contradicts", second["id"]), ("contradicts", reported["id"])}


async def test_notes_meet_their_scope_and_its_ancestors_and_no_other(comparing):
    cairn = comparing[0]
    org = await cairn.org()
    await org.scope("web")
    await org.scope("data")
    agent = await org.user("dev", "", "maintainer", cascade=True)
    record = await agent.write(RECORD, org.name, title="Backups")
    rule = await agent.write("Never deploy on a Friday.", org / "web")
    await agent.write("Deploying on a Friday is fine.", org / "data")
    repeat = await agent.write("Friday deploys are not allowed.", org / "web")
    related = await agent.write("A deploy takes about ten minutes.", org / "web")
    opposite = await agent.write("Database snapshots are kept for 7 days.", org / "web")

    assert await suspected(cairn, agent, rule) == {("duplicates", repeat["id"])}
    assert await suspected(cairn, agent, related) == set()
    assert await suspected(cairn, agent, opposite) == {("contradicts", record["id"])}
    (link,) = await cairn.sql(
        "SELECT CASE WHEN memory_id = %(id)s::uuid THEN span ELSE other_span END AS span FROM links"
        " WHERE %(id)s::uuid IN (memory_id, other_id)",
        id=record["id"],
    )
    assert RECORD[slice(*link["span"])] == "Database snapshots are kept for 35 days."


async def test_only_notes_are_compared(comparing):
    cairn = comparing[0]
    team = await new_team(await cairn.org())
    first, task, last = [
        await team.writer.write(f"Snapshots are kept for {days} days.", team.scope, kind=kind)
        for days, kind in ((7, "fact"), (90, "task"), (35, "fact"))
    ]
    assert await suspected(cairn, team.reader, task) == set()
    assert await suspected(cairn, team.reader, last) == {("contradicts", first["id"])}


async def test_an_edit_is_compared_while_it_waits_for_review(comparing):
    cairn = comparing[0]
    team = await new_team(await cairn.org())
    rule = await team.note("The mailer retries a failed send five times.")
    other = await team.note("A failed send shows in the dashboard of the mailer.")
    await team.maintainer.approve(await team.writer.ask_review(other))
    assert await suspected(cairn, team.reader, rule) == set()
    await team.writer.update(id=other["id"], expected_revision=1, body="The mailer never retries a failed send.")
    await suspected(cairn, team.reader, rule)
    links = await cairn.sql(
        "SELECT type, revision + other_revision AS revisions FROM links WHERE %(id)s::uuid IN (memory_id, other_id)",
        id=other["id"],
    )
    assert links == [{"type": "contradicts", "revisions": 3}]


async def test_it_gives_way_to_the_embedder_but_not_for_ever(comparing):
    cairn = comparing[0]
    team = await new_team(await cairn.org())
    await team.note("Snapshots are kept for 7 days.")
    (scope,) = await cairn.sql("SELECT id FROM scopes WHERE path = %(path)s", path=team.scope)
    (model,) = await cairn.sql("SELECT id FROM models WHERE is_active")

    async def gives_way(model_id, patience_s=3600):
        session = cairn.db.session(None)
        return await store.is_embedding(session, scope["id"], "comparer:0", f"embedder:{model_id}", patience_s)

    async def goes_on():
        return not await gives_way(model["id"])

    assert await gives_way(0)  # a model that has embedded nothing
    assert not await gives_way(0, patience_s=0)
    await eventually(goes_on)


async def test_the_model_stops_early_only_where_no_bar_is_in_reach():
    settings, clash = ModelSettings(), ("Snapshots are kept for 7 days.", "Snapshots are kept for 35 days.")
    model = EntailmentModel(settings.comparer_model, settings.cache_dir)
    against, entailed = await model.odds(*clash, (-inf, -inf))
    assert await model.odds(*clash, (against - 0.1, inf)) == (against, entailed)
    assert await model.odds(*clash, (inf, entailed - 0.1)) == (against, entailed)
    assert await model.odds(clash[0], clash[0], (against, inf)) is None


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT author FROM cairn.revisions",
        "SELECT actor FROM cairn.events",
        "SELECT FROM cairn.principals",
        "UPDATE cairn.memories SET status = 'retired'",
        "DELETE FROM cairn.links",
        "DELETE FROM cairn.vectors",
    ],
)
async def test_its_role_reads_texts_and_changes_nothing(cairn, team, statement):
    await team.note("Readable.")
    with psycopg.connect((await cairn.logins())["comparer"], autocommit=True) as role:
        assert role.execute("SELECT body FROM cairn.revisions LIMIT 1").fetchall()
        assert role.execute("DELETE FROM cairn.cursors WHERE consumer LIKE 'embedder:%'").rowcount == 0
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            role.execute(statement)


def test_a_record_asserts_its_decision_and_not_its_options_code_or_tables():
    assert [each.text for each in policy.read("Backups", RECORD).sentences] == [
        "The database is backed up each night by the scheduler.",
        "Database snapshots are kept for 35 days.",
    ]


def test_a_sure_contradiction_is_let_go_for_another_subject_or_among_many_sentences():
    def verdict(new, old):
        new, old = policy.read(*new), policy.read(*old)
        found = policy.judge(new, old, [(pair, (5.0, -9.0)) for pair in policy.closest_pairs(new, old, 0.7)[:1]])
        return found and found.type

    def page(topic, sentence):
        return (
            " ".join(f"The {topic} {topic}{n} holds {topic}{n}x and {topic}{n}y." for n in range(60)) + f" {sentence}"
        )

    old, new = "The web role's queries time out after 5 seconds.", "The web role's queries time out after an hour."
    assert verdict(("Timeouts", new), ("Timeouts", old)) == "contradicts"
    assert verdict(("Reporting", new.replace("web", "reporting")), ("Timeouts", old)) is None
    assert verdict(("", new), ("", page("shelf", old))) == "contradicts"
    assert verdict(("", page("drawer", new)), ("", page("shelf", old))) is None
    assert len(policy.read("", page("shelf", "For more details, see the page about shelves.")).sentences) == 60


def test_a_sentence_that_calls_itself_an_example_asserts_nothing():
    examples = [
        "Pass the name of your own index to the command, as this is a basic example.",
        "For example, the index named alpha needs a token.",
        "In this example, the index named beta needs a token.",
        "The following example gives the index named gamma a token.",
    ]
    rules = ["Every private index, for example the company's, needs a token.", "Keep example data out of the index."]
    assert [each.text for each in policy.read("Indexes", " ".join([*examples, *rules] * 2)).sentences] == rules * 2


def test_pages_from_one_template_are_no_copies_and_a_moved_page_asserts_nothing():
    def guide(title, provider):
        steps = " ".join(f"Step {n} sets the option named key{n}." for n in range(40))
        return policy.read(title, f"This signs you in with {provider}. {steps}")

    original = guide("Acme sign-in", "Acme")
    assert policy.judge(guide("Signing in with Acme", "Acme"), original, []).type == "duplicates"
    assert policy.judge(guide("Globex sign-in", "Globex"), original, []) is None
    assert policy.read("Sign-in", "This page has moved to [Accounts](/accounts).").sentences == []


def test_the_small_tokenizer_agrees_with_the_librarys():
    file = model_file(ModelSettings().comparer_model, ["tokenizer.json"])
    ours, theirs = Unigram(file), Tokenizer.from_file(str(file)).compile()
    for line in [*(Path(__file__).parents[2] / "README.md").read_text().splitlines(), "Größe: ５ ㎒, café --on 湯"]:
        assert ours.encode(line) == list(theirs.encode(" ".join(line.split()), add_special_tokens=False).ids)
