"""Shows all that an agent will read, including the characters that a browser draws as nothing."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby

from markupsafe import Markup, escape

from cairn_portal.text.look_alikes import look_alikes

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp", "Zs"}
# Letters, marks and symbols by category, which draw nothing all the same.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\U0001d159\U000e0100-\U000e01ef]"
)
_TAG_OFFSET = 0xE0000  # tag characters are an invisible copy of ASCII, which models read
_EMOJI_STYLE = "\ufe0f"
_LISTED_WORDS, _WORD_CHARS = 5, 60
_SAMPLES, _SAMPLE_CHARS = 3, 200


@lru_cache(maxsize=20_000)
def _is_hidden(character: str) -> bool:
    if character in " \t\n":
        return False
    return unicodedata.category(character) in _HIDDEN_CATEGORIES or bool(_BLANK.match(character))


def _is_tag(character: str) -> bool:
    return 0x20 <= ord(character) - _TAG_OFFSET < 0x7F


def _is_ordinary(text: str, start: int, end: int) -> bool:
    """Half of a Windows line end, or the one selector that colours a symbol."""
    if text[start:end] == _EMOJI_STYLE:
        return start > 0 and unicodedata.category(text[start - 1]) == "So"
    return text[start:end] == "\r" and text.startswith("\n", end)


def _hidden_runs(text: str) -> list[tuple[int, int]]:
    if not (hidden := dict.fromkeys(map(ord, filter(_is_hidden, set(text))), 0)):
        return []
    # Through a mask, since a pattern tries a class of many characters one by one. NUL is itself hidden.
    runs = (run.span() for run in re.finditer("\0+", text.translate(hidden)))
    return [run for run in runs if not _is_ordinary(text, *run)]


def _spelled(run: str) -> str:
    words = []
    for character, same in groupby(run, lambda character: "" if _is_tag(character) else character):
        characters = list(same)
        if character:
            words.append(f"U+{ord(character):04X}" + (f"×{len(characters)}" if len(characters) > 1 else ""))
        else:
            words.append("hidden text: " + "".join(chr(ord(tag) - _TAG_OFFSET) for tag in characters))
    return " ".join(words)


def count_hidden(text: str) -> int:
    return sum(end - start for start, end in _hidden_runs(text))


def _labels(text: str) -> Iterator[tuple[int, int, str, str]]:
    """For each invisible run or look-alike letter: its start, its end, a tooltip, and the label to show."""
    for start, end in _hidden_runs(text):
        yield start, end, unicodedata.name(text[start], "invisible character").lower(), _spelled(text[start:end])
    for _, places in look_alikes(text):
        for place in places:
            letter = text[place]
            yield place, place + 1, f"look-alike: {unicodedata.name(letter).lower()}", f"{letter} U+{ord(letter):04X}"


def revealed(text: str) -> Markup:
    """Escaped, with a label for each look-alike letter and each run of invisible or direction-changing characters."""
    parts, done = [], 0
    for start, end, title, words in sorted(_labels(text)):
        parts += [escape(text[done:start]), Markup('<mark class="character" title="{}">{}</mark>').format(title, words)]
        done = end
    return Markup().join([*parts, text[done:]])


def disguised_words(text: str) -> list[str]:
    """The first few that hold a look-alike letter, each with that letter's code."""
    words: dict[str, str] = {}
    for word, places in look_alikes(text):
        if len(words) == _LISTED_WORDS:
            break
        words[word[:_WORD_CHARS]] = f"U+{ord(text[places[0]]):04X}"
    return [f"{word} ({code})" for word, code in words.items()]


def samples(texts: Iterable[str]) -> list[Markup]:
    """The longest, which have the most room for an instruction."""
    longest = sorted(set(texts), key=lambda text: (-len(text), text))[:_SAMPLES]
    return [revealed(text[:_SAMPLE_CHARS] + ("…" if text[_SAMPLE_CHARS:] else "")) for text in longest]
