"""A search for skills also finds the built-in ones. No index holds them, so they match by their words."""

from dataclasses import replace
from functools import cache

from cairn_core.proofs import Proof
from cairn_core.text.analysis import analyze_query, count_terms
from cairn_db.database import Database
from cairn_runtime import catalogue
from cairn_search import actions, store
from cairn_search.embedder_client import Embedder
from cairn_search.ranking.bm25 import Query

_WEAK, _STRONG = 0.25, 0.6  # shares of the query
_WORTH_IN_TEXT = 0.4  # of a word that is not in the name or the description
_HEAD = 3  # the stored hits that a built-in skill has to beat

Worths = dict[int, float]  # by term


def _worths(text: str, worth: float = 1) -> Worths:
    return dict.fromkeys(count_terms((text, 1))[0], worth)


@cache
def _worths_in(builtin_id: str) -> Worths:
    skill = catalogue.by_id()[builtin_id].skill
    return _worths(skill.text, _WORTH_IN_TEXT) | _worths(f"{skill.name} {skill.description}")


def _share(worths: Worths, query: Query) -> float:
    held = (max(worths.get(token[0].key, 0), sum(worths.get(t.key, 0) for t in token) / len(token)) for token in query)
    return sum(held) / max(len(query), 1)


def _place(share: float, stored: actions.Answer, query: Query) -> int:
    """How many stored hits come first: for a strong match, those whose title and snippet hold as much of the query."""
    head = stored.results[:_HEAD]
    if share < _STRONG:
        return len(head)
    shares = (_share(_worths(f"{hit['title']} {hit['snippet']}"), query) for hit in head)
    return next((place for place, other in enumerate(shares) if other < share), len(head))


async def search(db: Database, embedder: Embedder, proof: Proof, asked: actions.Search) -> actions.Answer:
    if "skill" not in asked.filter.kinds or asked.filter.tags:
        return await actions.search(db, embedder, proof, asked)
    acting, query = (
        await store.titles_of_acting_skills(db.session(proof, asked.filter.scope)),
        analyze_query(asked.query),
    )
    shares = [(_share(_worths_in(each.id), query), each) for each in catalogue.not_replaced_by(acting)]
    if not (matches := sorted((pair for pair in shares if pair[0] >= _WEAK), key=lambda pair: pair[0])):
        return await actions.search(db, embedder, proof, asked)
    end = asked.offset + asked.limit
    stored = await actions.search(db, embedder, proof, replace(asked, offset=0, limit=max(end, _HEAD)))
    hits = list(stored.results)
    for share, builtin in matches:  # the best goes in last, and so ahead of the others
        hits.insert(_place(share, stored, query), builtin.hit)
    match = "strong" if stored.match == "strong" or matches[-1][0] >= _STRONG else "weak"
    return replace(stored, results=hits[asked.offset : end], match=match, has_more=stored.has_more or len(hits) > end)
