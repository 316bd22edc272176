"""Text that its author commented out. No reader of the page sees it, so no agent may take it for a rule."""

import re

from cairn_cli.importer.formats import markdown
from cairn_core.text.html_comments import CODE_OR_HTML_COMMENT, without_holes

_MARKS = ("<!--", "/*", "]:", "%%", "{#", "_COMMENT")
_CODE_OR_COMMENT = re.compile(
    rf"{CODE_OR_HTML_COMMENT}"
    r"|(?P<mdx_or_hugo>\{\{?-? ?/\*(?:(?!\*/|\{/\*|\{ /\*|\{- ?/\*)(?s:.))*+\*/ ?-?\}\}?)"
    r"|(?P<jinja>(?<!\$)\{#-?\s(?:(?!#\}|\{#)(?s:.))*+#\})"
    r"|(?P<obsidian>(?<!\S)%%(?:(?:(?!%%).)++|(?=\s)(?:(?!%%)(?s:.))*+)%%(?!\w))"
    r"|(?P<logseq>#\+BEGIN_COMMENT(?:(?!#\+\w{3,5}_COMMENT)(?s:.))*+#\+END_COMMENT)"
    r"""|^[ ]{0,3}(?P<definition>\[[^][\n]{0,500}+\]:[ \t]*+(?:#|<>)[ \t]++[("'].*+|\[(?://|comment)\]:.*+)""",
    re.MULTILINE,
)
_INDENTS_ITS_PROSE = re.compile(r"^(?:!!!|\?\?\?\+?|===) |^<[A-Z]", re.MULTILINE)  # MkDocs's blocks, and MDX

_RST_COMMENT = re.compile(r"\.\.(?:$|\s++(?![_|\[]|[\w:.+-]+? ?::(?:\s|$)))")
_RST_LITERAL = re.compile(
    r"\.\. +(?:[\w-]*(?:code|literal|raw|test|example)[\w-]*|math|graphviz|mermaid)::|(?!\.\. ).*::$"
)


def from_markdown(text: str) -> tuple[str, list[str]]:
    """Returns the text without its comments, and the comments."""
    if not any(mark in text for mark in _MARKS):
        return text, []
    spaced, pieces, comments, end = text.replace("\xa0", " "), [], [], 0
    indented_code = "" if _INDENTS_ITS_PROSE.search(spaced) else None
    for found in _CODE_OR_COMMENT.finditer(spaced):
        if found.lastgroup in (None, "fence"):
            continue
        start, stop = found.span(found.lastgroup or 0)
        line_start = spaced.rfind("\n", end, start) + 1
        if (line_start or not end) and spaced.startswith(("    ", "\t"), line_start):
            indented_code = markdown.with_code_hidden(spaced) if indented_code is None else indented_code
            if indented_code[line_start : line_start + 1] == "\0":
                continue
        pieces += [text[end:start], "\0"]
        comments.append(text[start:stop])
        end = stop
    return without_holes("".join(pieces) + text[end:]), comments


def from_restructured_text(text: str) -> tuple[str, list[str]]:
    """A comment or a literal block takes the lines that are indented further than its first."""
    kept, comments = list[str](), list[list[str]]()
    depth, is_comment, is_after_gap = -1, False, True
    for line in text.split("\n") if ".." in text else [text]:
        words = (spaced := line.replace("\xa0", " ").expandtabs()).strip()
        indent = len(spaced) - len(spaced.lstrip())
        is_empty_comment_over = is_comment and not words and len(comments[-1]) == 1 and comments[-1][0] == ".."
        if depth >= 0 and (indent > depth or not words) and not is_empty_comment_over:
            (comments[-1] if is_comment else kept).append(line)
            continue
        was_markup, is_comment = depth >= 0, False
        if (is_after_gap or was_markup) and _RST_COMMENT.match(words):
            depth, is_comment = indent, True
            comments.append([words])
        else:
            depth = indent if _RST_LITERAL.match(words) else -1
            is_after_gap = not words or words.startswith(".. ") or not any(map(str.isalnum, words))
            kept.append(line)
    return "\n".join(kept), ["\n".join(lines) for lines in comments]


def note_on(comment: str, file_name: str = "") -> str:
    words = " ".join(comment[:200].split())
    return f"A comment{file_name and f' in {file_name}'} is left out: {words[:80]}{'…' * (len(words) > 80)}"
