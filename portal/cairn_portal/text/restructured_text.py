"""reStructuredText for reading. It can read no file and add no HTML."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

from docutils import frontend, nodes
from docutils.parsers.rst import Directive, Parser, directives
from docutils.utils import new_document
from markupsafe import Markup, escape

from cairn_portal.text.reading import MAX_PARSED_CHARS, OutOfProportion, Writer, anchor, callout
from cairn_portal.text.sphinx import code_block, directive, role

_TAGS = {
    "paragraph": "p",
    "emphasis": "em",
    "strong": "strong",
    "literal": "code",
    "title_reference": "em",
    "bullet_list": "ul",
    "list_item": "li",
    "block_quote": "blockquote",
    "subscript": "sub",
    "superscript": "sup",
    "table": "table",
    "thead": "thead",
    "tbody": "tbody",
    "row": "tr",
    "math": "code",
    "option_group": "dt",
    **dict.fromkeys(("definition_list", "field_list", "option_list"), "dl"),
    **dict.fromkeys(("term", "field_name"), "dt"),
    **dict.fromkeys(("definition", "field_body", "description"), "dd"),
    **dict.fromkeys(("line_block", "caption", "attribution"), "p"),
}
_DIRECTIVE = re.compile(r"\s*\.\. +(?P<name>[\w:.+-]+?) ?::(?P<arguments>.*)\n?(?P<rest>(?s:.*))")
_ROLE = re.compile(r":(?P<name>[\w:.+-]+):`(?P<text>(?s:.*))`")
_BLOCK_MARK = re.compile(r"\n|[-*+.|:] ")
_MAX_STEPS, _MAX_BLOCKS, _MAX_NESTING = 30_000_000, 8000, 6
_parsing = threading.Lock()  # docutils shares its state machines


class _NotRun(Directive):
    """Leaves the directive's text in the tree, as an unknown one does."""

    def run(self) -> list[nodes.Node]:
        raise self.error("Not run.")


@cache
def _settings() -> Any:
    # Sphinx means something else by the first, and the others would change how every later page is read.
    for name in ("class", "role", "default-role"):
        directives.register_directive(name, _NotRun)
    settings = frontend.get_default_settings(Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5
    settings.syntax_highlight = "none"
    return settings


def _is_costly(text: str) -> bool:
    """docutils searches the rest of a paragraph from each mark, and the rest of a word from each letter."""
    steps = sum(len(block) * sum(map(block.count, "*`|_[:")) for block in re.split(r"\n\s*\n", text))
    steps += sum(len(word) ** 2 for word in text.split())
    too_long = max(map(len, text.split("\n"))) > _settings().line_length_limit
    return too_long or steps > _MAX_STEPS or len(_BLOCK_MARK.findall(text)) > _MAX_BLOCKS


class _Page:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._targets: dict[str, nodes.Element] = {}
        self._substitutions: dict[str, nodes.Element] = {}
        self._anonymous: Iterator[nodes.Element] = iter(())
        self._level = self._nesting = 0

    def html(self, text: str) -> str:
        if self._nesting > _MAX_NESTING:
            return code_block(text)
        document = new_document("", _settings())
        with _parsing:
            Parser().parse(text, document)
        targets = list(document.findall(nodes.target))
        self._targets |= {name: target for target in targets for name in (*target["names"], *target["dupnames"])}
        self._substitutions |= {name.lower(): node for name, node in document.substitution_defs.items()}
        outer, self._anonymous = self._anonymous, (target for target in targets if target.get("anonymous"))
        self._nesting += 1
        html = self._inside(document)
        self._nesting, self._anonymous = self._nesting - 1, outer
        return html

    def _inside(self, node: nodes.Element) -> str:
        return "".join(map(self._node, node.children))

    def _node(self, node: nodes.Node) -> str:
        if not isinstance(node, nodes.Element):
            return str(escape(node.astext()))
        if write := getattr(self, f"_write_{node.tagname}", None):
            return str(write(node))
        if isinstance(node, nodes.Admonition | nodes.topic | nodes.sidebar):
            is_titled = node.tagname in ("admonition", "topic", "sidebar")
            return f"{callout(node.tagname, '' if is_titled else node.tagname.capitalize())}{self._inside(node)}</div>"
        if node.tagname in ("literal_block", "doctest_block", "math_block"):
            return code_block(node.astext())
        if node.tagname in ("comment", "substitution_definition"):
            return ""
        return f"<{tag}>{self._inside(node)}</{tag}>" if (tag := _TAGS.get(node.tagname)) else self._inside(node)

    def _write_section(self, node: nodes.Element) -> str:
        self._level += 1
        html = self._inside(node)
        self._level -= 1
        return html

    def _write_title(self, node: nodes.Element) -> str:
        html = self._inside(node)
        if isinstance(node.parent, nodes.section):
            line = (node.line or 1) - 1 if self._nesting == 1 else 0
            return self._writer.heading(self._level, Markup(html).striptags(), html, line)
        return f'<p class="callout-title">{html}</p>'

    _write_rubric = _write_title

    def _write_enumerated_list(self, node: nodes.Element) -> str:
        return f'<ol start="{node.get("start", 1)}">{self._inside(node)}</ol>'

    def _write_entry(self, node: nodes.Element) -> str:
        tag = "th" if node.parent and isinstance(node.parent.parent, nodes.thead) else "td"
        spans = f'colspan="{node.get("morecols", 0) + 1}" rowspan="{node.get("morerows", 0) + 1}"'
        return f"<{tag} {spans}>{self._inside(node)}</{tag}>"

    def _write_line(self, node: nodes.Element) -> str:
        return f"{self._inside(node)}<br>"

    def _write_option(self, node: nodes.Element) -> str:
        return f"<code>{escape(node.astext())}</code> "

    def _write_classifier(self, node: nodes.Element) -> str:
        return f"<dd><em>{self._inside(node)}</em></dd>"

    def _write_transition(self, node: nodes.Element) -> str:
        return "<hr>"

    def _write_image(self, node: nodes.Element) -> str:
        return self._writer.image(node["uri"], node.get("alt", ""), isinstance(node.parent, nodes.reference))

    def _write_target(self, node: nodes.Element) -> str:
        names = () if "refuri" in node or "refname" in node else node["names"]
        # A label that its heading repeats must leave the anchor to that.
        following = node.next_node(nodes.title, descend=True, ascend=True) if names else None
        taken = anchor(following.astext()) if following else ""
        return "".join(self._writer.mark(name) for name in names if anchor(name) != taken) + self._inside(node)

    def _write_reference(self, node: nodes.Element) -> str:
        target = next(self._anonymous, node) if node.get("anonymous") else node
        for _ in range(_MAX_NESTING):
            target = self._targets.get(target.get("refname", ""), target)
        address = target.get("refuri") or f"#{target.get('refname') or node.get('refname', '')}"
        return f"{self._writer.opening(self._writer.links.to(address).url)}{self._inside(node)}</a>"

    def _write_substitution_reference(self, node: nodes.Element) -> str:
        if not (definition := self._substitutions.pop(name := node["refname"].lower(), None)):
            return str(escape(node.rawsource))
        html = self._inside(definition)  # it is out of the table meanwhile, so it cannot hold itself
        self._substitutions[name] = definition
        self._writer.spend(len(html) + 1)
        return html

    def _write_footnote_reference(self, node: nodes.Element) -> str:
        name = node.get("refname", "")
        url = name and "#" + anchor(f"note {name}")
        return f"<sup>{self._writer.opening(url)}[{escape(name or '*')}]</a></sup>"

    def _write_footnote(self, node: nodes.Element) -> str:
        name = "".join(node["names"][:1])
        text = "".join(self._node(child) for child in node.children if not isinstance(child, nodes.label))
        return f"<dl><dt>{self._writer.mark(f'note {name}')}[{escape(name or '*')}]</dt><dd>{text}</dd></dl>"

    _write_citation_reference, _write_citation = _write_footnote_reference, _write_footnote

    def _write_problematic(self, node: nodes.Element) -> str:
        found = _ROLE.fullmatch(node.rawsource)
        return role(found["name"], found["text"], self._writer) if found else str(escape(node.astext()))

    def _write_system_message(self, node: nodes.Element) -> str:
        """What docutils could not read stands in its message, as written."""
        block = node.next_node(nodes.literal_block) if node["level"] > 1 else None
        if block is None or "too short" in node.children[0].astext():  # such a title is in the tree all the same
            return ""
        if not (found := _DIRECTIVE.match(block.astext())):
            return code_block(block.astext())
        return directive(found["name"], found["arguments"], found["rest"], self._writer, self.html)


def rendered(text: str, writer: Writer) -> Markup | None:
    """None where the page would be out of proportion to the text."""
    if len(text) > MAX_PARSED_CHARS or _is_costly(text):
        return None
    writer.suffix = ".rst"
    try:
        return writer.finished(_Page(writer).html(text))
    except (OutOfProportion, RecursionError):
        return None
