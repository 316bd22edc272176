"""AsciiDoc as Markdown. What has no counterpart there stays as written, and no macro is run."""

import posixpath
import re
import textwrap

from cairn_cli.importer.formats import asciidoc_tables, markdown
from cairn_cli.importer.formats.antora import Component
from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.formats.page import INCLUDES_LEFT_OUT, Page

_ITEM = r"[ \t]*+(?:\*{1,5}|\.{1,5}|-|<\d{1,2}>)[ \t]++(?=\S)"
_DELIMITER = r"(?:-{4,}+|\.{4,}+|/{4,}+|\+{4,}+|```|\|={3,}+|={4,}+|\*{4,}+|_{4,}+|--(?!\S))"
_PARAGRAPH_LINE = rf"(?!{_ITEM}|{_DELIMITER}|\+$|//).++\n"
# A delimited block whose inside is not AsciiDoc, with the attributes above it. An open one runs to the end.
_VERBATIM = (
    r"^(?:\[(?P<attributes>.{0,200})\][ \t]*+\n(?P<caption>\.[^\s.].*+\n)?)?"
    r"(?P<mark>-{4,}+|\.{4,}+|/{4,}+|\+{4,}+|```|\|={3,}+)(?P<language>(?<=`)\w*+)?[ \t]*+\n"
    r"(?P<inside>(?:.*+\n)*?)(?:(?P=mark)[ \t]*+$|\Z)"
)
# A line with only a plus joins the block below it to the list item above.
_ATTACHED = (
    r"\+[ \t]*+\n(?P<attached>(?:\[.*\][ \t]*+\n|\.[^\s.].*+\n)*+"
    rf"(?:(?P<opening>{_DELIMITER}).*+\n(?:.*+\n)*?(?:(?P=opening)[ \t]*+\n|\Z)|(?:{_PARAGRAPH_LINE})*+))"
)
_INDENTED = rf"(?:\A|(?<=\n\n)|(?<=\A\n)|(?<=^--\n)|(?<=^====\n))(?P<indented>(?=[ \t]++\S)(?:{_PARAGRAPH_LINE})++)"
_COMMENT_BLOCK = r"\[comment\][ \t]*+\n(?:--\n(?:.*+\n)*?(?:--$|\Z)|(?:.++\n)*+)"
_UNDERLINES = "=-~^+"
_BLOCK = re.compile(
    r"^(?!\n)(?:(?P<title>[\w`'\"].*+)(?<!:)\n(?P<rule>==++|--++|~~++|\^\^++|\+\+++)[ \t]*+$"
    rf"|{_VERBATIM}|(?P<comment>{_COMMENT_BLOCK})|{_ATTACHED}|{_INDENTED})",
    re.MULTILINE,
)
_LINE = re.compile(
    r"^(?!\n)(?:(?P<heading>={1,6})[ \t]++(?=\S)"
    r"|(?P<advice>NOTE|TIP|IMPORTANT|WARNING|CAUTION):(?= )"
    r"|:(?P<name>!?\w[\w -]{0,60}+!?):(?:[ \t]++(?P<value>.*+))?\n"
    r"|if(?P<unless>n)?def::(?P<names>[\w,+-]{1,200}+)"
    r"\[(?:(?P<setting>:.*)\]\n|\]\n(?P<settings>(?::\w.*+\n)++)endif::.*+\n)"
    r"|(?P<condition>if(?:n?def|eval))::(?P<tested>[\w,+-]{0,200}+)\[(?P<then>.*)\][ \t]*+$"
    r"|(?P<end>endif::.*+)"
    r"|\[(?P<admonition>NOTE|TIP|IMPORTANT|WARNING|CAUTION)\][ \t]*+$"
    rf"|(?P<item>{_ITEM})"
    r"|\.(?P<caption>[^\s.].*+)"
    r"|(?P<term>[^\s|](?:[^:\n]|:(?!:)){0,200}+)::(?=\s)"
    r"|(?:\[(?P<style>(?:\[|[#.%,]|source|quote|cols|options|discrete|horizontal|\w++=).*)\]"
    r"|={4,}+|\*{4,}+|_{4,}+|--|\+|<<<|toc::\[\])[ \t]*+\n"
    r"|(?:(?<=\n\n)|(?<=\A\n))(?P<paragraph>.))",
    re.MULTILINE,
)
# A line, or the open block or the paragraph that is styled as one.
_COMMENT = re.compile(rf"^(?://(?!/).*+\n|{_COMMENT_BLOCK})", re.MULTILINE)
_INLINE = re.compile(
    r"\"`(?P<quoted>[^`\n]{1,300}+)`\"|`\+(?P<literal>[^`\n]{1,300}?)\+`|`[^`\n]++`|(?P<line_break> \+$)"
    r"|(?<![\w*\\])\*(?P<bold>[^\s*][^*\n`\[<]{0,300}+)(?<=\S)\*(?![\w*])"
    r"|\[\.[\w.-]{1,60}+\](?:##?(?P<styled>[^#\n]{1,300}+)##?|(?P<role>)(?=[_*`]))"
    r"|\[\[(?P<id>[\w-]{1,200}+)(?:,[^][\n]{0,200}+)?\]\]"
    r"|\b(?P<widget>kbd|btn|menu|footnote):(?P<menu>[^][\n:]{0,60}+)\[(?P<shown>[^][\n]{1,500}+)\]"
    r"|(?:(?P<macro>link|xref|image)::?|(?=https?://|mailto:))(?P<target>[^\s\[]{1,300}+)"
    r"(?:\[(?P<words>[^\]\[\n]{0,300}+)\])?"
    r"|<<(?P<anchor>[^<>,\n]{1,200}+)(?:,[ ]*+(?P<label>[^<>\n]{1,200}+))?>>",
    re.MULTILINE,
)
# The id by which a cross reference names the heading below it.
_NAMED_HEADING = re.compile(
    r"^\[(?:\[|#)(?P<id>[\w-]{1,200}+)[^\n]{0,200}\][ \t]*+\n(?P<marks>={2,6} ++)(?P<title>.{1,300}+)$", re.MULTILINE
)
_USE = re.compile(r"\{([\w-]{1,60}+)\}")  # of an attribute
_BLOCK_ID = re.compile(r"(?:\[|[\w.%-]*#)([\w-]+)")
_LINK_OPTIONS = re.compile(r"\^$|(?:^|, ?)(?:\d+%?(?=,|$)|(?:window|role|link|width|height|align|title|opts)=).*")
_BUILT_IN = {"empty": "", "sp": " ", "nbsp": "\xa0", "zwsp": "", "plus": "+", "cpp": "C++", "apos": "'"}
_MAX_VALUE_CHARS = 500
_MAX_BLOCKS = 1000
_MAX_DEPTH = 4  # of blocks inside list items and tables
_MAX_CHANGES = 5000  # of one kind in a file; the rest stays as written


def _anchor(attributes: str) -> str:
    """For a block that has an id, so that a cross reference finds it."""
    return f'<a id="{found[1]}"></a>\n' if (found := _BLOCK_ID.match(attributes)) else ""


class _Converter:
    def __init__(self, text: str, site: Component | None) -> None:
        self._titles = {found["id"]: found["title"].strip() for found in _NAMED_HEADING.finditer(text)}
        self._ids = {title: name for name, title in self._titles.items()}  # a reference may give either
        self._site, self._inherited = site, _BUILT_IN | (site.attributes if site else {})
        self._open_lists: list[str] = []  # the mark of each, from the outermost
        self._blocks_left, self._values_left, self._depth = _MAX_BLOCKS, _MAX_CHANGES, 0
        self.attributes: dict[str, str] = {}

    def _attribute(self, name: str, otherwise: str = "") -> str:
        value = self.attributes.get(name.lower(), self._inherited.get(name.lower(), otherwise))
        return value if len(value) <= _MAX_VALUE_CHARS else otherwise

    def _with_values(self, text: str) -> str:
        if self._values_left:
            text, uses = _USE.subn(lambda use: self._attribute(use[1], use[0]), text, count=self._values_left)
            self._values_left -= uses
        return text

    def _set(self, name: str, written: str) -> str:
        self.attributes[name.lower()] = value = self._with_values(written.strip())
        # In a record's header, these are part of what it says.
        is_said = re.fullmatch(r"(?i)status|date|deciders|super[sc]ede[sd].*|description", name)
        return f"- {name.capitalize()}: {value}\n" if is_said and value else ""

    def _set_if(self, found: re.Match[str]) -> str:
        are_set = [name in self.attributes or name in self._inherited for name in re.split("[,+]", found["names"])]
        if (all if "+" in found["names"] else any)(are_set) == bool(found["unless"]):
            return ""
        settings = re.findall(r"(?m)^:([\w-]+):(.*)", found["setting"] or found["settings"])
        return "".join(self._set(name, value) for name, value in settings)

    def _item(self, mark: str) -> str:
        mark = "<>" if mark[0] == "<" else mark
        outer = self._open_lists[: self._open_lists.index(mark)] if mark in self._open_lists else self._open_lists
        self._open_lists = [*outer, mark]
        return "   " * len(outer) + ("1. " if mark[0] in ".<" else "- ")

    def _line(self, found: re.Match[str]) -> str:
        if found["item"]:
            return self._item(found["item"].strip())
        is_after_gap = found.string.endswith("\n\n", 0, found.start()) or found.start() == 1
        if is_after_gap or found["heading"] or found["term"]:
            self._open_lists = []
        if found["heading"]:
            return "#" * len(found["heading"]) + " "
        if found["name"]:
            return self._set(found["name"], found["value"] or "")
        if found["names"]:
            return self._set_if(found)
        if found["condition"] == "ifeval":
            return f"[if {found['then']}]"
        if found["condition"]:  # only the site's build knows whether it holds, so the text stays, marked
            opening = f"[{'if' if found['condition'] == 'ifdef' else 'unless'} {found['tested']}]"
            return f"{opening} {found['then']} [end if]" if found["then"] else opening
        if found["end"]:
            return "[end if]"
        if label := found["admonition"] or found["advice"]:
            return f"**{label}:**"
        if label := found["term"] or found["caption"]:
            gap = "" if is_after_gap or not found.start() else "\n"
            return f"{gap}**{label.strip()}{':' if found['term'] else ''}**"
        return found["paragraph"] or _anchor(found["style"] or "")

    def _link(self, macro: str, target: str, written: str) -> str:
        words, is_on_the_web = _LINK_OPTIONS.sub("", written).strip('"'), "://" in target
        if macro == "image":
            if not is_on_the_web:
                folder = self._attribute("imagesdir")
                target = self._site.link(target, "image") if self._site else posixpath.join(folder, target)
            return f"![{words or posixpath.basename(target)}]({target})"
        if macro == "xref" and not re.search(r"[.$]|.#", target):
            return f"[{words or self._titles.get(target.lstrip('#'), target)}](#{target.lstrip('#')})"
        if macro == "xref" and self._site:
            return f"[{words}]({self._site.link(target, 'page')})"  # without words, it shows that page's title
        return f"[{words or target}]({target})"

    def _span(self, found: re.Match[str]) -> str:
        match found.lastgroup:
            case "quoted":
                return f"“{found['quoted']}”"
            case "literal":
                return f"`{found['literal']}`"
            case "bold":
                return f"**{found['bold']}**"
            case "line_break":
                return "  "
            case "styled" | "role":
                return found["styled"] or ""
            case "id":
                return f'<a id="{found["id"]}"></a>'
            case "shown" if found["widget"] == "footnote":
                return f" ({found['shown']})"
            case "shown":
                return f"**{' > '.join(filter(None, [found['menu'], found['shown']]))}**"
            case "anchor" | "label":
                name = found["anchor"]
                target = name if "#" in name or name.endswith(".adoc") else f"#{self._ids.get(name, name)}"
                return f"[{found['label'] or self._titles.get(name, name)}]({target.replace(' ', '-')})"
            case "words":
                return self._link(found["macro"], found["target"], found["words"])
        return found[0]

    def _inline(self, text: str) -> str:
        return _INLINE.sub(self._span, self._with_values(text), count=_MAX_CHANGES)

    def _prose(self, text: str) -> str:
        text = _COMMENT.sub("", text)
        text = _NAMED_HEADING.sub(r"\g<marks>\g<title> {#\g<id>}", text, count=_MAX_CHANGES)
        return self._inline(_LINE.sub(self._line, text, count=2 * _MAX_CHANGES))

    def _nested(self, text: str) -> str:
        """A list that it holds does not continue the one around it."""
        if self._depth == _MAX_DEPTH:
            return self._prose(text)
        around, self._open_lists, self._depth = self._open_lists, [], self._depth + 1
        converted = self.converted(text.rstrip("\n") + "\n")
        self._open_lists, self._depth = around, self._depth - 1
        return converted

    def _block(self, found: re.Match[str]) -> str:
        if found["title"]:
            return self._prose(f"{'=' * (_UNDERLINES.index(found['rule'][0]) + 1)} {found['title']}")
        if found["comment"]:
            return ""
        if found["attached"] is not None:
            return "\n" + textwrap.indent(self._nested(found["attached"]), "   " * len(self._open_lists))
        self._open_lists = []
        if found["indented"]:
            return markdown.fenced(textwrap.dedent(found["indented"]).rstrip("\n")) + "\n"
        kind, inside, attributes = found["mark"][0], found["inside"].rstrip("\n"), found["attributes"] or ""
        above = _anchor(attributes) + self._prose(found["caption"] or "")
        if kind == "/" or attributes == "comment":
            return ""
        if kind == "|":
            return f"{above}\n{asciidoc_tables.converted(inside, attributes, self._inline, self._nested)}\n"
        language = found["language"] or "".join(re.findall(r"^(?:source)?, *([\w+#-]+)", attributes))
        return above + (inside if kind == "+" else markdown.fenced(inside, language))

    def converted(self, text: str) -> str:
        """A line of dashes underlines a heading of its own length, and otherwise opens a block."""
        pieces, end, start = [], 0, 0
        while self._blocks_left and (found := _BLOCK.search(text, start)):
            self._blocks_left -= 1
            if found["title"] and abs(len(found["title"].rstrip()) - len(found["rule"])) > 1:
                start = found.start("rule")
                continue
            pieces += [self._prose(text[end : found.start()]), self._block(found)]
            start = end = found.end()
        return "".join(pieces) + self._prose(text[end:])


def read(front: FrontMatter, written: str, site: Component | None = None) -> Page:
    converter = _Converter(written, site)
    body = converter.converted(written + "\n")
    warnings = []
    if re.search(r"(?m)^include::", written):
        warnings.append(INCLUDES_LEFT_OUT)
    fields = {"tags": converter.attributes.get("keywords", "")}
    fields |= {name.removeprefix("page-"): value for name, value in converter.attributes.items()}
    fields.pop("status", "")  # it is in the body, where its links have been converted
    return Page(FrontMatter.of(fields) | front, body, warnings)
