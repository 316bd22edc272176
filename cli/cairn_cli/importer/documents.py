"""Decides what kind of document a file is, and turns it into records."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from cairn_cli.export.agents_block import without_block
from cairn_cli.importer.decisions import status
from cairn_cli.importer.decisions.status_words import ENDING_WORD, STATUS_LABEL
from cairn_cli.importer.formats import (
    aliases,
    antora,
    asciidoc,
    cairn_export,
    comments,
    front_matter,
    html_pages,
    images,
    markdown,
    restructured_text,
    review_dates,
    specs,
    templates,
)
from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.formats.markdown import Section
from cairn_cli.importer.formats.page import Page, Skipped, markup_of, stem_of
from cairn_cli.importer.instructions import agent_files, conventions
from cairn_cli.importer.instructions.includes import Includes
from cairn_cli.importer.record import OTHER_FIELDS, Reading, Record, Remark
from cairn_cli.output import Json
from cairn_client.files import BadFile, with_lf
from cairn_core.content import FIELDS
from cairn_core.memory_files import FORMAT_KEY, document_body
from cairn_core.text.page_links import page_name
from cairn_core.vocabulary import NOTE_KINDS

_DECISION_WORD = re.compile(r"(?<![a-z])(?:m?adrs?|decisions?)(?![a-z])", re.IGNORECASE)
_NUMBERED = re.compile(r"\d|.*\bm?adr\b.{0,20}\d|adr\d", re.IGNORECASE)
_INDEX_NAMES = ("readme", "index", "_index", "toc", "summary", "_sidebar", "contents")
_TEMPLATE_WORDS = re.compile(
    r"\d+|x+|n+|y{4}\w*|m?adr\d*|decisions?|records?|architecture|short|long|full|bare|minimal"
)
_PLACEHOLDER_TITLE = re.compile(
    r"(?:adr|number|[\W\dnx])*(?:[\[{<][^]}>]*\btitle\b[^]}>]*[]}>]+|(?:short )?title(?: of solved problem.*)?)",
    re.IGNORECASE,
)
_SECTION_NAME = re.compile(rf"{STATUS_LABEL}|context(?: and problem statement)?|(?:table of )?contents", re.IGNORECASE)
# What may stand above a page's title: a banner, a badge, a link, a field, or a directive of reStructuredText.
_NOT_A_PARAGRAPH = re.compile(r"\s*+(?:[^\w\s]|_|[\w -]{1,24}:|This (?:ADR|decision|record|document)\b|$)")
_ADDRESS = re.compile(r"[\w./-]{1,300}")
_LAYOUT_FOLDERS = ("_layouts", "_includes", "layouts", "_templates", "overrides")
_CLAUDE_KINDS = {"user": "context", "feedback": "lesson", "project": "context", "reference": "fact"}
_MAX_TITLE_CHARS = 300
_MAX_NOTED_COMMENTS = 50
_MAX_TEXT_CHARS = 2 * 1024 * 1024  # no request is larger
_MAX_WRITTEN_CHARS = 4 * _MAX_TEXT_CHARS


def _in_decision_folder(path: Path) -> bool:
    return any(map(_DECISION_WORD.search, path.parts[-3:-1]))


def _is_placeholder(path: Path, title: str) -> bool:
    return bool(_PLACEHOLDER_TITLE.fullmatch(title[:_MAX_TITLE_CHARS])) and _in_decision_folder(path)


def _is_template(path: Path, title: str) -> bool:
    """Whether it is a blank form. A real record about templates has a number, and other words in its name."""
    words = re.findall(r"[^\W_]+", stem_of(path).lower())
    others = [word for word in words if word not in ("template", "templates", "skeleton")]
    is_unnumbered = _in_decision_folder(path) and not re.search("[1-9]", stem_of(path))
    if others != words and (words != ["templates"] or _in_decision_folder(path)):  # a manual's chapter on them
        ends_so = words[-1] not in others or words[0] not in others
        if (is_unnumbered and ends_so) or all(map(_TEMPLATE_WORDS.fullmatch, others)):
            return True
    if re.search("[1-9]", stem_of(path)):
        return False  # even if its author left the template's title in
    return (is_unnumbered and path.parent.name.lower() in ("template", "templates")) or _is_placeholder(path, title)


def _is_decision(path: Path, parts: list[Section], standing: status.Standing) -> bool:
    headings = " ".join(part.heading.lower() for part in parts if part.level > 1)
    has_shape = "decision" in headings and bool(re.search("context|consequences|options", headings))
    if stem_of(path).lower() in _INDEX_NAMES:  # which may explain the format, with a status and all
        return bool(_NUMBERED.match(path.parent.name)) and bool(standing.stated or has_shape)
    is_numbered = bool(_NUMBERED.match(stem_of(path)))
    if _in_decision_folder(path):
        return is_numbered or has_shape or bool(standing.stated) or bool(_DECISION_WORD.search(path.parent.name))
    is_named = is_numbered and "adr" in stem_of(path).lower()
    return has_shape or is_named or (bool(standing.stated) and (is_numbered or "decision" in headings))


def _exported(path: Path, front: FrontMatter, rest: str, written: str) -> Record:
    if path.parent.name == front.text("id"):
        raise Skipped("An earlier revision.")
    if written.startswith("---\n"):  # nothing converted its line ends, so any CR is the body's own
        rest = front_matter.split(written)[1]
    names = (FORMAT_KEY, "id", "revision", "scope", "status", "status_reason", "superseded_by", "task_state")
    fields = {name: front.text(name) for name in names} | _content(front, FIELDS)
    fields["spec"] = specs.of_front_matter(front)
    fields |= {"body": document_body(rest), "triggers": _triggers(front), "refers_to": front.items("refers_to")}
    fields |= {name: front.records(name) or front.text(name) for name in ("files", "task_notes")}
    return cairn_export.read(path, fields)


def _triggers(front: FrontMatter) -> object:
    """Reads `triggers` only if it has a `pattern`, even a malformed one. Other tools use that key for keywords."""
    records = front.records("triggers")
    if records == [] or re.search(r"""\bpattern["']?\s*:""", front.written("triggers")):
        return records if records is not None else front.text("triggers")
    return None


def _content(front: FrontMatter, names: Iterable[str]) -> Json:
    return {name: front.items(name) if FIELDS[name].is_list else front.text(name) for name in names}


def _claude_memory(path: Path, front: FrontMatter, body: str, title: str) -> Record | None:
    kind = (front.text("type") or front.inside("metadata").text("type")).lower()
    is_in_its_folder = path.parent.name == "memory" and (path.parent / "MEMORY.md").exists()
    if not (is_in_its_folder or (kind in _CLAUDE_KINDS and "name" in front and not agent_files.lies_in_docs(path))):
        return None
    if (description := front.text("description")) not in body:
        body = f"{description}\n\n{body}".strip()
    tags = [kind] if kind in _CLAUDE_KINDS else []
    return Record(path, front.text("name") or title, body, _CLAUDE_KINDS.get(kind, "fact"), tags=tags, is_private=True)


def _name(path: Path) -> str:
    """The page's name. A README takes its folder's, except at a clone's top, whose name differs between machines."""
    stem = page_name(stem_of(path))
    is_its_folders = stem.lower() in ("readme", "index", "_index") and not (path.parent / ".git").exists()
    return unicodedata.normalize("NFC", (is_its_folders and path.parent.name.strip()) or stem.strip() or path.name)


def _title(path: Path, front: FrontMatter, parts: list[Section]) -> str:
    """The page's title. A heading below the first paragraphs counts only if it agrees with the file's name."""
    name = _name(path)
    heading = top.heading if (top := markdown.title_section(parts)) else ""
    if top and not parts[0].level and not all(map(_NOT_A_PARAGRAPH.match, parts[0].prose[:2000].split("\n\n"))):
        words = set(re.findall(r"[^\W_]{3,}", heading.lower())) & set(re.findall(r"[^\W_]+", name.lower()))
        heading = heading if words or (top.level == 1 and _NUMBERED.match(heading)) else ""
    if _SECTION_NAME.fullmatch(heading) or (top and top.level > 1 and markdown.FURTHER_READING.fullmatch(heading)):
        heading = ""
    return front.text("title") or heading or name


def _kind(front: FrontMatter, otherwise: str, notes: list[str]) -> str:
    written = front.text("kind")
    if (kind := "".join(re.findall("[a-z]+", written.lower())).removesuffix("s")) in NOTE_KINDS:
        return kind
    if written:
        notes.append(f"Its `kind` is none of {', '.join(NOTE_KINDS)}, so it is a {otherwise}.")
    return otherwise


def _is_index(path: Path, parts: list[Section], is_named: bool) -> bool:
    has_its_name = stem_of(path).lower() in _INDEX_NAMES
    if has_its_name and _in_decision_folder(path) and not is_named:
        return True  # of the records beside it, whatever else it explains
    return markdown.is_list_of_links(parts, may_explain=has_its_name or _in_decision_folder(path))


def _with_standing(record: Record, standing: status.Standing, parts: list[Section], notes: list[str]) -> None:
    record.status, record.superseded_by = standing.status, standing.superseded_by
    record.tags += standing.tags
    notes += standing.doubts
    if standing.is_decided:  # a proposal has replaced nothing yet
        record.supersedes = standing.supersedes
    if standing.status != "active":
        record.status_reason = f"Its file says: {standing.stated}"[:500]
    elif standing.is_proposed and record.kind == "decision":
        record.tags.append("proposed")
    elif ENDING_WORD.fullmatch(folder := record.path.parent.name):
        notes.append(f"It lies in {folder}/, but its own status does not say so, so that ends nothing.")
    elif not (standing.stated or standing.doubts) and record.kind == "decision" and _may_be_in_another_language(parts):
        notes.append("No status was understood in it, so it stays active.")


def _may_be_in_another_language(parts: list[Section]) -> bool:
    return not any(re.search(r"(?i)\b(?:the|and|decision|context)\b", part.text[:2000]) for part in parts[:20])


def _document(path: Path, page: Page, is_named: bool, notes: list[str]) -> list[Record]:
    front, body, parts = page.front, page.body, page.parts
    title = _title(path, front, parts)
    if memory := _claude_memory(path, front, body, title):
        return [memory] if memory.body else []
    if _is_template(path, title):
        raise Skipped("A template.")
    if _is_placeholder(path, title) or _SECTION_NAME.fullmatch(title):
        title = _name(path)
    standing = status.standing(front, parts, title)
    is_decision = _is_decision(path, parts, standing)
    is_record = is_decision and (standing.stated or _NUMBERED.match(path.stem) or _NUMBERED.match(path.parent.name))
    if not is_record and _is_index(path, parts, is_named):
        raise Skipped("An index.")
    if not body:
        return []

    record = Record(path, title, body, _kind(front, "decision" if is_decision else "fact", notes))
    record.tags, record.anchors = front.items("tags"), front.items("anchors")
    record.aliases = aliases.of(front)
    record.address = next(filter(_ADDRESS.fullmatch, map(front.text, ("slug", "permalink", "id"))), "")
    record.body = aliases.with_names(path, title, body, record.aliases)
    record.more = _content(front, OTHER_FIELDS)
    record.triggers = cairn_export.checked_triggers(path, _triggers(front))
    try:
        record.review_by = review_dates.review_by(front)
    except review_dates.UnclearDate as doubt:
        notes.append(str(doubt))
    if record.kind == "decision" or "status" in front:
        _with_standing(record, standing, parts, notes)
    elif standing.status != "active":
        notes.append(f"It says “{standing.stated[:120]}”, but is no decision record, so it stays active.")
    return [record]


def _grown_index(path: Path, page: Page, notes: list[str]) -> list[Record]:
    """Reads Claude Code's MEMORY.md, which starts as an index and may have gained notes of its own."""
    if markdown.is_list_of_links(page.parts):
        raise Skipped("An index.")
    records = conventions.read(path, page.front, page.parts, "context", notes=notes)
    for record in records:
        record.is_private = True
    return [record for record in records if not markdown.is_list_of_links(markdown.sections(record.body))]


def _page(path: Path, front: FrontMatter, text: str, is_named: bool) -> Page:
    markup = markup_of(path.name)
    may_be_a_view = markup == "html" and not (is_named or list(front))
    if may_be_a_view and (path.parent.name in _LAYOUT_FOLDERS or templates.has_tags(text)):
        raise Skipped("A site's layout or an application's view. To import it, name the file itself.")
    if markup in ("rst", "asciidoc") and not path.name.lower().endswith(".erb"):
        untagged = Page(front, text)
    else:
        untagged = templates.without_tags(front, text, path.name)
    if markup == "rst":
        body, left_out = comments.from_restructured_text(untagged.body)
        page = restructured_text.read(front, _trimmed(body))
        page.comments = left_out
    elif markup == "asciidoc":
        page = asciidoc.read(front, untagged.body, antora.component_of(path))
    elif markup == "html":
        page = html_pages.read(front, untagged.body)
    else:
        page = Page(aliases.logseq_properties(text) | front, "")
        page.body, page.comments = comments.from_markdown(untagged.body)
    page.warnings += untagged.warnings
    return page


def _trimmed(text: str) -> str:
    return text[text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1 :].rstrip()


def _require_at_most(path: Path, text: str, most: int) -> None:
    if len(text) > most:
        raise BadFile(path, f"It has {len(text):,} characters, too many for a memory. Split it.")


def _tidy(record: Record, warnings: list[str]) -> None:
    record.tags = list(dict.fromkeys(tag for written in record.tags for tag in _without_hashes(written)))
    record.title, record.warnings = " ".join(record.title[: 4 * _MAX_TITLE_CHARS].split()), list(warnings)
    if len(record.title) > _MAX_TITLE_CHARS:
        record.title = record.title[: _MAX_TITLE_CHARS - 1] + "…"


def _without_hashes(tag: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(r"(?:^|\s)#", tag)))) if tag.startswith("#") else [tag]


def read(path: Path, written: str, is_named: bool, reading: Reading, named_as: Path | None = None) -> list[Path]:
    """Returns the other files that this one asks to have imported.

    `is_named` says that the user gave this very file, and not a folder that holds it. `named_as` is a link to it.
    """
    text, notes, includes = with_lf(written), list[str](), None
    front, rest = front_matter.split(text)
    if FORMAT_KEY in front:
        reading.records.append(_exported(path, front, rest, written))
        return []
    front, rest = front_matter.split_all(text)
    if rest == text and front_matter.is_unclosed(text):
        notes.append("Its front matter has no closing ---, so it is read as text.")
    head = text[: len(text) - len(rest)]
    is_instructions = agent_files.is_instructions(named_as or path)
    rest, embedded = (rest, {}) if is_instructions else images.unembedded(rest)
    rest, left_out_images = markdown.without_embedded_images(rest)
    _require_at_most(path, rest, _MAX_WRITTEN_CHARS if markup_of(path.name) == "html" else _MAX_TEXT_CHARS)
    if is_instructions:
        page, includes = Page(front, without_block(path, rest)), Includes(path)
        if remarks := re.findall(r"(?m)^[ \t]*+(#.{1,100})", head):
            notes.append(f"Comments in its front matter are left out: {' '.join(remarks[:10])}")
        if page.body != rest:
            notes.append("The block that Cairn wrote in it is left out.")
        page.body, left_out = comments.from_markdown(page.body)
        notes += map(comments.note_on, left_out[:_MAX_NOTED_COMMENTS])
    else:
        page = _page(path, front, rest, is_named)
        if agent_files.has_an_instruction_name(path):
            notes.append("It lies among documentation, so it is read as a page, and not as instructions for agents.")
    if page.comments:
        reading.notes.append(Remark(path, "Text that is commented out is left out.", is_routine=True))
    page.body = _trimmed(page.body)
    page.parts = page.parts or markdown.sections(page.body)
    if left_out_images:
        page.warnings.append(f"Embedded images replaced by a placeholder: {left_out_images}.")

    if includes:
        records = conventions.read(path, front, page.parts, named_as=named_as, includes=includes, notes=notes)
        notes += includes.notes
    elif agent_files.is_memory_index(path):
        records = _grown_index(path, page, notes)
    else:
        for record in (records := _document(path, page, is_named, notes)):
            images.attach(record, embedded, reading)
    for position, record in enumerate(records):
        record.position = position
        _tidy(record, page.warnings)
    reading.records += records
    reading.notes += [Remark(path, note) for note in dict.fromkeys([*notes, *page.warnings])]
    if not records:
        reading.skipped.append(Remark(path, "It has no text of its own."))
    return includes.apart if includes else []
