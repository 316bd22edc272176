"""A file of any markup, as the text to store and what is known of it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from cairn_cli.importer.formats import markdown
from cairn_cli.importer.formats.front_matter import FrontMatter

MARKUPS = {
    **dict.fromkeys((".md", ".markdown", ".mdown", ".mkd", ".mdc"), "markdown"),
    **dict.fromkeys((".rst", ".rest"), "rst"),
    **dict.fromkeys((".adoc", ".asciidoc"), "asciidoc"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".mdx": "mdx",
}
TEMPLATE_SUFFIXES = (".erb", ".liquid", ".j2", ".jinja", ".jinja2", ".njk", ".tmpl")
INCLUDES_LEFT_OUT = "It includes other files, whose text is not in this memory."
_SUFFIXES = re.compile(rf"(?<=.)(?:{'|'.join(map(re.escape, (*MARKUPS, *TEMPLATE_SUFFIXES, '.txt')))})+$", re.I)


class Skipped(Exception):
    """The file holds nothing to remember, for this reason."""


@dataclass
class Page:
    front: FrontMatter
    body: str
    warnings: list[str] = field(default_factory=list)  # how the body differs from what a reader of the file sees
    parts: list[markdown.Section] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)  # that were taken out of the body


def markup_of(name: str) -> str:
    """Empty for a file that is no page."""
    suffixes = _SUFFIXES.search(name)
    known = [MARKUPS.get(f".{suffix}") for suffix in suffixes[0].lower().split(".")] if suffixes else []
    return next(filter(None, reversed(known)), "")


def stem_of(path: Path) -> str:
    """`rota` for rota.html.md.erb."""
    return _SUFFIXES.sub("", path.name)
