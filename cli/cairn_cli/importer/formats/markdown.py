"""A Markdown file's headings and prose."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import cmarkgfm

# Only blocks are asked of the parser, so it is not shown what would start an inline.
_WITHOUT_INLINES = bytes.maketrans(b"*_[]&\\", b"+xxxxx")
_BLOCK = re.compile(r'<(?:h([1-6]) data-sourcepos="(\d+):([1-4])-|pre data-sourcepos="(\d+):[^>]*><code[^>]*>([^<]*))')
_HASHES = re.compile(r" {0,3}#{1,6}(?:[ \t]|$)")
_UNDERLINE = re.compile(r" {0,3}(?:=+|-+)[ \t]*")
_FENCE = re.compile(r"[-+*>\d.) \t]*+(?:```|~~~)")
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
MAX_HEADING_CHARS = 1000


@dataclass(frozen=True)
class Section:
    """A heading and what follows it, up to the next heading of any level."""

    level: int  # 0 for what comes before the first heading
    heading: str
    text: str  # as written, with the heading
    prose: str  # without the heading, code and comments


def plain(inline: str) -> str:
    """Without links' targets, and without emphasis around the whole."""
    text = " ".join(LINK.sub(r"\1", without_comments(inline[:MAX_HEADING_CHARS])).split())
    return text[2:-2] if len(text) > 4 and text[:2] == text[-2:] in ("**", "__") else text


def without_comments(text: str) -> str:
    kept, end = [], 0
    while (start := text.find("<!--", end)) >= 0:
        kept.append(text[end:start])
        end = closing + 3 if (closing := text.find("-->", start + 4)) >= 0 else len(text)
    return "".join(kept) + text[end:]


def lines_of(text: str) -> list[str]:
    """Past the limit, the last one holds all the rest."""
    return text.split("\n", MAX_LINES)


def _ends(line: str) -> str:
    """The middle of a long line starts no block, and ends none but a comment."""
    return f"{line[:200]} {'-->' if '-->' in line else line[-200:]}"


def _blocks(lines: list[str]) -> Iterator[re.Match[str]]:
    """The headings and code blocks, as GitHub's parser places them. It escapes all text, so none can pose as one."""
    text = "\n".join(line if len(line) < 400 else _ends(line) for line in lines[:MAX_LINES])
    blocks_only = text.encode().translate(_WITHOUT_INLINES).decode()
    return _BLOCK.finditer(cmarkgfm.markdown_to_html(blocks_only, cmarkgfm.Options.CMARK_OPT_SOURCEPOS))


def _code_lines(block: re.Match[str], lines: list[str]) -> tuple[range, bool]:
    """And whether it is fenced. The parser's own end overshoots where a list ends an open fence."""
    start = int(block[4]) - 1
    end = start + block[5].count("\n")
    if is_fenced := bool(_FENCE.match(lines[start])):
        end += 2 if end + 1 < len(lines) and _FENCE.match(lines[end + 1]) else 1
    return range(start, min(end, len(lines))), is_fenced


def _heading(block: re.Match[str], lines: list[str]) -> tuple[str, int] | None:
    """Its text and how many lines it takes, unless it is in a list or a quotation."""
    number = int(block[2]) - 1
    line = lines[number]
    if line[: int(block[3]) - 1].strip():
        return None
    if _HASHES.match(line):
        text = line.strip().lstrip("#")
        return (bare if (bare := text.rstrip("#")).endswith((" ", "\t")) else text), 1
    # Several lines above a rule were not meant as a heading.
    return (line, 2) if number + 1 < len(lines) and _UNDERLINE.fullmatch(lines[number + 1]) else None


def sections(body: str) -> list[Section]:
    spaced = body.replace("\xa0", " ")  # some keyboards type a no-break space after #, and pasted text is full of them
    spaced = re.sub(r"\A#(?=\w)", "# ", spaced)  # a title typed without its space
    lines = lines_of(spaced)
    prose, starts = lines.copy(), [(0, 0, "")]
    for block in _blocks(lines):
        if not block[1]:
            code, is_fenced = _code_lines(block, lines)
            if is_fenced:
                prose[code.start : code.stop] = [""] * len(code)
        elif heading := _heading(block, lines):
            if len(starts) > MAX_SECTIONS:
                break
            start, (text, height) = int(block[2]) - 1, heading
            prose[start : start + height] = [""] * height
            starts.append((start, int(block[1]), re.sub(r" \{:? ?#[\w-]+ ?\}$", "", plain(text))))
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
    """Of the same length, so that a place found in it is the same place in the text. Past the limit, all is hidden."""
    lines = lines_of(text)
    parsed = lines.copy() if indented_is_code else [line.lstrip(" \t") for line in lines]
    for block in _blocks(parsed):
        for number in () if block[1] else _code_lines(block, parsed)[0]:
            lines[number] = "\0" * len(lines[number])
    lines[MAX_LINES:] = ["\0" * len(rest) for rest in lines[MAX_LINES:]]
    hidden = "\n".join(lines)
    return _CODE_SPAN.sub(lambda span: "\0" * len(span[0]), hidden, count=MAX_LINES)


def fenced(code: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}{language}\n{code}\n{fence}"


def title_section(parts: list[Section]) -> Section | None:
    """The first heading, where it stands above the others."""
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
    """As code hosts name a heading in a link."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
