"""A word-level diff that leaves nothing out: both texts can be read from it in full."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

from markupsafe import Markup

from cairn_portal.text.revealing import revealed

# Scripts that put no spaces between words are compared by the character.
_WORD = re.compile(r" ?[^\W\u2e80-\u9fff]+|\r\n|.\ufe0f?", re.DOTALL)
_MAX_STEPS = 1_000_000


class BoundedMatcher(SequenceMatcher[str]):
    """difflib can take cubic time. Past the allowance, what is left counts as replaced: coarser, but still true."""

    def __init__(
        self, old: Sequence[str], new: Sequence[str], steps: int = _MAX_STEPS, skips_common: bool = False
    ) -> None:
        """With `skips_common`, no match starts at a piece that is all over a long text, such as a blank line."""
        super().__init__(None, old, new, autojunk=skips_common)
        self._old, self._in_new, self.steps_left = old, Counter(new), steps
        for piece in self.bpopular:  # type: ignore[attr-defined]  # documented, but missing from the stubs
            del self._in_new[piece]

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        steps = sum(self._in_new[piece] + 1 for piece in self._old[alo:ahi])
        if steps > self.steps_left:
            return Match(alo, blo, 0)
        self.steps_left -= steps
        return super().find_longest_match(alo, ahi, blo, bhi)


def _shared_start(old: Sequence[str], new: Sequence[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


class _Comparison:
    def __init__(self) -> None:
        self._steps_left = _MAX_STEPS

    def stretches(self, old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Both texts, cut into pairs that are either equal or changed."""
        start = _shared_start(old, new)
        end = _shared_start(old[start:][::-1], new[start:][::-1])
        head, tail = "".join(old[:start]), "".join(old[len(old) - end :])
        old, new = old[start : len(old) - end], new[start : len(new) - end]
        matcher = BoundedMatcher(old, new, self._steps_left)
        opcodes, self._steps_left = matcher.get_opcodes(), matcher.steps_left
        yield head, head
        for _, old_start, old_end, new_start, new_end in opcodes:
            yield "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        yield tail, tail


def _marked(old: str, new: str) -> Markup:
    if old == new:
        return revealed(new)
    shared = " " if old.startswith(" ") and new.startswith(" ") else ""  # struck out, it looks like a minus sign
    old, new = old.removeprefix(shared), new.removeprefix(shared)
    removed = Markup("<del>{}</del>").format(revealed(old)) if old else Markup()
    return shared + removed + (Markup("<ins>{}</ins>").format(revealed(new)) if new else "")


def word_diff(old: str, new: str) -> Markup:
    comparison, parts = _Comparison(), []
    for old_lines, new_lines in comparison.stretches(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        if old_lines == new_lines:
            parts.append(revealed(new_lines))
        else:
            parts += [_marked(*pair) for pair in comparison.stretches(*map(_WORD.findall, (old_lines, new_lines)))]
    return Markup().join(parts)
