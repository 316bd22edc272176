"""Markdown for reading, with what code hosts and documentation sites add to it."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.container import container_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

from cairn_portal.text import embedded_html
from cairn_portal.text.markdown import bounded, parsed
from cairn_portal.text.reading import OutOfProportion, Writer, callout
from cairn_portal.text.sphinx import code_block, directive, role

_OWN_ID = re.compile(r" ?\{(?::? ?|/\* )#([\w.:-]{1,200}) ?(?:\*/)?\}$")
_CONTAINER = re.compile(r"\s*\{?(?P<kind>[\w-]+)\}?\s*\[?(?P<title>.*?)\]?")
_WIKI_LINK = re.compile(r"(?P<image>!?)\[\[(?P<target>[^][|\n]{1,200}+)(?:\|(?P<words>[^][\n]{1,200}+))?\]\](?![(\[])")
# The HTML that pages use where Markdown has no mark, and MyST's roles and labels. A note's other HTML stays text.
_TAG = re.compile(
    r"<(?P<bare>br|/?(?:kbd|sub|sup|summary|details))(?: open)? ?/?>"
    r"""|<a (?:id|name)=["'](?P<id>[\w.:-]{1,200}+)["'] ?(?:/>|></a>)"""
    r"|<img(?P<image>\s[^<>]{1,1000}+)>"
    r"|\{(?P<role>[\w:-]{1,40}+)\}`(?P<text>[^`]{1,500}+)`"
    r"|(?m:^)\((?P<label>[\w.:-]{1,200}+)\)=(?m:$)"
)
_DIRECTIVE = re.compile(r"\{(?P<name>[\w:-]+)\}(?P<arguments>.*)")
_CODE_TITLE = re.compile(r"""\btitle=(["'])(?P<title>.+?)\1""")
_END_OF_COMPONENT = re.compile(r"\[end of [\w.-]+\]")  # an import leaves this after a group of tabs
_OTHER_SCHEME = re.compile(r"[A-Za-z][\w+.-]*://")
_MAX_NESTING = 4
_IN_PLACE_OF = {"summary": "<strong>", "/summary": "</strong>", "details": "", "/details": ""}


def _html(content: str) -> Token:
    return Token("html_inline", "", 0, content=content)


def _tag_or_wiki_link(state: StateInline, silent: bool) -> bool:
    # markdown-it is silent while it looks for the end of a link's text, which the plain brackets tell it.
    if silent or not (found := _TAG.match(state.src, state.pos) or _WIKI_LINK.match(state.src, state.pos)):
        return False
    if found.end() > state.posMax:
        return False
    state.push("tag" if found.re is _TAG else "wiki_link", "", 0).meta = found.groupdict() | {"written": found[0]}
    state.pos = found.end()
    return True


_reader = MarkdownIt("commonmark", {"html": False, "tasklists": True, "alerts": True})
_reader.enable(["table", "strikethrough"]).use(bounded).use(gfm_autolink_plugin).use(admon_plugin)
_reader.use(embedded_html.plugin)
_reader.use(container_plugin, "callout", validate=lambda info, *_: bool(_CONTAINER.fullmatch(info[:300])))
_reader.inline.add_terminator_char("(")  # which starts a label
_reader.inline.ruler.before("link", "tag_or_wiki_link", _tag_or_wiki_link)


def _words(tokens: list[Token] | None) -> str:
    return "".join(token.content for token in tokens or () if token.type in ("text", "code_inline"))


def _tag(found: dict[str, str], writer: Writer, is_in_link: bool) -> str:
    if found["bare"]:
        return _IN_PLACE_OF.get(found["bare"], f"<{found['bare']}>")
    if found["role"]:
        return role(found["role"], found["text"], writer)
    if found["id"] or found["label"]:
        return writer.mark(found["id"] or found["label"])
    values = embedded_html.attributes(found["image"])
    if "src" not in values:
        return escape(found["written"])
    return writer.image(values["src"], values.get("alt", ""), is_in_link)


def _wiki_link(found: dict[str, str], writer: Writer) -> str:
    target = found["target"].strip()
    if found["image"] and writer.links.image(target):
        return writer.image(target, "")
    url = writer.links.to(target, "wiki").url
    return f"{writer.opening(url)}{escape(found['words'] or target)}</a>" if url else escape(found["written"])


def _inline(tokens: list[Token], writer: Writer) -> Iterator[Token]:
    is_in_link, after_link = False, ""
    for token, following in pairwise([*tokens, _html("")]):
        is_in_link = token.type == "link_open" or (is_in_link and token.type != "link_close")
        match token.type:
            case "link_open":
                link = writer.links.to(target := str(token.attrs["href"]))
                words = (link.title or target) if following.type == "link_close" else ""
                # Such as slack://, which the portal does not open. Its words alone would not say where it leads.
                after_link = target if _OTHER_SCHEME.match(target) and not (link.url or words) else ""
                writer.spend(len(words) + len(after_link))
                yield _html(f"{writer.opening(link.url)}{escape(words)}")
            case "link_close" if after_link:
                yield _html(f"</a> (<code>{escape(after_link)}</code>)")
            case "embedded_html":
                if token.tag == "a":
                    is_in_link = not token.meta["closing"]
                yield _html(embedded_html.rendered(token, writer))
            case "image":
                yield _html(writer.image(str(token.attrs["src"]), _words(token.children), is_in_link))
            case "tag":
                yield _html(str(_tag(token.meta, writer, is_in_link)))
            case "wiki_link":
                yield _html(str(_wiki_link(token.meta, writer)))
            case _:
                yield token


def _inline_html(tokens: list[Token] | None, writer: Writer) -> str:
    return str(
        _reader.renderer.render(
            [Token("inline", "", 0, children=[*_inline(tokens or [], writer)])], _reader.options, {}
        )
    )


def _heading(opening: Token, content: list[Token], writer: Writer) -> str:
    own_id = _OWN_ID.search(content[-1].content) if content and content[-1].type == "text" else None
    if own_id:
        content[-1].content = content[-1].content[: own_id.start()]
    line, inside = opening.map[0] if opening.map else 0, _inline_html(content, writer)
    return writer.heading(int(opening.tag[1]), _words(content), inside, line, own_id[1] if own_id else "")


def _blocks(tokens: Iterator[Token], writer: Writer, depth: int) -> Iterator[Token]:
    for token in tokens:
        match token.type:
            case "heading_open":
                content, _closing = next(tokens), next(tokens)
                yield _html(_heading(token, content.children or [], writer))
            case "inline" if writer.links.is_in_file and _END_OF_COMPONENT.fullmatch(token.content):
                yield _html("<hr>")
            case "inline":
                yield _html(_inline_html(token.children, writer))
            case "container_callout_open" if found := _CONTAINER.fullmatch(token.info[:300]):
                title = _inline_html(
                    _reader.parseInline(found["title"] or found["kind"].capitalize())[0].children, writer
                )
                yield _html(callout(found["kind"], title))
            case "fence" if found := _DIRECTIVE.match(token.info.strip()):
                inside = partial(_page, writer=writer, depth=depth + 1)
                is_other_markup = found["name"] == "eval-rst" or depth == _MAX_NESTING
                name, arguments, block = found["name"], found["arguments"], token.content
                yield _html(code_block(block) if is_other_markup else directive(name, arguments, block, writer, inside))
            case "fence" if found := _CODE_TITLE.search(token.info[:300]):
                yield _html(f'<p class="callout-title">{escape(found["title"])}</p>{code_block(token.content)}')
            case "alert_open" | "admonition_open":
                yield _html(callout(token.meta.get("kind") or token.meta["tag"], ""))
            case "alert_title_open" | "admonition_title_open":
                yield _html('<p class="callout-title">')
            case _:
                yield token


def _page(text: str, writer: Writer, depth: int = 0) -> str:
    if (tokens := parsed(_reader, text, embedded_html.environment(text, writer))) is None:
        raise OutOfProportion
    return str(_reader.renderer.render([*_blocks(iter(tokens), writer, depth)], _reader.options, {}))


def rendered(text: str, writer: Writer | None = None) -> Markup | None:
    """None where the page would be out of proportion to the text."""
    writer = writer or Writer(text)
    try:
        return writer.finished(_page(text, writer))
    except OutOfProportion:
        return None
