"""Cuts a body into passages: each a section, or a part of a long one that can be read alone.

Stored passages and their vectors are numbered as `split` returns them, so a change to where it
cuts needs a migration that queues the long memories again.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from cairn_core.text.html_comments import uncommented
from cairn_core.text.sections import SEPARATOR, Layout, Line, Section

# A note without headings stays whole up to this size, and so does a paragraph, item, row or code block.
WHOLE_CHARS = 2000

_USUAL_CHARS = 800
_FEWEST_CHARS = 250
_MOST_SECTIONS = 500
_MAX_LEAD_CHARS = 1000
# The function may_have_passages says the same in SQL.
_MAY_BE_HEADING = re.compile(r"#\s|[\r\n][!-/:-@[-`{-~]{2,}[^\S\r\n]*(?:[\r\n]|$)")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,9}[.)]|#\.)\s")
_PIPE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_GRID_RULE = re.compile(r"\+[-=][-=+]*\+")
_SIMPLE_RULE = re.compile(r"=+(?: +=+)+")
_CODE_DIRECTIVE = re.compile(r"\.\. (?:code|sourcecode|parsed-literal|doctest)")
_NO_TEXT = re.compile(r"(?:[\s\ufeff]|\.\. _[^\r\n]*+|<!--(?>.*?-->))*+", re.DOTALL)
_LEADING_BLANK_LINES = re.compile(r"\s*[\r\n]")
_BREAKS = (re.compile(r"[.!?]\s+|[。！？]"), re.compile(r"\s+"))
_START = attrgetter("start")


class Passage(NamedTuple):
    section: str
    text: str  # as written; a later part of a table or code block repeats its header or fence

    def headings(self, title: str) -> str:
        """What it is about: its memory's title, where the top heading does not repeat that, then its trail."""
        if not title or f"{self.section}{SEPARATOR}".startswith(f"{title}{SEPARATOR}"):
            return self.section
        return f"{title}{SEPARATOR}{self.section}" if self.section else title


class _Seam(IntEnum):
    """Where a line starts, from the best place for a cut to the worst."""

    BLOCK = 0
    ITEM = 1  # of a list or a table
    NESTED = 2  # a paragraph of an indented block
    INSIDE = 3  # a paragraph of an item or of code
    LINE = 4  # of an item or of code
    INTRODUCED = 5  # by the line before, as in "the steps are as follows:"


class _Cut(NamedTuple):
    start: int
    seam: _Seam
    lead: str = ""  # what the next part needs first
    tail: str = ""  # what closes the part before


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _table(lines: Sequence[Line], first: int) -> tuple[int, list[int]]:
    """The line after the table that starts here, if one does, and the line on which each row starts."""
    top, after = lines[first].text.lstrip(), first + 1
    if _GRID_RULE.fullmatch(top):
        while after < len(lines) and lines[after].text.lstrip().startswith(("+", "|")):
            after += 1
        return after, [at for at in range(first + 2, after) if lines[at - 1].text.lstrip().startswith("+")]
    if _SIMPLE_RULE.fullmatch(top):
        rules: list[int] = []
        while after < len(lines) and len(rules) < 2 and (lines[after].text or after - 1 not in rules):
            rules += [after] * bool(_SIMPLE_RULE.fullmatch(lines[after].text.lstrip()))
            after += 1
        body = range(rules[0] + 1 if len(rules) == 2 else first + 1, after - 1)
        return after, [at for at in body if lines[at].text and _indent(lines[at].text) == _indent(lines[first].text)]
    if "|" in top and after < len(lines) and _PIPE_RULE.fullmatch(lines[after].text):
        while after < len(lines) and "|" in lines[after].text:
            after += 1
        return after, list(range(first + 2, after))
    return first, []


def _cuts(lines: Sequence[Line], is_rst: bool) -> Iterator[_Cut]:
    item_indent = code_indent = None  # of the list item, and of what introduces the indented code, that is open
    before, is_after_blank, table_end = "", False, 0
    for at, (start, text, fence) in enumerate(lines):
        if at < table_end or not text:
            is_after_blank = not text
            continue
        indent, bare = _indent(text), text.lstrip()
        inner = _Seam.INSIDE if is_after_blank else _Seam.LINE
        if fence:
            if bare.strip("`~"):
                yield _Cut(start, inner, f"{fence}\n", "\n" + fence[: _indent(fence) + 3])
        elif code_indent is not None and indent > code_indent:
            yield _Cut(start, inner)
        else:
            is_item, is_code = bool(_ITEM.match(bare)), not is_rst and indent >= 4 and _indent(before) >= 4
            if item_indent is not None and (indent > item_indent or not (is_item or is_after_blank)):
                yield _Cut(start, _Seam.INSIDE if is_item else inner)
            elif is_code:
                yield _Cut(start, inner)
            elif is_item or is_after_blank:
                item_indent = indent if is_item else None
                if indent and not is_item and not bare.startswith(".. "):
                    yield _Cut(start, _Seam.NESTED)
                else:
                    yield _Cut(start, _Seam.ITEM if is_item or indent else _Seam.BLOCK)
            opens_code = _CODE_DIRECTIVE.match(bare) if bare.startswith(".. ") else text.endswith("::")
            code_indent = indent if is_rst and opens_code else None
            table_end, rows = _table(lines, at)
            header = "".join(f"{line.text}\n" for line in lines[at : rows[0]]) if rows else ""
            yield from (_Cut(lines[row].start, _Seam.ITEM, header) for row in rows[1:])
        before, is_after_blank = text, False


def _with_lead_ins(lines: Sequence[Line], cuts: Iterator[_Cut]) -> Iterator[_Cut]:
    written = [line for line in lines if line.text]
    introduced = {line.start for before, line in pairwise(written) if before.text.rstrip("*_").endswith((":", "："))}
    return (cut._replace(seam=_Seam.INTRODUCED) if cut.start in introduced else cut for cut in cuts)


def _whole_chars(cuts: Sequence[_Cut], start: int) -> int:
    """How long a part that starts here may be, to keep a block whole. The block's lead-in comes on top."""
    nearby = cuts[bisect_right(cuts, start, key=_START) : bisect_left(cuts, start + _MAX_LEAD_CHARS, key=_START)]
    return WHOLE_CHARS + next((cut.start - start for cut in nearby if cut.seam is _Seam.INTRODUCED), 0)


def _next_cut(body: str, cuts: Sequence[_Cut], last: _Cut, end: int) -> _Cut:
    """The best seam that leaves a part of the usual size, or else the first that keeps a block whole."""
    if end - (start := last.start) <= _USUAL_CHARS + _FEWEST_CHARS:
        return _Cut(end, _Seam.BLOCK)
    is_inside_block = last.seam >= _Seam.INSIDE  # a cut block is whole no more
    whole = _USUAL_CHARS + _FEWEST_CHARS if is_inside_block else _whole_chars(cuts, start)
    first, usual, longest = (
        bisect_left(cuts, start + size, key=_START) for size in (_FEWEST_CHARS, _USUAL_CHARS, whole)
    )
    best = min(reversed(cuts[first:usual]), key=attrgetter("seam"), default=None)
    if best and best.seam < _Seam.INSIDE:
        return best
    if later := next((cut for cut in cuts[usual:longest] if cut.seam < _Seam.INSIDE), None):
        return later
    if end - start <= whole:
        return _Cut(end, _Seam.BLOCK)
    # The long block may fit once it is rid of the few words before it.
    earlier = [cut for cut in cuts[bisect_right(cuts, start, key=_START) : first] if cut.seam < _Seam.INSIDE]
    if earlier:
        following = next((cut.start for cut in cuts[longest : longest + _FEWEST_CHARS] if cut.seam < _Seam.INSIDE), end)
        if following - earlier[-1].start <= _whole_chars(cuts, earlier[-1].start):
            return earlier[-1]
    if best and best.seam is not _Seam.INTRODUCED:
        return best
    for pattern in _BREAKS:
        if found := list(pattern.finditer(body, start + _FEWEST_CHARS, start + _USUAL_CHARS)):
            return _Cut(found[-1].end(), _Seam.LINE)
    return _Cut(start + _USUAL_CHARS, _Seam.LINE)


def _trimmed(text: str) -> str:
    """Keeps the first line's indentation."""
    blank = _LEADING_BLANK_LINES.match(text)
    return text[blank.end() if blank else 0 :].rstrip()


def _parts(body: str, layout: Layout, section: Section, end: int) -> Iterator[str]:
    cuts: list[_Cut] = []
    if end - section.start > _USUAL_CHARS + _FEWEST_CHARS:
        first, after = (bisect_left(layout.lines, offset, key=_START) for offset in (section.text_start, end))
        lines = layout.lines[first:after]
        cuts = [cut for cut in _with_lead_ins(lines, _cuts(lines, layout.is_rst)) if cut.start > section.text_start + 2]
    last = _Cut(section.start, _Seam.BLOCK)
    while last.start < end:
        cut = _next_cut(body, cuts, last, end)
        if text := _trimmed(body[last.start : cut.start]):
            yield (last.lead if len(last.lead) <= _MAX_LEAD_CHARS else "") + text + cut.tail[:_FEWEST_CHARS]
        last = cut


def _with_text(body: str, every: Sequence[Section]) -> Iterator[tuple[Section, int]]:
    """Each section and its end. A bare heading lives on in its subsections' trails, and very many tiny
    sections are taken together, so that a body costs what its size suggests."""
    fewest = len(body) // _MOST_SECTIONS if len(every) > _MOST_SECTIONS else 0
    opened = None
    for section in every:
        is_followed = section.whole_end > section.end or not section.trail
        if not opened and is_followed and _NO_TEXT.fullmatch(body, section.text_start, section.end):
            continue
        opened = opened or section
        if section.end - opened.start >= fewest or section is every[-1]:
            yield opened, section.end
            opened = None


def is_plain(body: str) -> bool:
    """Whether a glance shows that the body is one passage, under no heading."""
    return len(body) <= WHOLE_CHARS and not _MAY_BE_HEADING.search(body)


def split(body: str) -> list[Passage]:
    """In order, without what is commented out, and never none."""
    body = uncommented(body)
    whole = [Passage("", body.strip())]
    if is_plain(body):
        return whole
    layout = Layout(body)
    if len(body) <= WHOLE_CHARS and not layout.sections[-1].trail:
        return whole
    return [
        Passage(section.name, text)
        for section, end in _with_text(body, layout.sections)
        for text in _parts(body, layout, section, end)
    ] or [Passage("", body.strip()[:WHOLE_CHARS])]
