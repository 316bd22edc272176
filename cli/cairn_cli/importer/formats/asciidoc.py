"""AsciiDoc as Markdown. What has no counterpart there stays as written, and no macro is run."""

import re

from cairn_cli.importer.formats import markdown
from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.formats.page import INCLUDES_LEFT_OUT, Page

# A delimited block whose inside is not AsciiDoc, with the attributes above it. An open one runs to the end.
_VERBATIM = (
    r"^(?:\[(?P<attributes>.{0,200})\][ \t]*+\n(?P<caption>\.[^\s.].*+\n)?)?"
    r"(?P<mark>-{4,}+|\.{4,}+|/{4,}+|\+{4,}+|```|\|={3,}+)(?P<language>(?<=`)\w*+)?[ \t]*+\n"
    r"(?P<inside>(?:.*+\n)*?)(?:(?P=mark)[ \t]*+$|\Z)"
)
_UNDERLINES = "=-~^+"
_UNDERLINED_OR_VERBATIM = re.compile(
    rf"^(?!\n)(?:(?P<title>[\w`'\"].*+)(?<!:)\n(?P<rule>==++|--++|~~++|\^\^++|\+\+++)[ \t]*+$|{_VERBATIM})",
    re.MULTILINE,
)
_LINE = re.compile(
    r"^(?!\n)(?:(?P<heading>={1,6})[ \t]++(?=\S)"
    r"|(?P<advice>NOTE|TIP|IMPORTANT|WARNING|CAUTION):(?= )"
    r"|:(?P<name>!?\w[\w -]{0,60}+!?):(?:[ \t]++(?P<value>.*+))?\n"
    r"|\[(?P<admonition>NOTE|TIP|IMPORTANT|WARNING|CAUTION)\][ \t]*+$"
    r"|(?P<depth>\*{2,5}|\.{1,5})[ \t]++(?=\S)"
    r"|\.(?P<caption>[^\s.].*+)"
    r"|(?P<term>\w[^:\n]{0,80}+)::(?=\s)"
    r"|(?:\[(?:\[|[#.%]|source|quote|cols|options|discrete|horizontal|\w++=).*\]|={4,}+|\*{4,}+|_{4,}+|--|\+|<<<"
    r"|toc::\[\])[ \t]*+\n)",
    re.MULTILINE,
)
# A line, or the open block or the paragraph that is styled as one.
_COMMENT = re.compile(r"^(?://(?!/).*+\n|\[comment\][ \t]*+\n(?:--\n(?:.*+\n)*?(?:--$|\Z)|(?:.++\n)*+))", re.MULTILINE)
_INLINE = re.compile(
    r"`\+(?P<literal>[^`\n]{1,300}?)\+`|`[^`\n]++`|(?P<line_break> \+$)"
    r"|(?<![\w*\\])\*(?P<bold>[^\s*][^*\n`\[<]{0,300}+)(?<=\S)\*(?![\w*])"
    r"|(?:(?P<macro>link|xref|image)::?|(?=https?://))(?P<target>[^\s\[]{1,300}+)(?:\[(?P<words>[^\]\[\n]{0,300}+)\])?"
    r"|<<(?P<anchor>[^<>,\n]{1,200}+)(?:,[ ]*+(?P<label>[^<>\n]{1,200}+))?>>",
    re.MULTILINE,
)
# The id by which a cross reference names the heading below it.
_NAMED_HEADING = re.compile(
    r"^\[(?:\[|#)(?P<id>[\w-]{1,200}+)[^\n]{0,200}\][ \t]*+\n(?P<marks>={2,6} ++)(?P<title>.{1,300}+)$", re.MULTILINE
)
_MAX_VALUE_CHARS = 500
_MAX_BLOCKS = 1000
_MAX_CHANGES = 5000  # of one kind in a file; the rest stays as written


def _table(inside: str, attributes: str) -> str:
    rows = inside.strip().split("\n")
    width = rows[0].count("|")
    if columns := re.search(r'cols="?([^"]*)', attributes):
        repeated = re.match(r"(\d{1,2})(?:\*|$)", columns[1])
        width = int(repeated[1]) if repeated else len(re.split("[,;]", columns[1]))
    elif width == 1:
        width = inside.strip().partition("\n\n")[0].count("|")
    before, *cells = (
        " ".join(cell.split()) for cell in re.split(r"(?:(?<!\S)[ahsm])?(?<!\\)\|", inside, maxsplit=_MAX_CHANGES + 1)
    )
    if before or not width or len(cells) > _MAX_CHANGES or len(cells) % width or "\n----" in inside:
        return inside.strip()  # cells that span others, or hold blocks
    lines = [f"| {' | '.join(cells[start : start + width])} |" for start in range(0, len(cells), width)]
    return "\n".join([*lines[:1], "|" + "---|" * width, *lines[1:]])


class _Converter:
    def __init__(self, text: str) -> None:
        self._titles = {found["id"]: found["title"].strip() for found in _NAMED_HEADING.finditer(text)}
        self.attributes: dict[str, str] = {}

    def _line(self, found: re.Match[str]) -> str:
        if found["heading"]:
            return "#" * len(found["heading"]) + " "
        if found["name"]:
            self.attributes[found["name"].lower()] = value = (found["value"] or "").strip()
            # In a record's header, these are part of what it says.
            is_said = re.fullmatch(r"(?i)status|date|deciders|super[sc]ede[sd].*|description", found["name"])
            return f"- {found['name'].capitalize()}: {value}\n" if is_said and value else ""
        if depth := found["depth"]:
            return "   " * (len(depth) - 1) + ("1. " if depth[0] == "." else "- ")
        if label := found["admonition"] or found["advice"] or found["term"]:
            return f"**{label}:**"
        return f"**{found['caption'].strip()}**" if found["caption"] else ""

    def _value(self, reference: re.Match[str]) -> str:
        value = self.attributes.get(reference[0][1:-1].lower(), reference[0])
        return value if len(value) <= _MAX_VALUE_CHARS else reference[0]

    def _inline(self, found: re.Match[str]) -> str:
        if found["literal"]:
            return f"`{found['literal']}`"
        if found["bold"]:
            return f"**{found['bold']}**"
        if found["line_break"]:
            return "  "
        if name := found["anchor"]:
            target = name if "#" in name or name.endswith(".adoc") else f"#{name}"
            return f"[{found['label'] or self._titles.get(name, name)}]({target.replace(' ', '-')})"
        if found["words"] is None:
            return found[0]
        words = found["words"].removesuffix("^") or found["target"]
        is_local = found["macro"] == "xref" and not re.search("[#.]", found["target"])
        return f"{'!' if found['macro'] == 'image' else ''}[{words}]({'#' * is_local}{found['target']})"

    def prose(self, text: str) -> str:
        text = _COMMENT.sub("", text)
        text = _NAMED_HEADING.sub(r"\g<marks>\g<title> {#\g<id>}", text, count=_MAX_CHANGES)
        text = _LINE.sub(self._line, text, count=_MAX_CHANGES)
        text = re.sub(r"\{[\w-]{1,60}+\}", self._value, text, count=_MAX_CHANGES)
        return _INLINE.sub(self._inline, text, count=_MAX_CHANGES)

    def block(self, found: re.Match[str]) -> str:
        kind, inside, attributes = found["mark"][0], found["inside"].rstrip("\n"), found["attributes"] or ""
        caption = self.prose(found["caption"] or "")
        if kind == "/" or attributes == "comment":
            return ""
        if kind == "|":
            inside = re.sub(r"(?m)^//(?!/).*+\n?", "", inside)
            return f"{caption}\n{self.prose(_table(inside, attributes))}\n"
        language = found["language"] or "".join(re.findall(r"^(?:source)?, *([\w+#-]+)", attributes))
        return caption + (inside if kind == "+" else markdown.fenced(inside, language))


def _converted(text: str, converter: _Converter) -> str:
    """A line of dashes underlines a heading of its own length, and otherwise opens a block."""
    pieces, end, start = [], 0, 0
    for _ in range(_MAX_BLOCKS):
        if not (found := _UNDERLINED_OR_VERBATIM.search(text, start)):
            break
        title, rule = found["title"], found["rule"]
        if title and abs(len(title.rstrip()) - len(rule)) > 1:
            start = found.start("rule")
            continue
        heading = title and converter.prose(f"{'=' * (_UNDERLINES.index(rule[0]) + 1)} {title}")
        pieces += [converter.prose(text[end : found.start()]), heading or converter.block(found)]
        start = end = found.end()
    return "".join(pieces) + converter.prose(text[end:])


def read(front: FrontMatter, written: str) -> Page:
    converter = _Converter(written)
    body = _converted(written + "\n", converter)
    warnings = []
    if re.search(r"(?m)^include::", written):
        warnings.append(INCLUDES_LEFT_OUT)
    fields = {"tags": converter.attributes.get("keywords", "")}
    fields |= {name.removeprefix("page-"): value for name, value in converter.attributes.items()}
    fields.pop("status", "")  # it is in the body, where its links have been converted
    return Page(FrontMatter.of(fields) | front, body, warnings)
