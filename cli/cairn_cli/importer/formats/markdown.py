"""A Markdown file's headings and prose."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from cairn_core.text.markdown_tokens import BoundedTokens, TooManyTokens

# With the preset's limit on nesting, a list ten deep would hide every heading after it.
_parser = MarkdownIt("commonmark", {"maxNesting": 100}).disable("reference")
_HASHES = re.compile(r" {0,3}#{1,6}(?:[ \t]|$)")
_CODE_SPAN = re.compile(r"``[^\n]{1,300}?``|`[^`\n]+`")
_EMBEDDED_IMAGE = re.compile(
    r"data:image/[\w.+-]++(?:;[\w=-]++){0,4}?(?:;base64,[\w+/=%-]+|,[^\s)\"'>]{40,})", re.IGNORECASE
)
LINK = re.compile(r"\[([^][]*+)\]\(\s*+<?((?:[^()<>\"]++|\([^()]*+\))*+)>?(?:\s*+\"[^\"]*+\")?\)")
_LINK_TO_PAGE = re.compile(r"\s*+(?:[-*+|]|\d+\.)[^[]{0,20}\[[^\n]{0,300}?\]\([^)]{0,300}?\.(?:mdx?|rst|adoc)\b", re.I)
FURTHER_READING = re.compile(
    r"\W*(?:links?|related.*|references|more information|further reading|see also|next steps)\W*", re.IGNORECASE
)

IMAGE_PLACEHOLDER = "embedded-image-removed"
# Structure is looked for within these. What comes later stays in the last section's text.
MAX_SECTIONS = 500
MAX_LINES = 6000
_MAX_TOKENS = 8 * MAX_LINES
MAX_HEADING_CHARS = 1000


@dataclass(frozen=True)
class Section:
    """A heading and what follows it, up to the next heading of any level."""

    level: int  # 0 for what comes before the first heading
    heading: str
    text: str  # as written, with the heading
    prose: str  # without the heading, code and comments


def plain(inline: str) -> str:
    """Strips links' targets, and any emphasis around the whole text."""
    text = " ".join(LINK.sub(r"\1", without_comments(inline[:MAX_HEADING_CHARS])).split())
    return text[2:-2] if len(text) > 4 and text[:2] == text[-2:] in ("**", "__") else text


def without_comments(text: str) -> str:
    kept, end = [], 0
    while (start := text.find("<!--", end)) >= 0:
        kept.append(text[end:start])
        end = closing + 3 if (closing := text.find("-->", start + 4)) >= 0 else len(text)
    return "".join(kept) + text[end:]


def lines_of(text: str) -> list[str]:
    """Splits into lines. Past `MAX_LINES`, the last item holds all the rest."""
    return text.split("\n", MAX_LINES)


def _ends(line: str) -> str:
    """Shortens a long line to its two ends. Its middle can only matter by closing a comment."""
    return f"{line[:200]} {'-->' if '-->' in line else line[-200:]}"


def _blocks(lines: list[str]) -> list[Token]:
    """Inline markup is not parsed."""
    text = "\n".join(line if len(line) < 400 else _ends(line) for line in lines[:MAX_LINES])
    tokens = BoundedTokens(_MAX_TOKENS)
    with suppress(TooManyTokens):
        _parser.block.parse(text, _parser, {}, tokens)
    return [token for token in tokens if token.map]


def _span(block: Token) -> range:
    assert block.map
    return range(*block.map)


def _heading(lines: list[str], content: str) -> str | None:
    """The heading's text. None inside a list or a quotation, and for several lines above a horizontal rule."""
    line = lines[0]
    if _HASHES.match(line):
        text = line.strip().lstrip("#")
        return bare if (bare := text.rstrip("#")).endswith((" ", "\t")) else text
    is_underlined = len(lines) == 2 and not line.startswith(("    ", "\t"))
    return line if is_underlined and line.lstrip().startswith(content[:100]) else None


def sections(body: str) -> list[Section]:
    spaced = body.replace("\xa0", " ")  # some keyboards type a no-break space after #, and pasted text is full of them
    spaced = re.sub(r"\A#(?=\w)", "# ", spaced)  # a title typed without its space
    lines = lines_of(spaced)
    prose, starts = lines.copy(), [(0, 0, "")]
    for block, following in pairwise([*_blocks(lines), Token("end", "", 0)]):
        span = _span(block)
        if block.type == "heading_open":
            if (text := _heading(lines[span.start : span.stop], following.content)) is None:
                continue
            if len(starts) > MAX_SECTIONS:
                break
            starts.append((span.start, int(block.tag[1]), re.sub(r" \{:? ?#[\w-]+ ?\}$", "", plain(text))))
        if block.type in ("heading_open", "fence"):
            prose[span.start : span.stop] = [""] * len(span)
    return cut(lines_of(body), prose, starts)


def cut(lines: list[str], prose: list[str], starts: list[tuple[int, int, str]]) -> list[Section]:
    """`starts` has each heading's first line, level and text."""
    ends = [start for start, _, _ in starts[1:]] + [len(lines)]
    return [
        Section(level, heading, "\n".join(lines[start:end]), without_comments("\n".join(prose[start:end])).strip())
        for (start, level, heading), end in zip(starts, ends, strict=True)
        if end > start
    ]


def with_code_hidden(text: str, indented_is_code: bool = True) -> str:
    """Replaces code with NULs, and keeps every position. Lines past the limit are hidden too."""
    lines = lines_of(text)
    blocks = _blocks(lines if indented_is_code else [line.lstrip(" \t") for line in lines])
    code = [_span(block) for block in blocks if block.type in ("fence", "code_block")]
    unread = range(max((_span(block).stop for block in blocks), default=0), len(lines))
    for number in chain(*code, (number for number in unread if lines[number].strip())):
        lines[number] = "\0" * len(lines[number])
    hidden = "\n".join(lines)
    return _CODE_SPAN.sub(lambda span: "\0" * len(span[0]), hidden, count=MAX_LINES)


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}\n{fence}"


def title_section(parts: list[Section]) -> Section | None:
    """The first heading's section, if it outranks all the others."""
    headed = [part for part in parts if part.level]
    if headed and (headed[0].level == 1 or all(part.level > headed[0].level for part in headed[1:])):
        return headed[0]
    return None


def without_embedded_images(body: str) -> tuple[str, int]:
    return _EMBEDDED_IMAGE.subn(IMAGE_PLACEHOLDER, body)


def is_list_of_links(parts: list[Section], may_explain: bool = True) -> bool:
    """Whether it only leads to other pages. With `may_explain`, a few words may introduce the links."""
    links = others = 0
    for part in parts:
        if "```" in part.text or "~~~" in part.text:
            return False
        for line in filter(None, lines_of(part.prose)):
            if not (link := _LINK_TO_PAGE.match(line)):
                others += len(line) if re.search(r"\w", line) and not line.startswith("|") else 0
            elif not may_explain and len(line[link.end() :].split()) > 8:
                return False
            else:
                links += not FURTHER_READING.fullmatch(part.heading)
            if others > (300 if may_explain else 0):
                return False
    return links > 0 and others <= 60 * links


def slug(heading: str) -> str:
    """The anchor that code hosts make of a heading."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
