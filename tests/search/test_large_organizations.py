"""Search in a large organization: packed postings, cells, and the shortlist. Here "large" is a few thousand notes."""

import asyncio
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import psycopg
import pytest

from cairn_core.proofs import token_proof
from cairn_core.vocabulary import TRUST_LEVELS
from cairn_db.database import open_database
from cairn_db.operator.purge import purge
from cairn_embedder import policy
from cairn_embedder.large_organizations import indexing, kmeans
from cairn_embedder.models.embedding import Model
from cairn_embedder.models.local import LocalEncoder
from cairn_embedder.settings import ModelSettings
from cairn_identity.actions import scopes
from cairn_runtime.filters import Filter
from cairn_runtime.settings import DatabaseSettings
from cairn_search import actions, recall, store
from cairn_search.candidates import CandidateFinder, terms_of, words_of
from cairn_search.keyword_scores import KeywordScores, QueryPostings
from cairn_search.ranking import shortlist
from cairn_search.ranking.bm25 import Postings, WordScores
from cairn_search.ranking.hybrid import QueryVector
from evals import filler
from tests.search.waiting import embedded
from tests.support.instance import Team, new_team

NOTES = 2000
BREADTH = 14
COMMON = "return the object file of a class"
QUESTIONS = filler.questions(25)


@dataclass
class Large:
    """Calls the search service's actions, under its role, with the real model."""

    team: Team
    search_db: object
    embedder_db: object
    model: Model
    model_id: int
    vectors: dict = field(default_factory=dict)  # each question is asked twenty times

    async def embed_query(self, text):
        if text not in self.vectors:
            self.vectors[text] = await self.model.embed_query(text)
        values, background = self.vectors[text], self.model.background
        return QueryVector(self.model_id, values, policy.floor_above(background), background, self.model.spec.name)

    async def found(self, query, breadth=BREADTH, agent=None, mode="hybrid", offset=0, **narrowing):
        wanted = replace(Filter("", [], [], "unverified"), **narrowing)
        asked = actions.Search(query, wanted, False, 10, mode, offset, breadth)
        answer = await actions.search(self.search_db, self, token_proof((agent or self.team.writer).token), asked)
        return [(hit["id"], hit["section"]) for hit in answer.results]

    async def index(self):
        await indexing.pack_postings(self.embedder_db.session(None))
        await indexing.sort_vectors(self.embedder_db.session(None), NOTES)

    async def assert_postings_are_the_rows(self, text):
        terms, session = terms_of(words_of(text)), self.search_db.session(token_proof(self.team.writer.token))
        read = await store.read_postings(session, terms, Filter("", [], [], "unverified"), False)
        for term, packed in read.by_term.items():
            rows = await session.rows("SELECT * FROM postings WHERE term = %(term)s", term=term)
            assert sorted(packed) == sorted(row["memory_key"] << 26 | row["length"] << 9 | row["count"] for row in rows)

    async def count(self, table, condition="true"):
        query = f"SELECT count(*) FROM {table} JOIN scopes s ON s.id = scope_id WHERE path = %(path)s AND {condition}"
        return (await self.team.org.instance.sql(query, path=self.team.scope))[0]["count"]


@pytest.fixture(scope="module")
async def large(cairn):
    team, logins, settings = await new_team(await cairn.org()), await cairn.logins(), ModelSettings()
    spec = settings.spec
    model = await Model.calibrated(spec, LocalEncoder(spec.name, settings.cache_dir, spec.chunk_tokens))
    ((model_id,),) = (row.values() for row in await cairn.sql("SELECT id FROM models WHERE is_active"))
    await team.note(f"The first note: {COMMON}.", title="First")
    await asyncio.to_thread(filler.fill, cairn, team.writer.token, team.scope, NOTES, is_varied=True, seed="large")
    async with (
        open_database(DatabaseSettings(database_url=logins["search"]), "search") as search_db,
        open_database(DatabaseSettings(database_url=logins["embedder"]), "embedder") as embedder_db,
    ):
        large = Large(team, search_db, embedder_db, model, model_id)
        await large.index()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(store, "VAST_PASSAGES", NOTES)
            yield large
    await scopes.delete_scope(cairn.db, None, team.org.name)
    while await cairn.db.session(None).value("SELECT erase_batch('1 s')") is not None:
        pass
    assert not await cairn.sql("SELECT FROM posting_blocks WHERE scope_id NOT IN (SELECT id FROM scopes)")


async def test_blocks_hold_what_the_rows_do_through_every_change(cairn, large):
    writer = large.team.writer
    assert await large.count("posting_blocks", "packed IS NOT NULL") > 10
    await large.assert_postings_are_the_rows(COMMON)
    (first,) = [
        hit for hit in (await writer.search(query=f"first note {COMMON}"))["results"] if hit["title"] == "First"
    ]

    async with cairn.db.transaction(None) as tx:  # so that the embedder refills nothing meanwhile
        await tx.rows("SELECT FROM packing FOR UPDATE")
        await writer.update(id=first["id"], expected_revision=1, body="A string, a string, a method and an object.")
        emptied = await tx.value("SELECT count(*) FROM posting_blocks WHERE packed IS NULL")
        await large.assert_postings_are_the_rows(f"{COMMON} string method")
    assert emptied
    await large.team.note(f"The newest: {COMMON}.")
    await large.index()
    assert not await large.count("posting_blocks", "packed IS NULL")
    await large.assert_postings_are_the_rows(f"{COMMON} string method")

    ((key,),) = (row.values() for row in await cairn.sql("SELECT key FROM memories WHERE id = %(id)s", id=first["id"]))
    await purge(cairn.db, first["id"])
    blocks = await cairn.sql("SELECT packed FROM posting_blocks WHERE packed IS NOT NULL")
    assert key not in np.frombuffer(b"".join(row["packed"] for row in blocks), ">i8") >> 26
    await large.assert_postings_are_the_rows(f"{COMMON} string method")


@pytest.mark.parametrize(
    "asked",
    [
        *({}, {"mode": "vector"}, {"mode": "text"}, {"offset": 60}),
        *({"kinds": ["lesson"]}, {"kinds": ["fact", "lesson", "context"]}, {"min_trust": "approved"}),
        *({"tags": ["#Often"]}, {"tags": ["sometimes"]}, {"tags": ["often"], "kinds": ["fact"], "min_trust": "cited"}),
    ],
    ids=str,
)
async def test_the_pruned_search_finds_nearly_what_the_exact_one_does(large, asked):
    kept = total = 0
    for question in QUESTIONS:
        exact, pruned = await asyncio.gather(large.found(question, 0, **asked), large.found(question, **asked))
        kept, total = kept + len(set(exact) & set(pruned)), total + len(exact)
    assert total > 30 and kept / total >= (0.4 if "offset" in asked else 0.9), kept / total


async def test_the_index_of_facets_lists_what_a_filter_passes_and_nothing_hidden(large):
    team = large.team
    await team.note("Tagged as people type.", tags=["#Ｏften", "Two words"], source="https://example.com/a")
    outsider = await team.org.user("olga", "elsewhere")
    await outsider.create(scope=team.org / "elsewhere", body="Hidden, and tagged alike.", tags=["often"], kind="fact")
    sizes = set()
    for agent, kind, kinds, tags, trust in product(
        (team.writer, team.reader),
        (Filter, store.OrOwn),
        ([], ["fact", "lesson"]),
        ([], ["OFTEN"], ["often", "two words"], ["unused"]),
        TRUST_LEVELS,
    ):
        if (wanted := kind("", kinds, tags, trust)).narrows:
            session = large.search_db.session(token_proof(agent.token))
            scanned = (await store.read_postings(session, [], wanted, True)).wanted
            assert sorted(await store.read_passing(session, wanted)) == sorted(scanned), wanted
            sizes.add(len(scanned))
    assert {0, 1} < sizes and len(sizes) > 8


async def test_a_filter_is_listed_only_where_it_stops_nearly_all_of_the_best(large, monkeypatch):
    listed, read_passing = [], store.read_passing

    async def recording(session, wanted, most=None):
        listed.append(wanted.tags)
        return await read_passing(session, wanted, most)

    monkeypatch.setattr(store, "read_passing", recording)
    assert len(await large.found(COMMON, kinds=["fact", "lesson", "context"])) == 10
    assert not listed
    pruned, exact = [await large.found(COMMON, breadth, tags=["sometimes"]) for breadth in (BREADTH, 0)]
    assert len(pruned) == len(exact) > 1
    assert len(set(exact) - set(pruned)) <= 1  # pruning may swap a near tie
    assert listed == [["sometimes"]]


async def test_a_note_in_a_far_cell_is_measured_where_it_is_among_the_best_by_words(cairn, large):
    text = "Walruses haul out on the northern ice floes."
    note, vector = await large.team.note(text), await large.embed_query(text)
    await embedded(large.team.org)
    ((key,),) = (row.values() for row in await cairn.sql("SELECT key FROM memories WHERE id = %(id)s", id=note["id"]))
    await cairn.sql(
        """UPDATE vectors v SET cell = (
             SELECT id FROM cells WHERE org_id = (SELECT org_id FROM scopes WHERE id = v.scope_id)
             ORDER BY centre <#> embedding DESC LIMIT 1
           ) WHERE memory_key = %(key)s""",
        key=key,
    )
    session, query = large.search_db.session(token_proof(large.team.writer.token)), words_of(text)
    everything = Filter("", [], [], "unverified")
    query_postings = QueryPostings(
        session, await store.read_postings(session, terms_of(query), everything, False, 5), everything
    )
    finder = CandidateFinder(session, query_postings, vector, [], 5)
    await finder.find_nearest(KeywordScores(query_postings, query, WordScores))
    await finder.add([])
    assert key not in finder.walked and key in [candidate.key for candidate in finder.candidates]


async def test_a_new_page_is_found_by_its_section_and_goes_into_a_cell(large):
    body = "## Ferries\n\nThe ferry leaves at dawn.\n\n## Lighthouses\n\nA keeper trims the lighthouse lamp at dusk."
    page = await large.team.note(body, title="Harbour")
    await embedded(large.team.org)
    assert not await large.count("vectors", "cell IS NULL")
    question = "when is the lighthouse lamp trimmed"
    assert (await large.found(question, mode="vector"))[0] == (page["id"], "Lighthouses")
    everything = Filter("", [], [], "unverified")
    asked = recall.Recall("trim the lighthouse lamp", ["coast/lamps.py"], everything, frozenset(), 4000, False, BREADTH)
    proofs = [token_proof(agent.token) for agent in (large.team.writer, large.team.reader)]
    assert (await recall.recall(large.search_db, large, proofs[0], asked)).passages[0]["section"] == "Lighthouses"
    unasked = replace(asked, filter=replace(everything, min_trust="approved"), is_unasked=True)
    held_back = await recall.recall(large.search_db, large, proofs[1], unasked)
    assert (held_back.passages, held_back.withheld) == ([], 1)

    await large.team.writer.retire(id=page["id"], expected_revision=1, reason="Closed.")
    assert page["id"] not in dict(await large.found(question, mode="vector"))


async def test_cells_and_blocks_show_nothing_hidden(cairn, large):
    outsider = await large.team.org.user("otto", "other")
    await asyncio.to_thread(filler.fill, cairn, outsider.token, large.team.org / "other", 900)
    own = await cairn.sql("SELECT key FROM memories WHERE scope = %(path)s", path=large.team.org / "other")
    vector = str((await large.model.embed_query(QUESTIONS[0])).tolist())
    with psycopg.connect((await cairn.logins())["search"]) as sql:
        sql.execute("SELECT cairn.enter(%s)", [token_proof(outsider.token)])
        nearest = "SELECT nearest_readable(%s, %s::halfvec, 10, 200, 50, true)"
        (keys,) = sql.execute(nearest, [large.model_id, vector]).fetchone()
        assert len(keys) == 200 and set(keys) <= {row["key"] for row in own}
        assert sql.execute("SELECT count(*) FROM posting_blocks").fetchone() == (0,)
        for refused in ("SELECT FROM cells", "SELECT nearest_in_cells('{1}', 1, '[1]', 1, 1, 1, true)"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege), sql.transaction():
                sql.execute(refused)


async def test_cells_are_fitted_anew_once_the_organization_has_doubled(cairn, large):
    org = "org_id = (SELECT id FROM scopes WHERE path = %(org)s)"
    await cairn.sql(f"UPDATE cells SET fitted_to = fitted_to / 2 WHERE {org}", org=large.team.org.name)
    before = await large.found(QUESTIONS[0])
    await large.index()
    assert not await large.count("vectors", "cell IN (SELECT id FROM cells WHERE retired_at IS NOT NULL)")
    assert len(set(before) & set(await large.found(QUESTIONS[0]))) >= 8
    assert await cairn.sql(
        "UPDATE cells SET retired_at = retired_at - interval '1 hour' WHERE retired_at > '2000-01-01' RETURNING id"
    )
    await large.index()
    assert not await cairn.sql("SELECT FROM cells WHERE retired_at IS NOT NULL")


def test_no_centre_is_a_copy_of_one_odd_vector():
    sample = np.eye(8, dtype=np.float32)[[0] * 20 + [1] * 20 + [7]]
    centres = kmeans.fit(sample, 41)
    assert centres[:, 7].max() < 0.5 and len(set(kmeans.nearest(sample[:40], centres))) == 2


@pytest.mark.parametrize("seed", range(12))
def test_the_shortlist_is_the_best_by_bm25_whichever_terms_it_only_looks_up(seed, monkeypatch):
    monkeypatch.setattr(shortlist, "_FIRST_POSTINGS", 50)
    chance, query, keys = np.random.default_rng(seed), words_of("walrus ferry lamp tide dusk"), np.arange(1, 3001)
    lengths, by_term = chance.integers(5, 80, len(keys)), {}
    for term in terms_of(query):
        held = chance.permutation(keys << 26 | lengths << 9 | chance.integers(1, 4, len(keys)))
        by_term[term] = held[: chance.choice([0, 10, 40, 300, 2000])]
    among = keys[::3] if seed % 2 else None
    postings = Postings(len(keys), int(lengths.sum()), by_term, keys[::7], None)
    exact = WordScores(query, postings)
    found, best = shortlist.Shortlist(postings).best(query, 20, among), np.array(exact.best(20, among), np.int64)
    assert np.sort(exact.bm25_of(found)) == pytest.approx(np.sort(exact.bm25_of(best)), abs=0.01)
