"""Matches edits and errors against the local rules, by their words alone. Code and output never leave the machine."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

from cairn_cli.output import Json
from cairn_core.text.stop_words import STOP_WORDS

# docs/search.md says how these were chosen.
_STEM_CHARS = 6
_TITLE_WEIGHT = 2
_KIND_OF_CODE_WEIGHT = 2
_LEAST_SCORE = 0.12  # in units of a word that only one rule has
_LEAST_SHARE_OF_BEST = 0.08
_MAX_EDIT_CHARS = 20_000

_LEAST_ERROR_WEIGHT = 3  # three words, or a name such as ECONNRESET and one word
_LEAST_SHARE_OF_LINE = 0.35
_MOST_LESSONS = 2
_ERROR_LINES = 150  # from each end of the output
_MAX_LINE_CHARS = 500

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_a-zA-Z]+")
_COMPOUND = re.compile(r"\b(?=\w*?(?:[a-z][A-Z]|[a-zA-Z]_[a-zA-Z]))\w+")
# Thai, kana, Han and Hangul. As a pattern, they would take as long to compile as Python takes to start.
_UNSPACED = ("\u0e00\u0e7f", "\u3040\u30ff", "\u3400\u9fff", "\uac00\ud7af")
_ENDING = re.compile(r"(?:ations?|ating|ated|ates?|ing|ies|ed|es|ly|s|e|y)$")
_ERROR_TOKEN = re.compile(r"[\w.-]*+/[\w./-]++|\w+")  # a path is one token, or its folders would match every lesson
_IS_NAME = re.compile(r"[a-z][A-Z]|[a-zA-Z]_[a-zA-Z]|[A-Z]\d{3}|^E[A-Z]{5,}$").search
_IN_EVERY_ERROR = "error failed failure exit code status traceback file line test run call last recent warning found"
_PROSE = ("md", "mdx", "rst", "adoc")
# What rules call a file of each kind.
_KINDS_OF_FILES = {
    "documentation docs": _PROSE,
    "configuration": ("json", "toml", "yaml", "yml", "ini"),
    "shell script bash": ("sh",),
    "css style": ("css", "scss"),
    "python": ("py",),
    "ruby": ("rb",),
    "rust": ("rs",),
    "golang": ("go",),
    "kotlin": ("kt",),
    "terraform": ("tf",),
    "javascript": ("js", "jsx", "mjs"),
    "typescript": ("ts", "tsx"),
    "react component": ("jsx", "tsx"),
}
# What rules call the things that code does. A rule about errors seldom says `except`.
_KINDS_OF_CODE = {
    "error handling exception": r"\b(?:try|catch|except|raise|throw|rescue|panic|unwrap|err)\b",
    "null nil none check undefined": r"\b(?:null|nil|None|undefined|NULL|Optional|Option)\b|\?\.|\?\?|\.get\(",
    "comment documentation": r'(?m)^[ \t]*(?://|# |/\*|""")',
    "logging log": r"(?i)\b(?:log|logger|logrus|console|tracing)\.\w+\(|\b(?:info|warn|debug)!\(|\bprint",
    "concurrency thread race": r"(?i)\b(?:async|await|go func|chan|(?:r|rw|un)?lock|mutex|atomic)\b",
    "naming name identifier": r"\b(?:def|func|fn|function|class|struct|type|const|let|var|interface) \w|:=",
    "loop algorithm performance": r"(?m)^[ \t]*(?:for|while)\b|\.(?:map|filter|forEach|each)\b",
    "test assertion": r"\b(?:assert|expect\b)",
    "dependency version": r"\b\d+\.\d+\.\d+\b",
    "environment variable configuration": r"(?i)getenv|environ|process\.env|\bENV\b",
    "database query sql": r"\b(?:SELECT|INSERT|UPDATE|CREATE TABLE)\b",
}


@cache
def _stems(word: str) -> tuple[str, ...]:
    """Cruder than the server's stemmer, which the light client does not install, and as good on code."""
    if not word.isascii() and any(ends[0] <= word[0] <= ends[1] for ends in _UNSPACED):
        return tuple(word[at : at + 2] for at in range(len(word) - 1))
    if len(lower := word.lower()) < 2 or lower in STOP_WORDS:
        return ()
    return ((_ENDING.sub("", lower) if len(lower) > 4 else lower.removesuffix("s"))[:_STEM_CHARS],)


@cache
def _terms(token: str) -> tuple[str, ...]:
    if token.isascii() and token.isalpha() and token[1:].islower():  # most words, and they need no pattern
        return _stems(token)
    return *chain(*map(_stems, _WORD.findall(token))), *map(str.lower, _COMPOUND.findall(token))


def count_words(text: str) -> Counter[str]:
    """Counts words by their stems. A name such as `userPassword` counts whole, and by its parts."""
    return Counter(chain.from_iterable(map(_terms, text.split())))


def _edit_terms(path: str, lines: Iterable[str]) -> dict[str, float]:
    text, ending = "\n".join(lines)[:_MAX_EDIT_CHARS], path.rpartition(".")[2]
    of_file = [kind for kind, endings in _KINDS_OF_FILES.items() if ending in endings]
    of_code = [kind for kind, sign in _KINDS_OF_CODE.items() if ending not in _PROSE and re.search(sign, text)]
    weights = {term: 1 + math.log(count) for term, count in count_words(text).items()}
    for words, weight in (([path, *of_file], 1), (of_code, _KIND_OF_CODE_WEIGHT)):
        for term in count_words(" ".join(words)):
            weights[term] = weights.get(term, 0) + weight
    return weights


def rules_for_edit(rules: Sequence[Json], added_lines: dict[str, list[str]]) -> list[Json]:
    """The rules that match by TF-IDF, or none unless one matches well. The best for their length come first."""
    counts = [count_words(f"{rule['title']}\n" * _TITLE_WEIGHT + rule["body"]) for rule in rules]
    rarest = math.log((len(rules) + 1) / 1.5)
    holders = Counter(chain.from_iterable(counts))
    rarity = {term: math.log((len(rules) + 1) / (number + 0.5)) / rarest for term, number in holders.items()}
    edits = [_edit_terms(path, lines) for path, lines in added_lines.items()]

    def score(terms: Counter[str]) -> float:
        weights = {term: (1 + math.log(count)) * rarity[term] for term, count in terms.items()}
        best = max(sum(edit[term] * rarity[term] * weights[term] for term in edit.keys() & terms) for edit in edits)
        return best and best / math.hypot(*weights.values())

    def is_more_than_chance(rule: Json, terms: Counter[str]) -> bool:
        return any(len(edit.keys() & terms) > 1 or edit.keys() & count_words(rule["title"]) for edit in edits)

    scored = [(score(terms), rule, terms) for rule, terms in zip(rules, counts, strict=True)]
    if not any(score >= _LEAST_SCORE and is_more_than_chance(rule, terms) for score, rule, terms in scored):
        return []
    least = _LEAST_SHARE_OF_BEST * max(score for score, _, _ in scored)
    matching = [(score, rule) for score, rule, _ in scored if score >= least]
    return [rule for _, rule in sorted(matching, key=lambda pair: -pair[0] / math.sqrt(len(pair[1]["body"]) + 100))]


def _error_terms(text: str) -> dict[str, int]:
    """Each term with its weight. A name such as ECONNRESET counts double."""
    terms: dict[str, int] = {}
    for token in _ERROR_TOKEN.findall(text):
        if "/" in token or token.isdigit():
            terms |= {token.strip(".").lower(): 1} if len(token) > 2 else {}
        elif _IS_NAME(token):
            terms[token.lower()] = 2
        else:
            terms |= dict.fromkeys(_stems(token), 1)
    return terms


def lessons_for_error(lessons: Sequence[Json], output: str) -> list[Json]:
    """The lessons that hold much of one line of the output. A whole output would share words with every lesson."""
    lines = output.splitlines()
    ignored = _error_terms(_IN_EVERY_ERROR).keys()
    measured = [
        {term: weight for term, weight in _error_terms(line[:_MAX_LINE_CHARS]).items() if term not in ignored}
        for line in dict.fromkeys([*lines[:_ERROR_LINES], *lines[-_ERROR_LINES:]])
    ]

    def score(lesson: Json) -> float:
        title = _error_terms(lesson["title"])
        held = title.keys() | _error_terms(lesson["body"]).keys()
        best = 0.0
        for line in measured:
            shared = held & line.keys()
            weight = sum(line[term] for term in shared)
            weight += any(title.get(term) == 2 and not term.endswith(("error", "exception")) for term in shared)
            if weight >= _LEAST_ERROR_WEIGHT and (share := weight / sum(line.values())) >= _LEAST_SHARE_OF_LINE:
                best = max(best, weight * share)
        return best

    scored = sorted(((score(lesson), lesson) for lesson in lessons), key=lambda pair: -pair[0])
    return [lesson for score, lesson in scored[:_MOST_LESSONS] if score and score >= 0.75 * scored[0][0]]
