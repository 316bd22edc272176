"""Markdown, parsed within bounds, and inspected for what it would hide."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from cairn_core.text.markdown_tokens import BoundedTokens, TooManyTokens
from cairn_portal.text.reading import MAX_PARSED_CHARS, link_room

_MAX_LINKS = 50
_SLACK, _TOKENS_PER_CHAR = 2000, 1

_HTML = re.compile(r"<[A-Za-z!/?]")
_LABEL = re.compile(r"\[([^][]++)\]")
_DEFINITION = re.compile(r"\]:")
_COMMENT = re.compile(r"<!--(?s:.*?)(?:-->|\Z)|^[ >]*+\[[^\]\n]*+\]:[ \t]*+(?:#|<>)(?!\S).*", re.MULTILINE)
_LINK_TARGET = re.compile(r"\](?:\(|:)\s{0,10}+<?([^\s()<>]{1,2000}+)")


def _bound_tokens(state: StateCore) -> None:
    state.tokens = BoundedTokens(_SLACK + _TOKENS_PER_CHAR * len(state.src))


def _bound_links(state: StateCore) -> None:
    """Before the links are parsed, which is most of the work."""
    sizes = {label: len(link["href"]) + len(link["title"]) for label, link in state.env.get("references", {}).items()}
    uses = Counter(_LABEL.findall(state.src) if sizes else ())
    if sum(count * sizes.get(normalizeReference(label), 0) for label, count in uses.items()) > link_room(state.src):
        raise TooManyTokens


def bounded(parser: MarkdownIt) -> None:
    """A plugin, for a parser that `parsed` runs."""
    parser.core.ruler.before("block", "bound_tokens", _bound_tokens)
    parser.core.ruler.after("block", "bound_links", _bound_links)


_inspector = MarkdownIt("commonmark").enable("table").use(bounded)


def parsed(parser: MarkdownIt, text: str, found: dict[str, Any] | None = None) -> list[Token] | None:
    if len(text) <= MAX_PARSED_CHARS:
        with suppress(TooManyTokens):
            return parser.parse(text, found)
    return None


def _with_children(blocks: list[Token]) -> list[Token]:
    return [token for block in blocks for token in (block, *(block.children or ()))]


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
    """Like `concealed`, but without parsing, so it also reports markup inside code samples."""
    links = list(dict.fromkeys(_LINK_TARGET.findall(text)))[:_MAX_LINKS]
    return Concealed(links, bool(_HTML.search(text)), bool(_DEFINITION.search(text)), _COMMENT.findall(text))


def concealed(text: str) -> Concealed:
    found: dict[str, Any] = {}
    if (blocks := parsed(_inspector, text, found)) is None:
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
