"""Recalling: the passages to read before a task."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cairn_common.analysis import needles
from cairn_common.filters import Filter
from cairn_common.passages import Passage
from cairn_common.proofs import Proof
from cairn_common.vocabulary import TRUST_LEVELS
from cairn_db.database import Database, Row, Session
from cairn_search import store
from cairn_search.embedder import Embedder
from cairn_search.finding import Finder, cut_now, query_vector, terms_of, words_of
from cairn_search.rules import ranking, recalling
from cairn_search.rules.paths import bears_on, path_query
from cairn_search.rules.ranking import Ranked
from cairn_search.rules.recalling import PathSigns, Placed, public_key
from cairn_search.rules.snippets import Snippets
from cairn_search.rules.strength import STRONG, verdict
from cairn_search.rules.words import NUMBER_BITS, PassageScores, Query

_BY_PATHS = 10  # candidates
_MOST_ANCHORED = 100
_CHARS_PER_ENTRY = 400  # about the least that a passage takes in a reply
_REPLY_CHARS = 1000  # and what a reply of one passage takes besides its text
_FETCHED = 16  # beyond those that fit, since their order is settled last
_MOST_SKIPPED = 60
_UNASKED_STRENGTH = 0.8


@dataclass(frozen=True)
class Recall:
    task: str  # blank for what is anchored to the paths, and no more
    paths: list[str]
    filter: Filter
    seen: frozenset[str]
    max_chars: int
    is_unasked: bool


@dataclass(frozen=True)
class Recalled:
    memories: list[Row]
    passages: list[Row]
    match: str
    degraded: str
    withheld: int
    rules_omitted: int


@dataclass(frozen=True)
class _Read:
    key: str
    memory: Row
    passage: Passage
    placed: Placed
    is_seen: bool
    is_part: bool


async def _first_reading(session: Session, query: Query, wanted: Filter, paths: list[str]) -> store.ForPaths:
    if not paths:
        return store.ForPaths(await store.read_postings(session, terms_of(query), wanted, False), {}, [])
    found = await store.read_for_paths(session, terms_of(query), wanted, paths)
    if not found.anchored:
        return found
    # In a thread, since it may be many globs by many paths.
    anchored = await asyncio.to_thread(list, (memory for memory in found.anchored if bears_on(memory.anchors, paths)))
    return found._replace(anchored=anchored)


async def _ranked(finder: Finder, words: PassageScores, signs: PathSigns) -> list[Ranked]:
    by_paths = signs.words.best(_BY_PATHS) if signs.words else []
    await finder.add([*words.best(ranking.CANDIDATES), *by_paths, *signs.anchored])
    ranked = recalling.rank_passages(finder.candidates, words, finder.vector, signs)
    if ranking.is_crowded(recalling.one_each(ranked)) and await finder.add_approved(words):
        return recalling.rank_passages(finder.candidates, words, finder.vector, signs)
    return ranked


async def _withheld(allowed: Finder, words: PassageScores) -> set[int]:
    """The memories under the bar that match strongly."""
    postings = allowed.postings
    if postings.wanted is None or postings.documents <= np.union1d(postings.wanted, postings.unwanted).size:
        return set()
    finder = Finder(allowed.session, replace(allowed.wanted, min_trust=TRUST_LEVELS[0]), postings, allowed.vector, [])
    await finder.add(words.best(ranking.CANDIDATES, np.setdiff1d(words.leaders[0], postings.wanted)))
    is_allowed = postings.allows(np.array([candidate.key for candidate in finder.candidates], np.int64))
    rest = [candidate for candidate, passes in zip(finder.candidates, is_allowed, strict=True) if not passes]
    ranked = recalling.rank_passages(rest, words, finder.vector, PathSigns())
    return {hit.key >> NUMBER_BITS for hit in ranked if hit.strength >= STRONG}


async def _read(finder: Finder, asked: Recall, ranked: Sequence[Ranked], rules: set[int]) -> list[_Read]:
    """A rule is read whole if the reply can hold it. A memory that is not cut yet gives one passage."""
    memories = {hit.key >> NUMBER_BITS for hit in ranked}
    parts = [hit.key for hit in ranked if hit.key >> NUMBER_BITS not in rules]
    hits = await store.get_hits(finder.session, memories, finder.wanted, False, parts) if memories else {}
    read = []
    for ranked_hit in ranked:
        if not (hit := hits.get(memory_key := ranked_hit.key >> NUMBER_BITS)):
            continue
        whole_key = key = public_key(hit.memory["id"], hit.memory["revision"])
        if stored := hit.passages.get(ranked_hit.key):
            passage, section_chars = Passage(stored.section, stored.text), stored.section_chars
            key = public_key(hit.memory["id"], *passage)
        elif hit.passages:  # it was edited since it was ranked
            continue
        else:
            del hits[memory_key]
            passages, section_chars = await cut_now(hit.body), 0
            if len(passages) > 1 and memory_key in rules and len(hit.body) <= asked.max_chars - _REPLY_CHARS:
                passage = Passage("", hit.body.strip())
            else:
                passage = passages[0] if len(passages) == 1 else Snippets(needles(asked.task)).likeliest(passages)
                key = whole_key if len(passages) == 1 else public_key(hit.memory["id"], *passage)
        is_seen = not asked.seen.isdisjoint((key, whole_key, hit.memory["id"]))
        read.append(
            _Read(
                key, hit.memory, passage, Placed(ranked_hit, passage.section, section_chars), is_seen, key != whole_key
            )
        )
    return read


def _worth_reading(ranked: Sequence[Ranked], asked: Recall, anchored: frozenset[int], rules: set[int]) -> list[Ranked]:
    """Every anchored memory's best passage, and the best of the rest."""
    least = _UNASKED_STRENGTH if asked.is_unasked else 0
    leads = [hit for hit in recalling.one_each(ranked) if hit.key >> NUMBER_BITS in anchored]
    others = [hit for hit in ranked if hit.key >> NUMBER_BITS not in rules and hit.strength >= least]
    count = asked.max_chars // _CHARS_PER_ENTRY + _FETCHED + min(len(asked.seen), _MOST_SKIPPED)
    return list(dict.fromkeys([*leads, *ranking.keeping_approved(others)[:count]]))


def _match(read: Sequence[_Read], asked: Recall) -> str:
    """Unasked, it judges only what is sent. Asked, what the caller has seen still answers the task."""
    judged = [each.placed.hit.strength for each in read if not (each.is_seen and asked.is_unasked)]
    return verdict(max(judged, default=None))


async def recall(db: Database, embedder: Embedder, proof: Proof, asked: Recall) -> Recalled:
    session = db.session(proof, asked.filter.scope)
    wanted = store.OrOwn(**vars(asked.filter)) if asked.is_unasked else asked.filter
    query, by_paths = words_of(asked.task), path_query(asked.paths) if asked.task else []
    (vector, shortfalls), (postings, changed_with, anchored) = await asyncio.gather(
        query_vector(embedder, asked.task), _first_reading(session, [*query, *by_paths], wanted, asked.paths)
    )
    is_allowed = postings.allows(np.array([memory.key for memory in anchored], np.int64))
    allowed = [memory for memory, passes in zip(anchored, is_allowed, strict=True) if passes]
    rules = {memory.key for memory in allowed[:_MOST_ANCHORED] if memory.is_rule}
    anchored_keys = frozenset(memory.key for memory in allowed[:_MOST_ANCHORED])

    finder, words = Finder(session, wanted, postings, vector, shortfalls), PassageScores(query, postings)
    withheld: set[int] = set()
    if not asked.task:
        ranked = [
            Ranked(memory.key << NUMBER_BITS, -at, 0, STRONG) for at, memory in enumerate(allowed[:_MOST_ANCHORED])
        ]
    else:
        signs = PathSigns(PassageScores(by_paths, postings) if by_paths else None, changed_with, anchored_keys)
        if asked.is_unasked:
            ranked, withheld = await asyncio.gather(_ranked(finder, words, signs), _withheld(finder, words))
        else:
            ranked = await _ranked(finder, words, signs)
    if asked.is_unasked:
        withheld |= {memory.key for memory in anchored} - {memory.key for memory in allowed}

    read = await _read(finder, asked, _worth_reading(ranked, asked, anchored_keys, rules), rules)
    unseen = {each.placed.hit.key: each for each in read if not each.is_seen}
    leading = [key for key in unseen if key >> NUMBER_BITS in rules]
    others = recalling.in_reading_order(
        [each.placed for key, each in unseen.items() if key >> NUMBER_BITS not in rules]
    )
    places: dict[int, int] = {}
    memories, passages = [], []
    for key in [*leading, *(hit.key for hit in others[: asked.max_chars // _CHARS_PER_ENTRY + _FETCHED // 4])]:
        each, memory_key = unseen[key], key >> NUMBER_BITS
        if memory_key not in places:
            places[memory_key] = len(memories)
            memories.append(each.memory)
        marks = {"anchored": memory_key in anchored_keys, "is_rule": memory_key in rules, "is_part": each.is_part}
        passages.append({"key": each.key, "memory": places[memory_key], **each.passage._asdict(), **marks})
    omitted = sum(memory.is_rule for memory in allowed) - len(rules)
    return Recalled(memories, passages, _match(read, asked), " ".join(shortfalls), len(withheld), omitted)
