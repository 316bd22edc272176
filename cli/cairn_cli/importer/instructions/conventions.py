"""Reads AGENTS.md, CLAUDE.md, Cursor rules and the like as one convention a section. Lines left out are reported."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.formats.markdown import Section, slug, title_section, without_comments
from cairn_cli.importer.instructions import conditions
from cairn_cli.importer.instructions.agent_files import INSTRUCTION_NAME
from cairn_cli.importer.instructions.includes import Includes
from cairn_cli.importer.record import Record
from cairn_core.briefs import ON_REQUEST
from cairn_core.text.titles import title_from, without_bullet

_COMMANDING = re.compile(r"\b(?:never|always|must|do not|don['’]t|no|only|avoid)\b|[.!。]$", re.IGNORECASE)
_MAX_SUBJECT_CHARS = 80


def _grouped(parts: list[Section], title: Section | None) -> list[list[Section]]:
    """Each main section with its subsections."""
    level = max(2, min((part.level for part in parts if part.level and part is not title), default=2))
    groups: list[list[Section]] = []
    for part in parts:
        if groups and (part.level > level and groups[-1][0].level and groups[-1][0] is not title):
            groups[-1].append(part)
        else:
            groups.append([part])
    return groups


def _says_more(body: str, first: Section) -> bool:
    """Whether the body has anything but its first heading, comments and horizontal rules."""
    text = without_comments(body).strip()
    return bool(re.search(r"[^-=*_\s]", text.partition("\n")[2] if first.level else text))


def _is_a_rule(heading: str) -> bool:
    """Whether a heading with no text below is itself a rule. A single word only labels an empty section."""
    return not re.fullmatch(r"[\W\d]*+[A-Za-z]*+\W*+", heading) and not INSTRUCTION_NAME.fullmatch(heading.lower())


def _sections(
    path: Path, parts: list[Section], top: Section | None, subject: str, includes: Includes | None, notes: list[str]
) -> Iterator[Record]:
    seen, groups, chapter = Counter[str](), _grouped(parts, top), ""
    unused: list[str] = []  # headings above others, until the title of one of those has named them
    for group, following in zip(groups, [*groups[1:], None], strict=False):
        first, written = group[0], "\n".join(part.text for part in group).strip()
        taken = len(includes.taken) if includes else 0
        body = includes.expanded(written, path).strip() if includes else written
        chapter = "" if first.level == 1 else chapter
        if not _says_more(body, first):
            is_short = len(first.heading) <= _MAX_SUBJECT_CHARS and not _COMMANDING.search(first.heading)
            leads = bool(first.level and following and following[0].level > first.level and is_short)
            if leads or body != written or not _is_a_rule(first.heading):
                if leads and not INSTRUCTION_NAME.fullmatch(first.heading.lower()):
                    chapter = "" if first is top else first.heading
                    unused.append(first.heading)
                if body and not leads and not INSTRUCTION_NAME.fullmatch(first.heading.lower()):
                    notes.append(f"“{first.heading or body[:80]}” has no text of its own, and is left out.")
                continue
        if first.level and first is not top:
            prefix = chapter or subject
            is_label = 0 < len(prefix) <= _MAX_SUBJECT_CHARS
            title = f"{prefix}: {first.heading}" if is_label and first.heading else first.heading or title_from(body)
        else:
            prose = first.prose if body == written and first.prose else without_comments(body)
            title = subject or without_bullet(title_from(prose))
        unused = [heading for heading in unused if heading not in title]
        name = slug(first.heading)
        part = f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1
        yield Record(path, title, body, "", part, included=includes.taken[taken:] if includes else [])
    notes += [f"“{heading}” has no text of its own, and is left out." for heading in unused]


def read(
    path: Path,
    front: FrontMatter,
    parts: list[Section],
    kind: str = "convention",
    *,
    named_as: Path | None = None,
    includes: Includes | None = None,
    notes: list[str],
) -> list[Record]:
    """`named_as` is the link by which agents know the file. `notes` is told of each line that is left out."""
    named_as = named_as or path
    top = title_section(parts) if sum(part.level == 1 for part in parts) < 2 else None
    if top and top.level > 1 and len(parts) == 1:
        top = None
    described = [text for key in ("description", "title", "name") if (text := front.text(key))]
    has_title = top and not INSTRUCTION_NAME.fullmatch(top.heading.lower())
    subject = top.heading if top and has_title else next(iter(described), "")
    records = list(_sections(path, parts, top, subject, includes, notes))
    if not records and described and not (includes and includes.apart):
        records = [Record(path, described[0], described[0], kind)]
    condition = conditions.condition(named_as, front)
    for record in records:
        record.kind, record.tags, record.anchors = kind, front.items("tags"), list(condition.anchors)
        record.tags += [ON_REQUEST] * condition.is_on_request
        record.is_private = any(".local." in one.name.lower() for one in (path, named_as))
        record.body = f"{record.body}\n\n{condition.sentence}".rstrip()
    for text in filter(None, [subject, *described]):
        if records and not any(text in record.body or text in record.title[:299] for record in records):
            records[0].body += f"\n\n{text}"
    if unread := [key for key in front if key not in ("description", "title", "name", "tags", *conditions.KEYS)]:
        notes.append(f"Front matter that is left out: {', '.join(unread[:20])}.")
    return records
