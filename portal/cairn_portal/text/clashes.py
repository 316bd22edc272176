"""Marks the sentences in which two notes clash."""

import re
from itertools import islice, product

from markupsafe import Markup

from cairn_portal.text.revealing import revealed

Span = tuple[int, int]

_SENTENCE = re.compile(r"\S[^\n]*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)
_WORD = re.compile(r"[^\W\u2e80-\u9fff]+|\w")
_MAX_SENTENCES = 300


def _sentences(text: str) -> list[tuple[Span, set[str]]]:
    found = islice(_SENTENCE.finditer(text), _MAX_SENTENCES)
    return [(sentence.span(), set(_WORD.findall(sentence[0].casefold()))) for sentence in found]


def closest_sentences(one: str, other: str) -> tuple[Span, Span]:
    """The two sentences that share the most words, or empty spans. For a reported conflict, which names none."""
    best, spans = 0.0, ((0, 0), (0, 0))
    for (span, words), (other_span, other_words) in product(_sentences(one), _sentences(other)):
        # A sentence that both have is where they agree.
        if words != other_words and (shared := len(words & other_words)):
            likeness = shared / (len(words) + len(other_words) - shared)
            best, spans = max((best, spans), (likeness, (span, other_span)))
    return spans


def marked(text: str, span: Span) -> Markup:
    start, end = span
    if not text[start:end]:
        return revealed(text)
    return Markup('{}<mark class="clash">{}</mark>{}').format(
        *map(revealed, (text[:start], text[start:end], text[end:]))
    )
