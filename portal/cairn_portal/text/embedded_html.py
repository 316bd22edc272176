"""The HTML that an imported Markdown page uses for tables, links and layout.

A known tag loses its styles and scripts, so it cannot hide the text inside it. Any other tag is shown as text.
"""

import html
import re
from collections.abc import Container
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from cairn_portal.text.reading import Writer

_SAME = (
    "table",
    "thead",
    "tbody",
    "tr",
    "td",
    "th",
    "div",
    "p",
    "ul",
    "ol",
    "li",
    "dl",
    "dt",
    "dd",
    "blockquote",
    "hr",
)
_BLOCKS = {name: name for name in _SAME} | {"tfoot": "tbody", "iframe": "p", "video": "p"}
_BLOCKS |= dict.fromkeys(("center", "figure", "figcaption", "section"), "div")
_BLOCKS |= {f"h{level}": f"h{min(level + 1, 6)}" for level in range(1, 7)}  # the page has its own h1
_SHOWN_AS = _BLOCKS | {name: name for name in ("a", "code", "em", "s", "strong")}
_SHOWN_AS |= {"b": "strong", "i": "em", "del": "s", "tt": "code"}
_SHOWN_AS |= dict.fromkeys(("span", "small", "u", "abbr", "picture", "source"), "")

# Braces hold a value in MDX. No part may hold a `<`, so a text full of unclosed tags is still read in one pass.
_TAG = re.compile(
    r"<(?P<closing>/?)(?P<name>[a-z][a-z\d]*+)"
    r"""(?P<attributes>(?:\s(?:[^<>{}"]++|"[^"<]*+"|\{(?:[^{}<]++|\{[^{}<]*+\})*+\})*+)?)/?>"""
)
_ATTRIBUTE = re.compile(r"""\s(src|alt|href|title|id|name|colspan|rowspan)=(?:"([^"]*)"|'([^']*)'|\{?(\d+))""", re.I)
_MAX_TAGS = 5000  # cleaning deeply nested HTML takes quadratic time


def environment(text: str, writer: Writer) -> dict[str, Any]:
    """For the parser. In a note that comes from no file, `<table>` is more likely a word than a tag."""
    return {"tags_left": _MAX_TAGS if writer.links.is_in_file else 0, "closed": set(re.findall(r"</(\w+)>", text))}


def _is_markup(tag: re.Match[str], known: Container[str], closed: set[str]) -> bool:
    """A bare tag that nothing closes is a placeholder, as in `cp <source> .`"""
    return tag["name"] in known and (tag["name"] in closed or tag["name"] == "hr" or "=" in tag["attributes"])


def attributes(written: str) -> dict[str, str]:
    return {name.lower(): html.unescape("".join(values)) for name, *values in _ATTRIBUTE.findall(written)}


def _block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Lines that start with a block's tag, up to a blank one. They are no paragraph, and their indent is not code."""
    if not state.env.get("tags_left") or state.is_code_block(start):
        return False
    found = _TAG.match(state.src, state.bMarks[start] + state.tShift[start])
    if not (found and _is_markup(found, _BLOCKS, state.env["closed"])):
        return False
    if not silent:
        state.line = start + 1
        while state.line < end and not state.isEmpty(state.line) and state.sCount[state.line] >= state.blkIndent:
            state.line += 1
        token = state.push("inline", "", 0)
        token.content, token.children = state.getLines(start, state.line, state.blkIndent, False).strip(), []
    return True


def _tag(state: StateInline, silent: bool) -> bool:
    if silent or not state.env.get("tags_left"):
        return False
    found = _TAG.match(state.src, state.pos, state.posMax)
    if not (found and _is_markup(found, _SHOWN_AS, state.env["closed"])):
        return False
    state.push("embedded_html", found["name"], 0).meta = found.groupdict()
    state.env["tags_left"] -= 1
    state.pos = found.end()
    return True


def plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.before("html_block", "embedded_html", _block, {"alt": ["paragraph"]})
    parser.inline.ruler.before("html_inline", "embedded_html", _tag)


def rendered(token: Token, writer: Writer) -> str:
    name, values = _SHOWN_AS[token.tag], attributes(token.meta["attributes"])
    if token.meta["closing"]:
        return name and f"</{name}>"
    mark = writer.mark(own_id) if (own_id := values.get("id") or values.get("name")) else ""
    if name == "a":
        return mark + writer.opening(writer.links.to(values["href"]).url if "href" in values else "")
    if token.tag in ("iframe", "video", "source") and (address := values.get("src")):
        link = writer.opening(writer.links.to(address).url) + html.escape(values.get("title") or address)
        return f"{name and '<p>'}{mark}{link}</a>"
    spans = "".join(f' {span}="{values[span]}"' for span in ("colspan", "rowspan") if values.get(span, "").isdecimal())
    return (name and f"<{name}{spans}>") + mark
