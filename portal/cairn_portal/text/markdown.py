"""Markdown, sanitized for reading, and inspected for what it would hide."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup

from cairn_core.text.markdown_tokens import BoundedTokens, TooManyTokens

# Longer texts are shown as they are, since hostile Markdown is slow to parse.
MAX_PARSED_CHARS = 80_000

_TAGS = {"a", "blockquote", "br", "code", "em", "hr", "li", "ol", "p", "pre", "s", "strong", "ul"}
_TAGS |= {"h2", "h3", "h4", "h5", "h6", "table", "tbody", "td", "th", "thead", "tr"}
_SCHEMES = {"http", "https", "mailto"}
_MAX_LINKS = 50
_SLACK, _TOKENS_PER_CHAR, _LINK_CHARS_PER_CHAR = 2000, 1, 10

_HTML = re.compile(r"<[A-Za-z!/?]")
_DEFINITION = re.compile(r"\]:")
_COMMENT = re.compile(r"<!--(?s:.*?)(?:-->|\Z)|^[ >]*+\[[^\]\n]*+\]:[ \t]*+(?:#|<>)(?!\S).*", re.MULTILINE)
_LINK_TARGET = re.compile(r"\](?:\(|:)\s{0,10}+<?([^\s()<>]{1,2000}+)")

_reader = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_inspector = MarkdownIt("commonmark").enable("table")
_cleaner = nh3.Cleaner(
    tags=_TAGS,
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes=_SCHEMES,
    url_relative="deny",
    link_rel="nofollow noopener noreferrer",
)


def _bound_tokens(state: StateCore) -> None:
    state.tokens = BoundedTokens(_SLACK + _TOKENS_PER_CHAR * len(state.src))


for _parser in (_reader, _inspector):
    _parser.core.ruler.before("block", "bound_tokens", _bound_tokens)


def _parsed(parser: MarkdownIt, text: str, found: dict[str, Any] | None = None) -> list[Token] | None:
    if len(text) <= MAX_PARSED_CHARS:
        with suppress(TooManyTokens):
            return parser.parse(text, found)
    return None


def _with_children(blocks: list[Token]) -> list[Token]:
    return [token for block in blocks for token in (block, *(block.children or ()))]


def rendered(text: str) -> Markup | None:
    """HTML stays text and an image becomes a link. None where the page would be out of proportion to the text."""
    if (tokens := _parsed(_reader, text)) is None:
        return None
    # One link definition is written out again at each use.
    link_chars = sum(len(str(value)) for token in _with_children(tokens) for value in token.attrs.values())
    if link_chars > _SLACK + _LINK_CHARS_PER_CHAR * len(text):
        return None
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"  # the page has its own h1
    page = _cleaner.clean(_reader.renderer.render(tokens, _reader.options, {}))
    return Markup(page.replace("<table>", '<table tabindex="0">'))  # a wide one scrolls, by the keyboard too


@dataclass(frozen=True)
class Concealed:
    """What a Markdown viewer would not show."""

    links: list[str]
    has_html: bool = False
    has_definitions: bool = False
    comments: Sequence[str] = ()


def may_have_markup(text: str) -> bool:
    return bool(_HTML.search(text) or _DEFINITION.search(text))


def concealed_at_most(text: str) -> Concealed:
    """Without parsing, so a code sample of markup counts too."""
    links = list(dict.fromkeys(_LINK_TARGET.findall(text)))[:_MAX_LINKS]
    return Concealed(links, bool(_HTML.search(text)), bool(_DEFINITION.search(text)), _COMMENT.findall(text))


def concealed(text: str) -> Concealed:
    found: dict[str, Any] = {}
    if (blocks := _parsed(_inspector, text, found)) is None:
        return concealed_at_most(text)
    tokens = _with_children(blocks)
    links = [str(token.attrs[name]) for token in tokens for name in ("href", "src") if name in token.attrs]
    html = [token.content for token in tokens if token.type.startswith("html_")]
    definitions = _COMMENT.findall(text) if found.get("references") else []
    comments = [comment for piece in html for comment in _COMMENT.findall(piece)]
    comments += [line for line in definitions if not line.startswith("<")]
    return Concealed(list(dict.fromkeys(links))[:_MAX_LINKS], bool(html), bool(found.get("references")), comments)


def is_web_link(source: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(source)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and not re.search(r"[^!-~]", source)
    return False
