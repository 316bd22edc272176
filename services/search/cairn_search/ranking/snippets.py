"""The part of a body that shows why it matched."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice

from cairn_core.text.analysis import fold
from cairn_core.text.normal_forms import normalized
from cairn_core.text.passages import Passage

_MAX_NEEDLES = 16
_MAX_PLACES = 30
_SHORT_NEEDLE = 3
_HEADING_WORTH = 2
_ROW = re.compile(r"^(?: *(?:\||[-*+] |\d+[.)] )|[^\n|]* \| )", re.MULTILINE)  # of a table or a list


class _OneForOne(dict[int, str]):
    """Folds each character to one character, so that offsets in the folded text hold in the real one."""

    def __missing__(self, code: int) -> str:
        folded = fold(chr(code)).lower()
        self[code] = folded if len(folded) == 1 else chr(code)
        return self[code]


_FOLDED = _OneForOne()


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDED)


class Snippets:
    def __init__(self, needles: Sequence[str]) -> None:
        longest = sorted(needles, key=len, reverse=True)[:_MAX_NEEDLES]
        self._needles = [(needle, self._pattern(needle)) for needle in longest]

    @staticmethod
    def _pattern(needle: str) -> re.Pattern[str]:
        """The literal comes first, which lets the engine skip ahead to it."""
        literal = re.escape(needle)
        is_short_word = len(needle) <= _SHORT_NEEDLE and needle.isascii()
        return re.compile(rf"{literal}(?<![a-z0-9]{literal})" if is_short_word else literal)

    @property
    def needles(self) -> list[str]:
        return [needle for needle, _ in self._needles]

    def count_in(self, text: str) -> int:
        """How many of the query's words the text has."""
        folded = _folded(text)
        return sum(bool(pattern.search(folded)) for _, pattern in self._needles)

    def likeliest(self, passages: Sequence[Passage]) -> Passage:
        """For a memory whose passages are not indexed yet: the one with the most of the query's rarer words."""
        if len(passages) == 1:
            return passages[0]
        texts = [(_folded(passage.section), _folded(passage.text)) for passage in passages]
        scores = [0.0] * len(passages)
        for _, pattern in self._needles:
            held = [
                _HEADING_WORTH if pattern.search(section) else bool(pattern.search(text)) for section, text in texts
            ]
            rarity = math.log(1 + len(held) / (1 + sum(map(bool, held))))
            scores = [score + rarity * worth for score, worth in zip(scores, held, strict=True)]
        return passages[scores.index(max(scores))]

    def _densest(self, text: str, width: int, rows: Sequence[int]) -> tuple[int, int]:
        """The span, at most `width` long and within one row, that holds the most of the query.
        Rare and long words count more."""
        folded = _folded(text)
        places, worth = [], {}
        for needle, pattern in self._needles:
            starts = [match.start() for match in islice(pattern.finditer(folded), _MAX_PLACES)]
            worth[needle] = min(len(needle), 8) * (1 + 1 / (len(starts) or 1))
            places += [(start, needle) for start in starts]
        places.sort()
        best, span, first, inside, score = 0.0, (0, 0), 0, dict.fromkeys(worth, 0), 0.0
        for start, needle in places:
            score += 0 if inside[needle] else worth[needle]
            inside[needle] += 1
            earliest = max(rows[bisect_right(rows, start) - 1], min(start, start + len(needle) - width))
            while places[first][0] < earliest:
                left = places[first][1]
                inside[left] -= 1
                score -= 0 if inside[left] else worth[left]
                first += 1
            if score > best + 1e-6:
                best, span = score, (places[first][0], start + len(needle))
        return span

    def of(self, body: str, max_bytes: int) -> str:
        text = normalized("NFC", body).strip()
        size = len(text.encode())
        if size <= max_bytes:
            return text
        width = max_bytes * len(text) // size
        rows = [0, *(row.start() for row in _ROW.finditer(text))]
        first, last = self._densest(text, width * 4 // 5, rows)
        row = rows[bisect_right(rows, first) - 1]
        is_in_row = last - row <= width * 4 // 5  # then it is shown from its start, and no other row before it
        start = 0 if last <= width else min(first - (width - (last - first)) // 3, len(text) - width)
        end = (start := row if is_in_row else start) + width
        if start and not is_in_row and (space := text.find(" ", start, first)) >= 0:
            start = space + 1
        if end < len(text) and (space := text.rfind(" ", max(last, end - 30), end)) >= 0:
            end = space
        return ("…" if start else "") + text[start:end].strip() + ("…" if end < len(text) else "")
