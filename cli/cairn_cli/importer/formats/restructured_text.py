"""reStructuredText stays as written, but for its comments. Its title and fields are read, and no directive is run."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from cairn_cli.importer.formats import markdown
from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.formats.page import INCLUDES_LEFT_OUT, Page

_ADORNMENT = re.compile(r"^([!-/:-@\[-`{-~])\1++[ \t]*+$", re.MULTILINE)
_INDENTED = r"(?:\n(?:[ \t].*+)?$)*+"
_FIELDS = re.compile(rf"^[ \t]*+(:[\w -]{{1,60}}:(?!`).*+{_INDENTED}\n?)++", re.MULTILINE)
# Comments, code and literal blocks. An admonition's text is prose.
_NOT_PROSE = re.compile(
    rf"^(?:\.\. (?!(?:note|warning|important|attention|caution|danger|admonition)::).*+|\.\.$){_INDENTED}"
    rf"|^(?!\.\. )(.*)(?<=::)${_INDENTED}",
    re.MULTILINE,
)
_ROLE = re.compile(r":[\w:]{1,30}:`[~!]?([^`<]*+)(?:<([^`>]*+)>)?`|`([^`<]*+)<([^`>]*+)>`__?")
_INCLUDE = re.compile(r"^[ \t]*+\.\. (?:literal)?include::", re.MULTILINE)
_MAX_HEAD_CHARS = 2000
_MAX_FIELDS = 30


@cache
def _settings() -> Any:
    from docutils.frontend import get_default_settings
    from docutils.parsers.rst import Parser

    settings = get_default_settings(Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5  # Sphinx's own markup is an error to docutils
    return settings


def _as_links(text: str) -> str:
    """Rewrites roles and references as Markdown links, which the code that reads statuses understands."""

    def link(found: re.Match[str]) -> str:
        words, target = (found[1] or found[3] or "").strip(), found[2] or found[4]
        return f"[{words}]({target or words})"

    return _ROLE.sub(link, text, count=200)


def _prose(text: str) -> str:
    return _as_links(_NOT_PROSE.sub(r"\1", text, count=markdown.MAX_SECTIONS)).strip()


def _title_and_fields(title: str, fields: str) -> dict[str, str]:
    """Parses only the title and the fields with docutils, which is slow to load and to run."""
    from docutils import nodes
    from docutils.parsers.rst import Parser
    from docutils.utils import new_document

    fields = "\n:".join(fields[:_MAX_HEAD_CHARS].split("\n:")[:_MAX_FIELDS])
    source = f"{fields}\n\n:cairn-title: \\ {markdown.plain(_as_links(title))}\n"
    document = new_document("", _settings())
    with suppress(RecursionError):
        Parser().parse(re.sub(r"\.\.\s", r"\\.. ", _as_links(source)), document)
    for message in list(document.findall(nodes.system_message)):
        message.parent.remove(message)
    found = {}
    for name, value in (field.children for field in document.findall(nodes.field)):
        items = [item.astext() for item in value.findall(nodes.list_item)]
        found[name.astext()] = " ".join((", ".join(items) or value.astext()).split())
    return found


def _starts(text: str, lines: list[str], prose: list[str]) -> list[tuple[int, int, str]]:
    """A title's level is the order in which its style of adornment first appears."""
    starts, styles, number, offset = [(0, 0, "")], list[tuple[str, bool]](), 0, 0
    for found in islice(_ADORNMENT.finditer(text), 4 * markdown.MAX_SECTIONS):
        number, offset, rule = number + text.count("\n", offset, found.start()), found.start(), found[0].rstrip()
        if number >= markdown.MAX_LINES:
            break
        title = lines[number - 1] if number else ""
        has_overline = number > 1 and prose[number - 2].rstrip() == rule
        if not title.strip() or _ADORNMENT.match(title) or len(rule) < min(3, len(title.strip())):
            continue
        if not has_overline and (title[0].isspace() or (number > 1 and prose[number - 2].strip()[:1].isalnum())):
            continue
        if (style := (rule[0], has_overline)) not in styles:
            styles.append(style)
        start = number - 1 - has_overline
        prose[start : number + 1] = [""] * (number + 1 - start)
        starts.append((start, styles.index(style) + 1, title.strip()[: markdown.MAX_HEADING_CHARS]))
    return starts


def read(front: FrontMatter, body: str) -> Page:
    text = body.replace("\xa0", " ")
    lines = markdown.lines_of(text)
    prose = lines.copy()
    starts = _starts(text, lines, prose)
    head = "\n".join(lines[: starts[2][0]] if len(starts) > 2 else lines)[: 4 * _MAX_HEAD_CHARS]
    metadata = re.findall(rf"(?m)^\.\. meta::({_INDENTED})", head)
    fields = [re.sub(r"(?m)^[ \t]+(?=:)", "", block) for block in metadata]
    fields += [found[0] for found in _FIELDS.finditer(_NOT_PROSE.sub("", head)) if found[0].startswith(":")]
    values = _title_and_fields(starts[1][2] if len(starts) > 1 else "", "\n".join(fields))
    if title := values.pop("cairn-title", ""):
        starts[1] = (*starts[1][:2], title)
    parts = [replace(part, prose=_prose(part.prose)) for part in markdown.cut(markdown.lines_of(body), prose, starts)]
    warnings = [INCLUDES_LEFT_OUT] if _INCLUDE.search(text) else []
    return Page(FrontMatter.of(values) | front, body, warnings, parts)
