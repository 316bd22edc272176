"""Finds letters that pass for others, such as a Cyrillic "a" in a host's name. Text in another script is left alone."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache

_WORD = re.compile(r"[^\W_]++")
_ASCII_LETTER = re.compile("[A-Za-z]")
_LATIN_IN_OTHER_SCRIPT = re.compile("(?<=[\u0370-\u052f])[A-Za-z]{1,2}+(?=[\u0370-\u052f])")
_TURKISH = re.compile("[\u015f\u011f\u00e7\u00f6\u00fc\u0130\u015e]")  # where a dotless i is an ordinary letter
_DOTLESS_I = "\u0131"


@cache
def _passing_for_ascii() -> frozenset[str]:
    """By Unicode's table of confusables. Right-to-left letters are left out: they join English words as prefixes."""
    from confusable_homoglyphs.confusables import confusables_data  # slow to load, and most texts are ASCII

    return frozenset(
        letter
        for letter, others in confusables_data.items()
        if len(letter) == 1
        and not letter.isascii()
        and unicodedata.bidirectional(letter) not in ("R", "AL", "AN")
        and any(other["c"].isascii() and other["c"].isalnum() for other in others)
    )


@lru_cache(maxsize=20_000)
def _passes(character: str) -> bool:
    """Wide and mathematical letters are also known by their plain forms."""
    plain = unicodedata.normalize("NFKC", character)
    is_styled = unicodedata.category(character) in ("Lu", "Ll") and plain.isascii() and len(plain) == 1
    return character.isalpha() and not character.isascii() and (is_styled or character in _passing_for_ascii())


@lru_cache(maxsize=20_000)
def _is_plainly_foreign(character: str) -> bool:
    is_other = character.isalpha() and not character.isascii() and not _passes(character)
    return is_other and not unicodedata.name(character, "").startswith("LATIN")


def _in_line(line: str, is_turkish: bool) -> Iterator[tuple[re.Match[str], list[int]]]:
    is_latin = bool(_ASCII_LETTER.search(line)) and not any(map(_is_plainly_foreign, set(line)))
    for word in _WORD.finditer(line):
        if (text := word[0]).isascii():
            continue
        if any(map(_is_plainly_foreign, text)):
            places = [place for run in _LATIN_IN_OTHER_SCRIPT.finditer(text) for place in range(*run.span())]
        elif _ASCII_LETTER.search(text) or (is_latin and sum(map(str.isalpha, text)) > 1):  # one is a symbol
            places = [
                n for n, letter in enumerate(text) if _passes(letter) and not (is_turkish and letter == _DOTLESS_I)
            ]
        else:
            continue
        if places:
            yield word, places


def look_alikes(text: str) -> Iterator[tuple[str, list[int]]]:
    """Each word that holds some, with their offsets in the text."""
    if text.isascii():
        return
    is_turkish, start = bool(_TURKISH.search(text)), 0
    for line in text.split("\n"):
        if not line.isascii():
            for word, places in _in_line(line, is_turkish):
                yield word[0], [start + word.start() + place for place in places]
        start += len(line) + 1
