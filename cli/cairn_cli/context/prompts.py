"""What a prompt asks for, judged by its words, in English."""

import re

from cairn_core.text.stop_words import STOP_WORDS

_MAX_QUERY_CHARS = 2000
_TYPED_CHARS = 500  # a longer prompt may well hold a paste
_MAX_SENTENCE_CHARS = 400
_END_CHARS = 20_000

_CHORES = frozenset(
    """add address ahead alright amend apply branch broke broken bug build change check ci clean cleanup code comment
    commit compile compiler continue cool diff do done down error everything fail failed failing failure file finish
    fix format formatting get go good great green import issue keep last let let's lint linter linting look make merge
    need new next nice now ok okay one open pass passed passing please pr problem push rebase redo remaining remove
    rerun resolve rest retry revert run see still stuff suite sure test thank thing tidy try type typecheck typing
    typo undo unused up update warning way work write yes""".split()  # noqa: SIM905
)
_ASKS = re.compile(r"\b(?:how|where|which|when|who|should)\b")
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|\n")
_PLAIN_WORD = re.compile(r"\W?[^\W\d_]+(?:['’-][^\W\d_]+)*\W{0,2}").fullmatch


def is_chore(prompt: str) -> bool:
    """Whether it names no subject of its own, as "now fix the type errors" does. "How do I run the tests?" does."""
    words = set(re.findall(r"[\w']+", lower := prompt[:_TYPED_CHARS].lower().replace("’", "'"))) - STOP_WORDS
    is_routine = all(word in _CHORES or word.removesuffix("s") in _CHORES for word in words)
    return is_routine and len(prompt) < _TYPED_CHARS and not _ASKS.search(lower)


def _is_prose(sentence: str) -> bool:
    words = sentence.split()
    return len(sentence) <= _MAX_SENTENCE_CHARS and sum(map(bool, map(_PLAIN_WORD, words))) >= 0.7 * len(words)


def queries(prompt: str) -> list[str]:
    """What to search for, the best first. A long paste would drown the typed words, so they are separate queries."""
    if len(prompt) <= _TYPED_CHARS:
        return [prompt]
    ends = prompt if len(prompt) <= 2 * _END_CHARS else f"{prompt[:_END_CHARS]}\n{prompt[-_END_CHARS:]}"
    by_shape = {re.sub(r"\d+", "0", part): part for part in map(str.strip, _SENTENCE_END.split(ends)) if part}
    sentences = list(by_shape.values())  # a log's lines differ mostly in their numbers
    prose = [sentence for sentence in sentences if _is_prose(sentence) and not is_chore(sentence)]
    questions = [sentence for sentence in sentences if sentence.endswith(("?", "？")) and not is_chore(sentence)]
    typed = dict.fromkeys([*questions[-1:], *prose[-1:], *prose[:1]])
    rest = " ".join(sentence for sentence in sentences if sentence not in typed)[:_MAX_QUERY_CHARS]
    return [sentence[-_MAX_SENTENCE_CHARS:] for sentence in typed] + [rest] * (bool(rest) or not typed)
