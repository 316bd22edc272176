"""A memory as one Markdown file, as `cairn export` and the git mirror write it and `cairn import` reads it."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import yaml

from cairn_core.content import FIELDS
from cairn_core.vocabulary import NOTICE

FORMAT_KEY = "cairn_format"  # tells these files from other Markdown with an `id`

_ORDER = (
    "id",
    "revision",
    "title",
    "kind",
    "scope",
    "trust",
    "status",
    "status_reason",
    "task_state",
    "author",
    "source",
    "tags",
    "anchors",
    "review_by",
    "approved_by",
    "approved_at",
    "approved_via",
    "latest_revision",
    "pending_revision",
    "supersedes",
    "supersedes_all",
    "proposed",
    "superseded_by",
    "promoted_to",
    "refers_to",
    "flags",
    "created_at",
    "updated_at",
)
_FIELDS = tuple(name for name in dict.fromkeys((*_ORDER, *FIELDS, "task_notes")) if name != "body")
_MAX_SLUG_BYTES = 60  # with the id, far below the 255 of a name and the 260 of a Windows path
_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NAME = re.compile(rf"[^/]+--({_ID})\.md")
_FILES_FOLDER = re.compile(rf"(?:.*/)?{_ID}(?:/\d+)?\.files", re.DOTALL)
_GITS_OWN = re.compile(r"(?<![^/])(?=_*(?:\.git|gi[^/]*~\d))", re.IGNORECASE)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Escapes keep a value on one line, where it cannot pose as a field or end the front matter."""
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=None if text.isprintable() else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def render_document(memory: Mapping[str, Any]) -> str:
    """From the public JSON fields; empty ones are left out. Write it as UTF-8, with no newline translation."""
    fields = {"notice": NOTICE, FORMAT_KEY: 1} | {name: memory[name] for name in _FIELDS if memory.get(name)}
    fields |= {name: FIELDS[name].plain(value) for name, value in fields.items() if name in FIELDS}
    front_matter = yaml.dump(fields, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=2**30)
    return f"---\n{front_matter}---\n\n{memory['body']}\n"


def document_body(after_front_matter: str) -> str:
    """The exact body, from all that follows the front matter's closing line."""
    return after_front_matter.removeprefix("\n").removesuffix("\n")


def _slug(title: str) -> str:
    """In lower case and without accents, which some file systems would fold or recompose."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", title).casefold() if not unicodedata.combining(c))
    words = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", bare)))
    return words.encode()[:_MAX_SLUG_BYTES].decode(errors="ignore").rstrip("-") or "memory"


def document_name(memory: Mapping[str, Any]) -> str:
    """`title-words--ID.md`: unique, and valid on Linux, macOS and Windows.

    A new title gives a new name. Find the old file by `document_id`, and remove it.
    """
    return f"{_slug(memory['title'])}--{memory['id']}.md"


def document_id(name: str) -> str | None:
    """The memory that a file of this name holds, or None for a name that Cairn did not make."""
    found = _NAME.fullmatch(name)
    return found[1] if found else None


def files_folder(name: str) -> str:
    """The folder, beside the document of this name, that holds its memory's files."""
    return f"{document_id(name) or name.removesuffix('.md')}.files"


def is_files_folder(path: str) -> bool:
    return bool(_FILES_FOLDER.fullmatch(path))


def exported_path(path: str) -> str:
    """`.gitignore` becomes `_.gitignore`. Git would obey it, and a host refuses a push with a bad `.gitmodules`."""
    return _GITS_OWN.sub("_", path)
