"""The headings of a Markdown or reStructuredText body, and the sections under them.

Lines are scanned by hand, since writes and searches read whole bodies that anyone may have written. markdown-it's
block parser took 2.4 times as long on real pages, and 14 times as long (2.4 s) on a list of 250,000 characters.
It also reads no reStructuredText.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

SEPARATOR = " > "

_MAX_HEADING_CHARS = 200
_DEEPEST = 6
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_ATX = re.compile(r" {0,3}(#{1,6})\s+(?=\S)")
_FENCE = re.compile(r"\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})")
_ADORNMENT = re.compile(r"([!-/:-@[-`{-~])\1+")
_NO_TITLE = re.compile(r"\s{4}|\s*(?:[-*+]\s|[>|<])")
_RST_SIGN = re.compile(r"\.\. (?:_|[\w:-]+::)|.*(?:\w::$|:\w:`|[a-z]{3}:`[^`\s]|>`_)")
_FIELD = re.compile(r"[\w-]+:(?:\s|$)")
_HEADING_ID = re.compile(r"\{ ?#[\w-]+ ?\}$")
_LINK_TARGET = re.compile(r"\]\([^()]*\)")
_MARKUP = re.compile(r":[\w-]+:(?=`)|[`*\[\]\\]")


class Line(NamedTuple):
    start: int
    text: str  # without the space and line break that end it
    fence: str  # the line that opened the code block which this one continues or closes


@dataclass(frozen=True)
class Section:
    trail: tuple[str, ...]  # the headings from the top down, as written; none before the first
    start: int  # in characters
    text_start: int  # past its heading
    end: int  # where the next heading of any level starts
    whole_end: int  # past its subsections too

    @property
    def name(self) -> str:
        return SEPARATOR.join(self.trail)


class _Heading(NamedTuple):
    first: int  # its first line
    after: int
    level: int
    text: str


def _underlines(line: str, title: str) -> bool:
    return bool(title) and len(line) >= min(len(title.strip()), 4) and bool(_ADORNMENT.fullmatch(line))


def _is_rst(texts: Sequence[str]) -> bool:
    """By which format has more marks of its own, outside any code that quotes the other."""
    lead, before, is_quoted = 0, "", False
    for text in texts:
        is_underline = len(text) >= len(before) > 0 and _underlines(text, before)
        if text.startswith("```") and (is_quoted or not is_underline):
            lead, is_quoted = lead - 1, not is_quoted
        elif not is_quoted:
            lead += bool((is_underline and text[0] not in "=-") or _RST_SIGN.match(text))
            lead += _underlines(before, text) and before[0] == "=" and len(before) >= len(text)
            lead -= text.startswith("#") and bool(_ATX.match(text))
        before = text
    return lead > 0


def _fences(texts: Sequence[str]) -> Iterator[str]:
    opening = mark = ""
    for text in texts:
        yield opening
        if opening:
            if (bare := text.lstrip()).startswith(mark) and not bare.strip(mark[0]):
                opening = ""
        elif ("```" in text or "~~~" in text) and (found := _FENCE.match(text)):
            mark = found[1]
            opening = " " * found.start(1) + text[found.start(1) :]


def _front_matter_lines(lines: Sequence[Line]) -> int:
    if len(lines) < 3 or lines[0].text != "---" or not _FIELD.match(lines[1].text):
        return 0
    return next((at + 1 for at in range(2, len(lines)) if lines[at].text in ("---", "...")), 0)


def _markdown_headings(lines: Sequence[Line]) -> Iterator[_Heading]:
    in_comment, may_start = False, _front_matter_lines(lines)
    for at in range(may_start, len(lines)):
        _, text, fence = lines[at]
        if fence or not text:
            may_start = at + 1
        elif in_comment or text.lstrip().startswith("<!--"):
            in_comment, may_start = "-->" not in text, at + 1
        elif marks := _ATX.match(text):
            title = text[marks.end() :]
            if (unclosed := title.rstrip("#"))[-1:].isspace():
                title = unclosed
            yield _Heading(at, at + 1, len(marks[1]), title)
            may_start = at + 1
        elif text[0] in "=-" and _ADORNMENT.fullmatch(text):
            # Several lines above a rule were not meant as a heading.
            if at == may_start + 1 and not _NO_TITLE.match(lines[at - 1].text):
                yield _Heading(at - 1, at + 1, 1 if text[0] == "=" else 2, lines[at - 1].text)
            may_start = at + 1


def _with_labels(lines: Sequence[Line], first: int, title: str) -> int:
    """The link targets above a title belong to its section."""
    for at in range(first - 1, -1, -1):
        text = lines[at].text
        if (text.startswith(".. _") and text.endswith(":")) or (
            text.startswith(".. ") and text.endswith(f":: {title}")
        ):
            first = at
        elif text:
            break
    return first


def _rst_headings(lines: Sequence[Line]) -> Iterator[_Heading]:
    """A style of adornment has the level at which it is first used."""
    levels: dict[tuple[str, bool], int] = {}
    may_start = 0
    for at, (_, text, _) in enumerate(lines):
        if not text:
            may_start = at + 1
        elif at > may_start and _underlines(text, title := lines[at - 1].text) and not _ADORNMENT.fullmatch(title):
            is_overlined = at == may_start + 2 and lines[at - 2].text == text
            if is_overlined or (at == may_start + 1 and not title[0].isspace()):
                level = levels.setdefault((text[0], is_overlined), min(len(levels) + 1, _DEEPEST))
                yield _Heading(_with_labels(lines, may_start, title), at + 1, level, title)
                may_start = at + 1


def _heading_text(written: str) -> str:
    return _HEADING_ID.sub("", " ".join(written.split())[:_MAX_HEADING_CHARS]).strip()


class Layout:
    """A body's lines, and its sections in order. They cover all of it."""

    def __init__(self, body: str) -> None:
        found = list(_LINE.finditer(body, body.startswith("\ufeff")))
        texts = [line.group().rstrip() for line in found]
        self.is_rst = _is_rst(texts)
        fences = [""] * len(texts) if self.is_rst else _fences(texts)
        self.lines = list(map(Line, map(re.Match.start, found), texts, fences))
        self.sections = self._sections(len(body))

    def _sections(self, length: int) -> list[Section]:
        headings = list((_rst_headings if self.is_rst else _markdown_headings)(self.lines))
        offsets = [line.start for line in self.lines] + [length]
        starts = [offsets[heading.first] for heading in headings] + [length]
        trails, whole_ends = [], [length] * len(headings)
        above: list[tuple[int, str]] = []
        for at, heading in enumerate(headings):
            while above and headings[above[-1][0]].level >= heading.level:
                whole_ends[above.pop()[0]] = starts[at]
            above.append((at, _heading_text(heading.text)))
            trails.append(tuple(text for _, text in above))
        opening = [Section((), 0, 0, starts[0], starts[0])] if starts[0] or not headings else []
        return opening + [
            Section(trails[at], starts[at], offsets[heading.after], starts[at + 1], whole_ends[at])
            for at, heading in enumerate(headings)
        ]


def sections(body: str) -> list[Section]:
    return Layout(body).sections


def _comparable(name: str) -> str:
    bare = _MARKUP.sub("", _LINK_TARGET.sub("", name)).casefold().lstrip("# ")
    return SEPARATOR.join(" ".join(heading.split()) for heading in bare.split(">"))


def named(every: Sequence[Section], name: str) -> list[Section]:
    """Those with this very trail, or else those whose trail ends so, whatever its case and markup."""
    if exact := [section for section in every if section.name == name]:
        return exact
    wanted = SEPARATOR + _comparable(name)
    headings = {heading: SEPARATOR + _comparable(heading) for heading in {h for s in every for h in s.trail}}
    return [section for section in every if "".join(map(headings.__getitem__, section.trail)).endswith(wanted)]
