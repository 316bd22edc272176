"""An HTML page as Markdown: what a reader sees, without the site around it."""

import re

from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.formats.page import Page, Skipped

_AROUND_THE_TEXT = ["nav", "[role=navigation]", "[role=search]", "button", "svg", ".headerlink", ".hash-link"]
_MAIN = re.compile(r"<main[\s>]", re.IGNORECASE)
_HIDDEN = re.compile(r""" hidden(?:[>=]| [\w-]++=)| style=["'][^"'<>]{0,200}(?:display: ?none|visibility: ?hidden)""")


def read(front: FrontMatter, written: str) -> Page:
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
    from html_to_markdown.exceptions import ConversionError

    # The library's own tidying drops a <header>, which often holds the title.
    options = ConversionOptions(
        preprocessing=PreprocessingOptions(enabled=False),
        exclude_selectors=_AROUND_THE_TEXT,
        compact_tables=True,
        bullets="-",
    )
    if (main := _MAIN.search(written)) and (end := written.rfind("</main>")) > main.start():
        head, closing, _ = written[: main.start()].partition("</head>")
        written = (head + closing if closing else "") + written[main.start() : end] + "</main>"
    try:
        result = convert(written, options)
    except (ConversionError, RuntimeError, ValueError) as failure:
        raise Skipped("It cannot be read as HTML.") from failure
    body, about = result.content or "", result.metadata.document
    if body.startswith("---\n") and (about.title or "<meta" in written or "<link" in written or "<base" in written):
        body = body.partition("\n---\n")[2]  # the library's account of <head>
    fields = {**about.meta_tags, "tags": ", ".join(about.keywords)}
    if about.title and not re.search(r"(?m)^# \S", body):  # <title> often ends in the site's name, so <h1> is better
        fields["title"] = about.title
    warnings = [f"Not all of its HTML was converted: {warning.message}" for warning in result.warnings[:1]]
    if _HIDDEN.search(written):
        warnings.append("Its hidden elements are left out.")
    return Page(FrontMatter.of(fields) | front, body, warnings)
