"""Shows all that an agent will read, including the characters that a browser draws as nothing."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby

from markupsafe import Markup, escape

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cn", "Co", "Cs", "Zl", "Zp", "Zs"}
# Letters, marks and symbols by category, which draw nothing all the same.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc\U0001d159\U000e0100-\U000e01ef]"
)
_TAG_OFFSET = 0xE0000  # tag characters are an invisible copy of ASCII, which models read
_EMOJI_STYLE = "\ufe0f"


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


def revealed(text: str) -> Markup:
    """Escaped, with a label in place of each run of invisible or direction-changing characters."""
    parts, done = [], 0
    for start, end in _hidden_runs(text):
        name = unicodedata.name(text[start], "invisible character").lower()
        label = Markup('<mark class="character" title="{}">{}</mark>').format(name, _spelled(text[start:end]))
        parts += [escape(text[done:start]), label]
        done = end
    return Markup().join([*parts, text[done:]])
