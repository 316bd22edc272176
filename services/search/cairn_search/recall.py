"""Recalling: the passages to read before a task."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from cairn_core.anchors import bears_on
from cairn_core.proofs import Proof
from cairn_core.text.analysis import needles
from cairn_core.text.html_comments import uncommented
from cairn_core.text.passages import Passage
from cairn_core.vocabulary import TRUST_LEVELS
from cairn_db.database import Database, Row, Session
from cairn_runtime.filters import Filter
from cairn_search import store
from cairn_search.candidates import CandidateFinder, cut_now, query_vector, terms_of, words_of
from cairn_search.embedder_client import Embedder
from cairn_search.filters import FilterCheck
from cairn_search.keyword_scores import KeywordScores, QueryPostings
from cairn_search.ranking import hybrid, unasked
from cairn_search.ranking import passages as passage_ranking
from cairn_search.ranking.bm25 import NUMBER_BITS, PassageScores, Query
from cairn_search.ranking.hybrid import Ranked
from cairn_search.ranking.passages import PathSigns, Placed, public_key
from cairn_search.ranking.paths import path_query, share_named, telling
from cairn_search.ranking.snippets import Snippets
from cairn_search.ranking.strength import STRONG, verdict

_BY_PATHS = 10  # candidates by their names, and as many by their history
_MOST_ANCHORED = 100
_CHARS_PER_ENTRY = 400  # about the least that a passage takes in a reply
_REPLY_CHARS = 1000  # and what a reply of one passage takes besides its text
_FETCHED = 16  # beyond those that fit, since their order is settled last
_SPARE = 4  # to list
_MOST_SKIPPED = 60  # as seen
_RARE_NAME_BM25 = 10.0
_MOST_JUDGED = 40  # for an unasked recall


@dataclass(frozen=True)
class Recall:
    task: str  # blank for what is anchored to the paths, and no more
    paths: list[str]
    filter: Filter
    seen: frozenset[str]
    max_chars: int
    is_unasked: bool
    breadth: int


@dataclass(frozen=True)
class Recalled:
    memories: list[Row]
    passages: list[Row]
    match: str
    degraded: str
    withheld: int
    rules_omitted: int


@dataclass(frozen=True)
class _Anchored:
    """The memories that are anchored to the paths."""

    keys: list[int]  # rules first
    rules: frozenset[int]
    rules_omitted: int
    barred: frozenset[int]  # by the filter

    @classmethod
    async def among(cls, found: Sequence[store.Anchored], filter_check: FilterCheck) -> "_Anchored":
        is_allowed = await filter_check.allows(np.array([memory.key for memory in found], np.int64))
        allowed = list(compress(found, is_allowed))
        kept, rest = allowed[:_MOST_ANCHORED], allowed[_MOST_ANCHORED:]
        return cls(
            [memory.key for memory in kept],
            frozenset(memory.key for memory in kept if memory.is_rule),
            sum(memory.is_rule for memory in rest),
            frozenset(memory.key for memory in compress(found, ~is_allowed)),
        )


@dataclass(frozen=True)
class _Read:
    memory: Row
    passage: Passage
    placed: Placed
    is_part: bool  # of its memory
    is_excerpt: bool  # of its section

    @property
    def section(self) -> tuple[int, str]:
        return self.memory_key, self.passage.section

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Its own key, then those that cover it. A part keeps its key through an edit elsewhere."""
        whole = public_key(self.memory["id"], self.memory["revision"]), self.memory["id"]
        return (public_key(self.memory["id"], *self.passage), *whole) if self.is_part else whole

    @property
    def memory_key(self) -> int:
        return self.placed.hit.key >> NUMBER_BITS


async def _first_reading(session: Session, query: Query, wanted: Filter, asked: Recall) -> store.ForPaths:
    if not (paths := asked.paths):
        postings = await store.read_postings(session, terms_of(query), wanted, False, asked.breadth)
        return store.ForPaths(postings, {}, [], [])
    found = await store.read_for_paths(session, terms_of(query), wanted, telling(paths), asked.breadth)
    if not found.anchored:
        return found
    # In a thread, since it may be many globs by many paths.
    anchored = await asyncio.to_thread(list, (memory for memory in found.anchored if bears_on(memory.anchors, paths)))
    return found._replace(anchored=anchored)


async def _ranked(
    finder: CandidateFinder,
    words: KeywordScores[PassageScores],
    of_paths: KeywordScores[PassageScores] | None,
    signs: PathSigns,
) -> list[Ranked]:
    def rank(found: Sequence[hybrid.Candidate], among: int) -> list[Ranked]:
        with_words = replace(signs, words=of_paths.scores) if of_paths else signs
        return passage_ranking.rank_passages(found, words.scores, finder.vector, with_words, among)

    by_paths = await of_paths.best(_BY_PATHS) if of_paths else []
    by_history = (await finder.filter_check.first(signs.most_hinted(), _BY_PATHS)).tolist()
    await finder.add([*await words.best(hybrid.CANDIDATES), *by_paths, *by_history, *signs.anchored])
    return await finder.ranked(words, rank)


async def _withheld(allowed: CandidateFinder, words: KeywordScores[PassageScores]) -> set[int]:
    """The memories under the bar that match strongly. In a vast search, only those among the best of all."""
    postings, filter_check = allowed.postings, allowed.filter_check
    passing = postings.wanted
    if not filter_check.wanted.narrows or (
        passing is not None and postings.documents <= np.union1d(passing, postings.unwanted).size
    ):
        return set()
    finder = replace(allowed, shortfalls=[], candidates=[])
    lenient = FilterCheck(finder.session, replace(filter_check.wanted, min_trust=TRUST_LEVELS[0]), postings)
    count = hybrid.CANDIDATES
    await finder.add(
        await words.best(count, lenient) if passing is None else words.best_besides(count, passing), lenient
    )
    is_allowed = await filter_check.allows(np.array([candidate.key for candidate in finder.candidates], np.int64))
    barred = list(compress(finder.candidates, ~is_allowed))
    ranked = passage_ranking.rank_passages(barred, words.scores, finder.vector, PathSigns())
    return {hit.key >> NUMBER_BITS for hit in ranked if hit.strength >= STRONG}


def _worth_reading(ranked: Sequence[Ranked], asked: Recall, anchored: _Anchored) -> list[Ranked]:
    """Every anchored memory's best passage, and the best of the rest."""
    leads = [hit for hit in passage_ranking.one_each(ranked) if hit.key >> NUMBER_BITS in anchored.keys]
    others = [hit for hit in ranked if hit.key >> NUMBER_BITS not in anchored.rules]
    count = asked.max_chars // _CHARS_PER_ENTRY + _FETCHED + min(len(asked.seen), _MOST_SKIPPED)
    return list(
        dict.fromkeys([*leads, *hybrid.keeping_approved(others)[: _MOST_JUDGED if asked.is_unasked else count]])
    )


async def _from_body(hit: store.Hit, ranked: Ranked, asked: Recall, is_rule: bool) -> _Read:
    """One passage of a memory with none stored, or all of a rule that the reply can hold."""
    passages = await cut_now(hit.body)
    if len(passages) > 1 and is_rule and len(hit.body) <= asked.max_chars - _REPLY_CHARS:
        passages = [Passage("", uncommented(hit.body).strip())]
    best = Snippets(needles(asked.task)).likeliest(passages) if len(passages) > 1 else passages[0]
    is_excerpt = sum(passage.section == best.section for passage in passages) > 1
    return _Read(hit.memory, best, Placed(ranked, best.section, 0), len(passages) > 1, is_excerpt)


async def _read(finder: CandidateFinder, asked: Recall, ranked: Sequence[Ranked], rules: frozenset[int]) -> list[_Read]:
    memories = {hit.key >> NUMBER_BITS for hit in ranked}
    parts = [hit.key for hit in ranked if hit.key >> NUMBER_BITS not in rules]
    hits = await store.get_hits(finder.session, memories, finder.filter_check.wanted, False, parts) if memories else {}
    read = []
    for each in ranked:
        hit = hits.get(memory_key := each.key >> NUMBER_BITS)
        if hit and (stored := hit.passages.get(each.key)):
            placed = Placed(each, stored.section, stored.section_chars)
            is_excerpt = len(stored.text) < stored.section_chars
            read.append(_Read(hit.memory, Passage(stored.section, stored.text), placed, True, is_excerpt))
        elif hit and hit.body:
            read.append(await _from_body(hits.pop(memory_key), each, asked, memory_key in rules))
    return read


def _in_order(read: Sequence[_Read], by_paths: Query) -> list[tuple[_Read, float]]:
    """With their scores."""
    shares = {title: share_named(title, by_paths) for title in {each.memory["title"] for each in read}}
    by_hit = {
        each.placed.hit: replace(each, placed=each.placed._replace(title_share=shares[each.memory["title"]]))
        for each in read
    }
    scores = passage_ranking.in_reading_order([each.placed for each in by_hit.values()])
    return [(by_hit[hit], score) for hit, score in scores.items()]


def _worth_sending(
    scored: Sequence[tuple[_Read, float]], found: store.ForPaths, of_paths: KeywordScores[PassageScores] | None
) -> list[_Read]:
    is_telling = unasked.tell_of_this_repository(found.hinted_paths)
    with_history = {key >> NUMBER_BITS for key in found.changed_with if is_telling}
    keys = np.array([each.placed.hit.key for each, _ in scored], np.int64)
    by_name = of_paths.scores.bm25_of(keys) if of_paths and scored else np.zeros(len(keys))
    judged = [
        unasked.Judged(
            section=each.section,
            score=score,
            strength=each.placed.hit.strength,
            is_part=each.is_part,
            has_history=each.memory_key in with_history,
            is_named=bool(bm25 >= _RARE_NAME_BM25),
            title_share=each.placed.title_share,
        )
        for (each, score), bm25 in zip(scored, by_name, strict=True)
    ]
    return [scored[at][0] for at in unasked.worth_sending(judged, has_paths=of_paths is not None)]


def _as_rows(listed: Sequence[_Read], anchored: _Anchored) -> tuple[list[Row], list[Row]]:
    """The memories, and the passages that name them by their places."""
    memories = {each.memory_key: each.memory for each in listed}
    places = {key: place for place, key in enumerate(memories)}
    return list(memories.values()), [
        {
            "key": each.keys[0],
            "memory": places[each.memory_key],
            **each.passage._asdict(),
            "anchored": each.memory_key in anchored.keys,
            "is_rule": each.memory_key in anchored.rules,
            "is_part": each.is_part,
            "is_excerpt": each.is_excerpt,
        }
        for each in listed
    ]


async def recall(db: Database, embedder: Embedder, proof: Proof, asked: Recall) -> Recalled:
    session = db.session(proof, asked.filter.scope)
    wanted = store.OrOwn(**vars(asked.filter)) if asked.is_unasked else asked.filter
    query, by_paths = words_of(asked.task), path_query(asked.paths) if asked.task else []
    (vector, shortfalls), found = await asyncio.gather(
        query_vector(embedder, asked.task), _first_reading(session, [*query, *by_paths], wanted, asked)
    )
    query_postings = QueryPostings(session, found.postings, wanted)
    anchored = await _Anchored.among(found.anchored, query_postings.filter_check)
    finder, withheld = CandidateFinder(session, query_postings, vector, shortfalls, asked.breadth), set[int]()
    words = KeywordScores(query_postings, query, PassageScores)
    of_paths = KeywordScores(query_postings, by_paths, PassageScores) if by_paths else None
    signs = PathSigns(None, found.changed_with, frozenset(anchored.keys))
    await finder.find_nearest(words)
    if not asked.task:
        ranked = [Ranked(key << NUMBER_BITS, -place, 0, STRONG) for place, key in enumerate(anchored.keys)]
    elif asked.is_unasked:
        ranked, withheld = await asyncio.gather(_ranked(finder, words, of_paths, signs), _withheld(finder, words))
    else:
        ranked = await _ranked(finder, words, of_paths, signs)

    read = await _read(finder, asked, _worth_reading(ranked, asked, anchored), anchored.rules)
    rules = [each for each in read if each.memory_key in anchored.rules]
    scored = _in_order([each for each in read if each.memory_key not in anchored.rules], by_paths)
    others, best = [each for each, _ in scored], max((hit.strength for hit in ranked), default=None)
    if asked.is_unasked:
        leads = {each.memory_key: each for each in reversed(others) if each.memory_key in anchored.keys}
        matching = _worth_sending(scored, found, of_paths) if asked.task else []
        if of_paths:  # or each further file would bring another part of the same section
            held = {each.section for each in others if not asked.seen.isdisjoint(each.keys)}
            matching = [each for each in matching if each.section not in held]
        others = [each for each in others if each in matching or each is leads.get(each.memory_key)]
        strengths = [each.placed.hit.strength for each in (*rules, *others) if asked.seen.isdisjoint(each.keys)]
        best = STRONG if any(asked.seen.isdisjoint(each.keys) for each in matching) else max(strengths, default=None)
    rules, others = ([each for each in listed if asked.seen.isdisjoint(each.keys)] for listed in (rules, others))
    memories, passages = _as_rows([*rules, *others[: asked.max_chars // _CHARS_PER_ENTRY + _SPARE]], anchored)
    barred = len(withheld | anchored.barred) if asked.is_unasked else 0
    return Recalled(
        memories, passages, verdict(best if read else None), " ".join(shortfalls), barred, anchored.rules_omitted
    )
