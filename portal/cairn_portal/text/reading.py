"""What a page for reading has in any markup: headings with anchors, an outline, links, images, and safe HTML."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import unquote

import nh3
from markupsafe import Markup, escape

from cairn_core.text.sections import Layout

# Longer texts are shown as they are, since hostile markup is slow to parse.
MAX_PARSED_CHARS = 80_000

_SLACK, _LINK_CHARS_PER_CHAR = 2000, 10
_WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)
_HEADINGS = ("h2", "h3", "h4", "h5", "h6")
_TAGS = {"a", "blockquote", "br", "code", "em", "hr", "li", "ol", "p", "pre", "s", "strong", "ul", *_HEADINGS}
_TAGS |= {"table", "tbody", "td", "th", "thead", "tr", "dl", "dt", "dd", "div", "span", "img", "input"}
_TAGS |= {"kbd", "sub", "sup"}
_WARNINGS = ("attention", "caution", "danger", "deprecated", "error", "important", "warning")


class OutOfProportion(Exception):
    """The page would cost far more than its text's size suggests."""


def link_room(text: str) -> int:
    """How many characters a text's links may expand to. A reference link repeats its address at each use."""
    return _SLACK + _LINK_CHARS_PER_CHAR * len(text)


def is_on_the_web(target: str) -> bool:
    return bool(_WEB.match(target))


def anchor(words: str) -> str:
    """A heading's id. A link's fragment gives the same id, however its site spells it. The prefix avoids clashes."""
    return "h-" + re.sub(r"[-_\s]+", "-", re.sub(r"[^\w\s-]", "", unquote(words[:300]).lower())).strip("-")


def section_anchor(section: str) -> str:
    """The id at which a search hit opens. It comes from the section's full name, since headings repeat."""
    return f"s-{sha256(section.encode()).hexdigest()[:8]}"


def callout(kind: str, title: str) -> str:
    """Opens a `div`. The title is HTML."""
    opening = '<div class="callout caution">' if kind.lower() in _WARNINGS else '<div class="callout">'
    return f'{opening}<p class="callout-title">{title}</p>' if title else opening


def _checked(tag: str, name: str, value: str) -> str | None:
    """A text can load only a stored file, and link to no page of the portal but one for reading."""
    if name == "src":
        return value if value.startswith("/files/") else None
    if name == "href":
        return value if is_on_the_web(value) or value.startswith(("#", "/library/", "/files/")) else None
    return value


_cleaner = nh3.Cleaner(
    tags=_TAGS,
    attributes={
        **{tag: {"id"} for tag in (*_HEADINGS, "span")},
        **{tag: {"colspan", "rowspan"} for tag in ("td", "th")},
        "a": {"href", "aria-hidden", "tabindex"},
        "ol": {"start"},
        "img": {"src", "alt"},
        "input": {"checked"},
    },
    allowed_classes={"a": {"anchor"}, "div": {"callout", "caution"}, "p": {"callout-title"}},
    set_tag_attribute_values={
        "table": {"tabindex": "0"},  # a wide one scrolls, by the keyboard too
        "input": {"type": "checkbox", "disabled": "", "aria-label": "Done"},
    },
    attribute_filter=_checked,
    link_rel="nofollow noopener noreferrer",
)


class Link(NamedTuple):
    url: str = ""  # empty where it leads nowhere
    title: str = ""  # of the page or the section there


class Links:
    """Where a text's links lead. One that comes from no file has only the web and its own headings."""

    is_in_file = False

    def to(self, target: str, form: str = "path") -> Link:
        """The form is path, wiki or ref."""
        if target.startswith("#"):
            return Link(f"#{anchor(target)}")
        return Link(target if is_on_the_web(target) else "")

    def image(self, target: str) -> str:
        """Empty for one that is not stored."""
        return ""


class Heading(NamedTuple):
    level: int
    text: str
    id: str


@dataclass
class Outline:
    """Of one page, which may show several texts."""

    title: str = ""  # that the page shows itself, so that a first heading need not repeat it
    headings: list[Heading] = field(default_factory=list)
    _uses: dict[str, int] = field(default_factory=dict)

    def unique(self, name: str) -> str:
        """A repeated one is numbered, as code hosts do it."""
        found = name
        while found in self._uses:
            self._uses[name] += 1
            found = f"{name}-{self._uses[name]}"
        self._uses[found] = 0
        return found

    @property
    def entries(self) -> list[Heading]:
        """The headings of the top three levels, counted from 0. Empty if there are fewer than three."""
        levels = sorted({heading.level for heading in self.headings})[:3]
        shown = [one._replace(level=levels.index(one.level)) for one in self.headings if one.level in levels]
        return shown if len(shown) >= 3 else []


class Writer:
    """Writes the HTML of one text's headings, links and images."""

    suffix = ".md"  # of a page that a link names without one

    def __init__(self, text: str, links: Links | None = None, outline: Outline | None = None) -> None:
        self.links, self._outline = links or Links(), outline or Outline()
        self._room = link_room(text) + 100 * text.count("\n")  # a table of contents has a link on each short line
        self._headings: list[Heading] = []
        self._shift = 1  # the page has its own h1
        layout = Layout(text)
        self._line_starts = [line.start for line in layout.lines]
        self._sections = [section for section in layout.sections if section.trail]
        self._section_starts = [section.start for section in self._sections]
        self._anchored: set[int] = set()

    def spend(self, chars: int) -> None:
        self._room -= chars
        if self._room < 0:
            raise OutOfProportion

    def mark(self, name: str) -> str:
        return f'<span id="{escape(self._outline.unique(anchor(name)))}"></span>'

    def _for_hits(self, line: int) -> str:
        at = bisect_right(self._section_starts, self._line_starts[min(line, len(self._line_starts) - 1)]) - 1
        if at < 0 or at in self._anchored:
            return ""
        self._anchored.add(at)
        return f'<span id="{self._outline.unique(section_anchor(self._sections[at].name))}"></span>'

    def heading(self, level: int, text: str, html: str, line: int, own_id: str = "") -> str:
        """Lines count from 0."""
        name, marks = self._outline.unique(anchor(own_id or text)), self._for_hits(line)
        if self._shift and not self._headings and anchor(text) == anchor(self._outline.title):
            self._shift = 0
            return f'{marks}<span id="{escape(name)}"></span>'
        self._headings.append(Heading(level := min(max(level + self._shift, 2), 6), text, name))
        self_link = f'<a class="anchor" href="#{escape(name)}" aria-hidden="true" tabindex="-1"></a>'
        return f'<h{level} id="{escape(name)}">{marks}{html}{self_link}</h{level}>\n'

    def opening(self, url: str) -> str:
        self.spend(len(url))
        return f'<a href="{escape(url)}">' if url else "<a>"

    def image(self, target: str, alt: str, is_in_link: bool = False) -> str:
        """One that is not stored becomes a link, since loading it would tell its host who reads."""
        if url := self.links.image(target):
            self.spend(len(url))
            return f'<img src="{escape(url)}" alt="{escape(alt or target.rpartition("/")[2])}">'
        self.spend(len(alt or target))
        words = str(escape(alt or target))
        return words if is_in_link else f"{self.opening(self.links.to(target).url)}{words}</a>"

    def finished(self, html: str) -> Markup:
        self._outline.headings += self._headings
        return Markup(_cleaner.clean(html))
