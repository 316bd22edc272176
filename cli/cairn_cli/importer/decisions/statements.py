"""The lines in which a record speaks of its own status.

Only these places count: its front matter, title and head, its status and links sections, and sentences that begin
"This decision". Elsewhere "superseded" is as likely to be about a library, an option or an example.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Literal
from urllib.parse import unquote

from cairn_cli.importer.decisions.status_words import ANY_WORD, BY, STATUS_LABEL, any_case, any_of
from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.formats.markdown import FURTHER_READING, LINK, Section, title_section

_RELATION = rf"(?:{any_of('superseded')} (?:{BY})\b|{any_of('supersedes')})"
_IS_RELATION = any_case(_RELATION)
_FIELD = any_case(rf"\W*+({STATUS_LABEL}|tags|{_RELATION}) ?(?:[:：|]|(?<= )[-–—] |$)[ :|]*+(.*)")
_OPENS_WITH_STATUS = any_case(
    rf"\W*+(?:(?:note|update|warning|important|caution)\b[\W\d]*+)?"
    rf"((?:{any_of('superseded')}(?! (?!(?:{BY}|on|in|as|since)\b)\w)|{any_of('supersedes')}).*)"
)
_ABOUT_ITSELF = any_case(
    r"(?:^\W*+|[.!:\]] )this (?:(?P<subject>adr|decision record|decision|record|document|rfc) )?"
    r"(?:(?:is|was|has|been|now|since|later|fully|also|hereby) )*+"
    rf"(?P<said>(?:{any_of('superseded', 'retired')}|(?P<supersedes>{any_of('supersedes')})).*)"
)
_MARKED_TITLE = any_case(
    rf"^[\W\d]*?(?:adr[\W\d]*?)?[\[(] ?((?:{any_of('superseded', 'retired')})(?: by [^])]*)?) ?[])]"
    rf"|[\[(] ?((?:{any_of('superseded', 'retired')})(?: by [^])]*)?) ?[])]$"
)
_ABOUT_THE_RECORD = any_case(r"[\W\d]*(?:metadata|summary|overview|details|header|notes?|update)[\W\d]*")
_ENTRY = any_case(r"\W*(?:adr|decision|entry|d)\W{0,3}\d")
_HAS_STATUS = any_case(rf"(?m)^[^\w\n]{{0,8}}(?:{STATUS_LABEL})[* ]{{0,3}}(?::|$)")
_THIS_RECORD = re.compile(r"This (?:ADR|[Dd]ecision|record|document|RFC|super|replaces)")
_FRONT_LABELS = {
    **dict.fromkeys(("superseded_by", "supersededby", "superceded_by", "replaced_by"), "Superseded by"),
    **dict.fromkeys(("supersedes", "supercedes", "replaces"), "Supersedes"),
}
_WRAP = re.compile(r"(?<=[\w,)\]])(?<!\b[Aa]ccepted)\n[ >]*+(?=[a-z(])(?![\w -]{1,20}:)")
_BETWEEN_FIELDS = re.compile(r"(?m) [·•] |(?<=[^|\s]) \| (?=[\w* ]{1,24}:.{0,200}[^|\s]$)|(?<=\d)[.,;] (?=Status:)")
_LIST_ITEM = re.compile(r"^[-*+] (?![\w ]{1,24}:)")
_IMAGE = re.compile(r"\[?!\[([^][]*+)\]\(([^()]*+)\)(?:\]\([^()]*+\))?|<img\b([^<>]*+)>")
_MAX_CHARS = 3000  # of one place
_MAX_LINES = 40
_MAX_STATEMENTS = 40


@dataclass(frozen=True)
class Statement:
    text: str
    # `status`: given as the record's status. `remark`: said of the record elsewhere. `entry`: a part's status.
    place: Literal["status", "remark", "entry", "tags"]


def _badge(image: re.Match[str]) -> str:
    """A badge says its status in its address, or else in its alternative text."""
    address = unquote(image[2] or image[3] or "").replace("_", " ")
    if shown := re.search(r"(?i)\bstatus-([^-./?]+(?:--\d+)?)", address):
        return f"Status: {shown[1].replace('--', '-')}"
    return image[1] or "".join(re.findall(r"""alt=["']([^"']*)""", image[3] or ""))


def _lines(prose: str) -> list[str]:
    """Splits prose into lines, without markup, struck text or unticked boxes. Wrapped sentences are joined."""
    if prose.isalpha() or not prose:  # as most statuses are
        return prose[:_MAX_CHARS].split()
    prose = "\n".join(" ".join(line.split()) for line in prose[:_MAX_CHARS].split("\n"))
    prose = prose if "!" not in prose and "<" not in prose else _IMAGE.sub(_badge, prose)
    if "<" in prose or "&" in prose:
        prose = re.sub(r"(?is)<(del|s|strike)>.*?(?:</\1>|\Z)", "", prose)
        prose = re.sub(r"""<a [^<>]*?href=["']([^"'<>]*+)[^<>]*+>([^<>]*+)</a>""", r"[\2](\1)", prose)
        prose = re.sub(r"<br ?/?>", "\n", re.sub(r"</t[dh]>\s*+(?=<t[dh])", " | ", prose))
        prose = html.unescape(re.sub(r"</?[a-z]++(?: [^<>]*+)?>", "", prose)).replace("\xa0", " ")
    prose = re.sub(r"~~.*?~~|\*\*|__|`|(?<![\w/])[*_](?=\w)|(?<=[\w:])[*_](?!\w)|(?<!\S):[a-z_]++:(?!\S)", "", prose)
    prose = re.sub(r"(?i)\b(by:?|super[sc]edes:?) ?\n[\n >]*+(?=\[|adr\W*\d|\d++\b(?!-\d\d-))", r"\1 ", prose)
    prose = _WRAP.sub(" ", re.sub(r"(?i)\b(superseded)[-_](by)\b", r"\1 \2", prose))
    lines = islice(filter(None, map(str.strip, _BETWEEN_FIELDS.sub("\n", prose).split("\n"))), _MAX_LINES)
    return [re.sub(r"(?i)^[-*+> ]*\[x\] ?", "", line) for line in lines if not re.match(r"[-*+> ]*(?:\[ \]|$)", line)]


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.removeprefix("|").removesuffix("|").split("|")]


def _fields(lines: list[str]) -> Iterator[tuple[str, str]]:
    """From `Label: value`, a table's row or column, or a label above its value. Other lines have no label."""
    taken = -1
    for index, line in enumerate(lines):
        if index <= taken:
            continue
        below = lines[index + 1 : index + 4]
        is_header = len(below) > 1 and "|" in line and re.fullmatch(r"[-|: ]+", below[0])
        if is_header and any(map(_FIELD.fullmatch, _cells(line))) and not _is_status_row(line):
            rows = [row for row in lines[index + 2 :] if "|" in row]
            taken = index + 1 + len(rows)
            for name, value in zip(_cells(line), _cells(below[1]), strict=False):
                if found := _FIELD.fullmatch(name):
                    yield ("entry" if len(rows) > 1 else found[1]), value
        elif not (found := _FIELD.fullmatch(line)):
            yield "", line
        elif not found[2] and _is_status(found[1]) and below and not re.search(r"\||\w:", below[0]):
            yield found[1], below[0]
            taken = index + 1
        elif not found[2] and (items := list(takewhile(_LIST_ITEM.match, lines[index + 1 :]))):
            yield found[1], ", ".join(_LIST_ITEM.sub("", item) for item in items)
            taken = index + len(items)
        else:
            yield found[1], found[2].strip(" |")


def _is_status_row(line: str) -> bool:
    """Such as `| Status | Accepted |` above a table's rule."""
    cells = _cells(line)
    return len(cells) == 2 and bool(ANY_WORD.search(cells[1])) and not _FIELD.fullmatch(cells[1])


def _is_status(label: str) -> bool:
    return bool(re.fullmatch(STATUS_LABEL, label, re.IGNORECASE))


def _labelled(label: str, text: str) -> Statement:
    if label.lower() in ("tags", "entry"):
        return Statement(text, "tags" if label.lower() == "tags" else "entry")
    if not _is_status(label):
        return Statement(f"{label} {text}", "remark")
    # A link around the whole statement: [Superseded by ADR 9](0009-new.md)
    if (link := LINK.fullmatch(text)) and (opening := re.match(rf"(?i){_RELATION}|{ANY_WORD.pattern}$", link[1])):
        text = f"{opening[0]} [{link[1][opening.end() :]}]({link[2]})"
    return Statement(text, "status")


def _sentence(text: str, is_prominent: bool) -> Iterator[Statement]:
    """Further down, "this decision was rejected" may be about an option, unless it names the record as such."""
    if (found := _ABOUT_ITSELF.search(text)) and (found["subject"] or found["supersedes"]):
        is_named = (found["subject"] or "").lower() != "decision"
        if is_prominent or is_named or _IS_RELATION.match(found["said"]):
            yield Statement(found["said"], "remark")


def _under_label(label: str, prose: str) -> Iterator[Statement]:
    """Reads a section that is headed "Status" or "Superseded by" as statements."""
    for own_label, text in _fields(_lines(prose)):
        sentence = None if own_label else _ABOUT_ITSELF.search(text)
        yield _labelled(own_label or label, _LIST_ITEM.sub("", text[: sentence.start()] if sentence else text))
        yield from _sentence(text, is_prominent=True) if sentence else ()


def _of_section(part: Section, is_head: bool) -> Iterator[Statement]:
    heading = _FIELD.fullmatch(part.heading.lstrip("0123456789"))
    if heading and heading[1].lower() != "state":
        yield from [_labelled(heading[1], heading[2])] if heading[2] else ()
        yield from _under_label(heading[1], part.prose)
    elif is_head or FURTHER_READING.fullmatch(part.heading) or _ABOUT_THE_RECORD.fullmatch(part.heading):
        for label, text in _fields(_lines(part.prose)):
            if label and (is_head or _IS_RELATION.fullmatch(label)):
                yield _labelled(label, text)
            elif opening := _OPENS_WITH_STATUS.match(text):
                yield Statement(opening[1], "remark")
            else:
                yield from _sentence(text, is_prominent=True)
    else:
        for found in islice(_THIS_RECORD.finditer(part.prose), 3):
            start = max(part.prose.rfind("\n", 0, found.start()) + 1, found.start() - 100)
            for text in _lines(part.prose[start : found.end() + 400])[:1]:
                yield from _sentence(text, is_prominent=False)


def _entries(parts: list[Section], top: Section | None) -> list[Section]:
    """If the file is a log of several decisions, returns the section that starts each."""
    numbered = [part for part in parts if _ENTRY.match(part.heading) and part is not top]
    titles = [part for part in parts if part.level == 1]
    if len(titles) > 1 and sum(bool(_HAS_STATUS.search(part.text[:300])) for part in parts) > 1:
        return titles
    with_field = [part for part in parts if part.level and part is not top and _HAS_STATUS.search(part.prose[:300])]
    return next((found for found in (numbered, with_field) if len(found) > 1), [])


def _of_body(parts: list[Section]) -> Iterator[Statement]:
    """A status under some other heading than the title belongs to an option, a task, or one entry of a log."""
    top, above = title_section(parts), list[Section]()
    entries = set(map(id, _entries(parts, top)))
    for part in parts:
        above = [parent for parent in above if 0 < parent.level < part.level]
        is_nested = any(parent is not top and not _ABOUT_THE_RECORD.fullmatch(parent.heading) for parent in above)
        above.append(part)
        is_in_entry = any(id(one) in entries for one in above)
        is_head = not part.level or part is top or part.heading.lower() == "metadata" or id(part) in entries
        for statement in _of_section(part, is_head):
            is_a_parts = is_in_entry or (is_nested and statement.place == "status")
            yield Statement(statement.text, "entry") if is_a_parts and statement.place != "tags" else statement


def _front_lines(front: FrontMatter, key: str) -> list[str]:
    written = front.text(key)
    is_list = written.startswith("- ") or (written.startswith("[") and not re.search(r"\]\(|^\[\[", written))
    return _lines(", ".join(front.items(key)) if is_list else written)


def statements(front: FrontMatter, parts: list[Section], title: str) -> Iterator[Statement]:
    for key in front:
        if label := "status" if _is_status(key) and key != "state" else _FRONT_LABELS.get(key):
            yield from (_labelled(label, line) for line in _front_lines(front, key))
    if marked := _MARKED_TITLE.search(title[:300]):
        yield Statement(marked[1] or marked[2], "remark")
    yield from islice(_of_body(parts), _MAX_STATEMENTS)
