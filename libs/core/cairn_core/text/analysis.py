"""Turns text into search terms, the same way for memories and for queries.

A term is an English stem, a whole identifier, or a character or bigram of a script written without
spaces. Terms are stored as 64-bit hashes, which keeps index rows small however long a word is.
"""

import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

import Stemmer

from cairn_core.text.normal_forms import normalized
from cairn_core.text.stop_words import STOP_WORDS
from cairn_core.text.titles import own_title

# Raise this whenever a text would get other terms; `cairn admin migrate` then rebuilds them.
ANALYZER_VERSION = 2
TITLE_WEIGHT = 3

_MAX_TOKEN_CHARS = 200
_MAX_FILES_LENGTH = 500
_MAX_COUNT = 32_767  # a smallint

# Thai, kana, Han and Hangul.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0002fa1f"
# The scripts of India write vowels as marks, which are part of a word though they are no word characters.
_VOWEL_SIGN = r"[\u0900-\u0963\u0970-\u0df3](?<!\w)"
_WORD = rf"[^\W_{_UNSPACED}]+(?:{_VOWEL_SIGN}[^\W_{_UNSPACED}]*)*(?:\+\+|#(?!\w))?"
_TOKEN = re.compile(rf"[{_UNSPACED}]+|{_WORD}(?:(?:[./\\'@-]|_+|::){_WORD})*")
_WORDS = re.compile(_WORD)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_HUMPS = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{2})(?=[0-9])")
_VERSION_PREFIX = re.compile(r"^v(?=\d+\.\d)")
# A pre-release is not the version that it leads up to.
_PRE_RELEASE = r"[-._]?(?:alpha|beta|rc|pre|preview|dev|snapshot|[ab](?=\d))(?![a-z])"
_VERSION = re.compile(rf"\d++(?:\.\d++)++({_PRE_RELEASE}[.]?\d*)?", re.IGNORECASE)
_HAS_VOWEL_SIGN = re.compile(_VOWEL_SIGN).search
_CLITIC = re.compile(r"'(?:s|d|m|ll|re|ve)$", re.IGNORECASE)
# Accents, the optional vowels and stretching of Hebrew and Arabic, soft hyphens and joiners.
_ACCENTS = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\xad\u200d\u2060]"
)
_PLAIN_FORMS = str.maketrans("’øØłŁđĐı", "'oOlLdDi")

_stemmers = threading.local()  # a Stemmer must not be shared between threads


class Term(NamedTuple):
    key: int
    is_stop_word: bool = False
    is_identifier: bool = False


@dataclass(frozen=True)
class DocumentTerms:
    keys: list[int]
    counts: list[int]
    length: int


def fold(text: str) -> str:
    """Drops accents and compatibility forms, and keeps case."""
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", normalized("NFKD", text))
    return normalized("NFC", bare).translate(_PLAIN_FORMS)


def _key(term: str) -> int:
    return int.from_bytes(blake2b(term.encode(), digest_size=8).digest(), signed=True)


def _stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)
    return str(_stemmers.english.stemWord(word))


def _word_term(word: str, *, is_identifier: bool = False) -> Term:
    lower = word.casefold()
    if lower in STOP_WORDS:
        return Term(_key(lower), is_stop_word=True)
    return Term(_key(_stem(lower)), is_identifier=is_identifier)


def _identifier_term(identifier: str) -> Term:
    return Term(_key(_VERSION_PREFIX.sub("", identifier.casefold())), is_identifier=True)


def _compound_terms(token: str) -> Iterator[Term]:
    """The whole identifier, and the file names and versions inside it."""
    yield _identifier_term(token)
    for inner in (*re.split(r"[/\\@]|::", token), *(version[0] for version in _VERSION.finditer(token))):
        if inner != token and not _WORDS.fullmatch(inner):
            yield _identifier_term(inner)


def _spaced_terms(token: str) -> Iterator[Term]:
    if token.casefold() in STOP_WORDS:
        yield _word_term(token)
        return
    words = _WORDS.findall(token)
    if len(words) > 1:
        yield from _compound_terms(token)
    for word in words:
        humps = _HUMPS.split(word)
        is_plain = len(humps) == 1 and (word.isalpha() or word.isdigit() or bool(_HAS_VOWEL_SIGN(word)))
        yield _word_term(word, is_identifier=len(words) == 1 and not is_plain)
        if len(humps) > 1:
            yield from map(_word_term, humps)


@lru_cache(maxsize=20_000)
def _token_terms(token: str) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(_spaced_terms(_CLITIC.sub("", token))))


def tokens(text: str) -> Iterator[tuple[int, tuple[Term, ...]]]:
    """Each token's offset in the folded text, with its terms."""
    for match in _TOKEN.finditer(fold(text)):
        token = match.group()
        if _IS_UNSPACED(token):
            for at in range(len(token)):
                grams = dict.fromkeys((token[at], token[at : at + 2]))
                yield match.start() + at, tuple(Term(_key(gram)) for gram in grams)
        elif len(token) <= _MAX_TOKEN_CHARS:
            yield match.start(), _token_terms(token)
        else:
            for word in _WORDS.finditer(token):
                yield match.start() + word.start(), _token_terms(word.group()[:_MAX_TOKEN_CHARS])


def count_terms(*weighted: tuple[str, int]) -> tuple[Counter[int], int]:
    """How often each term occurs in the texts, and their length, with each text counted as often as its weight."""
    counts: Counter[int] = Counter()
    length = 0
    for text, weight in weighted:
        for _, terms in tokens(text):
            length += 0 if terms[0].is_stop_word else weight
            for term in terms:
                counts[term.key] += weight
    return counts, length


def analyze_revision(
    title: str, body: str, tags: Sequence[str] = (), anchors: Sequence[str] = (), files: Sequence[bytes] = ()
) -> DocumentTerms:
    labels = " ".join([*tags, *(anchor.partition("::")[0] for anchor in anchors)])
    counts, length = count_terms((own_title(title, body), TITLE_WEIGHT), (body, 1), (labels, 1))
    # The memory's own text says what it is about. So a word that only its files hold is marked by a count of 0,
    # and a large folder is only as long as a long page.
    in_files = count_terms(*((data.decode(errors="ignore"), 1) for data in files))[0].keys() - counts.keys()
    counts.update(dict.fromkeys(sorted(in_files), 0))
    length += min(len(in_files), _MAX_FILES_LENGTH)
    return DocumentTerms(list(counts), [min(count, _MAX_COUNT) for count in counts.values()], max(length, 1))


def analyze_query(query: str) -> list[tuple[Term, ...]]:
    """The terms of each distinct token. Stop words count only in a query that has nothing else."""
    every = list(dict.fromkeys(terms for _, terms in tokens(query)))
    telling = [tuple(term for term in terms if not term.is_stop_word) for terms in every]
    return [terms for terms in telling if terms] or every


def _shared_start(word: str) -> str:
    """What a word's forms have in common: "librar" for "library", whose stem is "librari"."""
    stem = _stem(word)
    while not word.startswith(stem):
        stem = stem[:-1]
    return stem or word


def needles(query: str) -> list[str]:
    """Lower-case text that a match on the query would show, for finding it again in a snippet."""
    found: list[str] = []
    for token in _TOKEN.findall(fold(query)):
        if _IS_UNSPACED(token):
            found += [token[at : at + 2] for at in range(max(1, len(token) - 1))]
            continue
        words = [hump.lower() for word in _WORDS.findall(token) for hump in _HUMPS.split(word)]
        if len(words) > 1:
            found.append(_VERSION_PREFIX.sub("", token.lower()))
        found += [_shared_start(word) for word in words if word not in STOP_WORDS]
    return list(dict.fromkeys(found))
