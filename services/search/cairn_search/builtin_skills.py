"""A search for skills also finds the built-in ones. No index holds them, so they match by their words."""

from dataclasses import replace
from functools import cache

from cairn_core.proofs import Proof
from cairn_core.text.analysis import analyze_query, count_terms
from cairn_db.database import Database
from cairn_runtime import catalogue
from cairn_search import actions, store
from cairn_search.embedder_client import Embedder

_VERDICTS = ("none", "weak", "strong")
_WEAK, _STRONG = 0.25, 0.6  # shares of the query
_WORTH_IN_TEXT = 0.4  # of a word that is not in the name or the description
_STORED_FIRST = 3  # hits that lead, unless a built-in skill matches better than all of them


@cache
def _worths(builtin_id: str) -> dict[int, float]:
    skill = catalogue.by_id()[builtin_id].skill
    about, _ = count_terms((skill.name, 1), (skill.description, 1))
    return dict.fromkeys(count_terms((skill.text, 1))[0], _WORTH_IN_TEXT) | dict.fromkeys(about, 1.0)


def _share(builtin: catalogue.Builtin, query: str) -> float:
    worths, tokens = _worths(builtin.id), analyze_query(query)
    held = (max(worths.get(token[0].key, 0), sum(worths.get(t.key, 0) for t in token) / len(token)) for token in tokens)
    return sum(held) / max(len(tokens), 1)


async def search(db: Database, embedder: Embedder, proof: Proof, asked: actions.Search) -> actions.Answer:
    if "skill" not in asked.filter.kinds or asked.filter.tags:
        return await actions.search(db, embedder, proof, asked)
    acting = await store.titles_of_acting_skills(db.session(proof, asked.filter.scope))
    shares = [(_share(each, asked.query), each) for each in catalogue.not_replaced_by(acting)]
    if not (matches := sorted((pair for pair in shares if pair[0] >= _WEAK), key=lambda pair: -pair[0])):
        return await actions.search(db, embedder, proof, asked)
    end = asked.offset + asked.limit
    stored = await actions.search(db, embedder, proof, replace(asked, offset=0, limit=end))
    verdicts = [("strong" if share >= _STRONG else "weak", each.hit) for share, each in matches]
    better = [hit for verdict, hit in verdicts if _VERDICTS.index(verdict) > _VERDICTS.index(stored.match)]
    others = [hit for _, hit in verdicts[len(better) :]]
    hits = [*better, *stored.results[:_STORED_FIRST], *others, *stored.results[_STORED_FIRST:]]
    match = verdicts[0][0] if better else stored.match
    return replace(stored, results=hits[asked.offset : end], match=match, has_more=stored.has_more or len(hits) > end)
