"""Search quality on the project's own model-labelled set. A change that lowers it fails here."""

import tomllib
from pathlib import Path

import pytest

from evals.metrics import measure
from tests.search.waiting import embedded

SET = Path(__file__).parents[2] / "evals" / "engineering"
NOTES = tomllib.loads((SET / "notes.toml").read_text())
QUESTIONS = tomllib.loads((SET / "questions.toml").read_text())
SCOPE_OF = {name: scope for scope, notes in NOTES.items() for name in notes}

# The share of questions whose first hit must be the right one: about one question below what is measured.
LEAST_HIT_AT_1 = {
    "identifier": 1,
    "acronym": 0.85,
    "repository": 1,
    "paraphrase": 0.62,
    "approved-over-unapproved": 1,
    "near-over-far": 1,
    "current-over-superseded": 1,
}


@pytest.fixture(scope="module")
async def ask(cairn):
    org = await cairn.org("acme")
    agent = await org.user("dev", "", "maintainer", cascade=True)
    browser, ids = await org.browser("dev"), {}
    for scope, notes in NOTES.items():
        await org.scope(scope.removeprefix("acme").strip("/"))
        for name, (title, body) in notes.items():
            replaced = {"supersedes": ids[old], "supersedes_revision": 1} if (old := f"{name}-old") in ids else {}
            memory = await agent.write(body, scope, title=title, **replaced)
            ids[name] = memory["id"]
            if not name.endswith("-draft"):
                await browser.approve(await agent.ask_review(memory))
    await embedded(org)
    names = {memory_id: name for name, memory_id in ids.items()}

    async def search(question, scope=""):
        return [names[found] for found in await agent.found(question, scope=scope)]

    return search


@pytest.mark.parametrize("kind", LEAST_HIT_AT_1)
async def test_the_right_note_comes_first(ask, kind):
    """Asked of the whole organization, but for nearness, which is a matter of where one stands."""
    missed = {}
    for question, name in QUESTIONS[kind].items():
        found = await ask(question, SCOPE_OF[name] if kind == "near-over-far" else "")
        assert not any(hit.endswith("-old") for hit in found)
        if found[:1] != [name]:
            missed[question] = found[:3]
    assert 1 - len(missed) / len(QUESTIONS[kind]) >= LEAST_HIT_AT_1[kind], missed


async def test_unanswerable_questions_mostly_get_nothing(ask):
    answered = {question: found for question in QUESTIONS["unanswerable"] if (found := await ask(question))}
    assert len(answered) <= 2, answered


def test_the_measures_match_a_worked_example():
    assert len(SCOPE_OF) >= 100
    hit, recall, ndcg = measure(["x", "a", "y", "z", "w", "b"], {"a": 1, "b": 1})
    assert (hit, recall, round(ndcg, 3)) == (0, 0.5, 0.605)  # (1/log2(3) + 1/log2(7)) / (1 + 1/log2(3))
