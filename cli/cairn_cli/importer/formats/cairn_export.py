"""Cairn's own export, and its git mirror."""

from pathlib import Path
from typing import Any

from cairn_cli.importer.formats import specs
from cairn_cli.importer.record import OTHER_FIELDS, Record
from cairn_cli.output import Json
from cairn_client.attachments import read_file
from cairn_client.files import BadFile
from cairn_core.attachments import LocalFile, decoded, require_safe_paths
from cairn_core.content import FIELDS
from cairn_core.errors import InvalidArgument
from cairn_core.memory_files import FORMAT_KEY, exported_path, files_folder
from cairn_core.vocabulary import STATUSES


def checked_triggers(path: Path, given: object) -> list[Any] | None:
    """Returns the triggers as the server stores them, so that a second import finds them unchanged."""
    if given is None:
        return None
    from cairn_core.triggers.definition import parse_triggers  # it loads RE2, and few files have triggers

    try:
        return parse_triggers(given)
    except InvalidArgument as error:
        raise BadFile(path, error.message) from None


def _attached(path: Path, listed: object) -> list[LocalFile]:
    """Reads a memory's files: from the record itself in JSON Lines, or from the folder beside a Markdown file."""
    if not (isinstance(listed, list) and all(isinstance(f, dict) and isinstance(f.get("path"), str) for f in listed)):
        raise BadFile(path, "`files` must be a list, in which each has a `path`.")
    folder, files = path.with_name(files_folder(path.name)), []
    try:
        require_safe_paths(file["path"] for file in listed)
        for file in listed:
            if "base64" in file:
                data = decoded(file["path"], str(file["base64"]))
            elif (place := folder / exported_path(file["path"])).resolve() != place:
                raise BadFile(place, "A link leads to it.")
            else:
                data = read_file(place, file["path"]).data
            files.append(LocalFile(file["path"], data, str(file.get("executable")).lower() == "true"))
    except (BadFile, InvalidArgument) as failure:
        raise BadFile(path, f"One of its files cannot be read. {failure}") from None
    return files


def _task_notes(path: Path, listed: object) -> list[Json]:
    if not (isinstance(listed, list) and all(isinstance(n, dict) and isinstance(n.get("text"), str) for n in listed)):
        raise BadFile(path, "`task_notes` must be a list, in which each has a `text`.")
    return [{"text": note["text"], "state": note.get("state") or "working"} for note in listed]


def read(path: Path, fields: Json) -> Record:
    """Trust, author and times are the server's to set, so they are not read."""

    def text(name: str) -> str:
        if not isinstance(value := fields.get(name) or "", str):
            raise BadFile(path, f"`{name}` must be text.")
        return value

    def texts(name: str) -> list[str]:
        values: Any = fields.get(name) or []
        if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
            raise BadFile(path, f"`{name}` must be a list of texts.")
        return values

    if str(fields[FORMAT_KEY]) != "1":
        raise BadFile(path, "A newer Cairn wrote it. Upgrade this one.")
    status, revision = text("status") or "active", str(fields.get("revision"))
    if status not in STATUSES:
        raise BadFile(path, f"`status` must be one of: {', '.join(STATUSES)}.")
    if not (text("id") and revision.isdecimal() and len(revision) < 10):
        raise BadFile(path, "It lacks its `id` or its `revision`.")
    is_kept = status in ("active", "superseded", "retired")  # no token can reject or promote
    return Record(
        path,
        text("title"),
        text("body"),
        text("kind") or "fact",
        spec=specs.checked(path, fields.get("spec")),
        tags=texts("tags"),
        anchors=texts("anchors"),
        review_by=text("review_by"),
        triggers=checked_triggers(path, fields.get("triggers")),
        attached=_attached(path, fields.get("files") or []),
        source=text("source"),
        status=status if is_kept else "retired",
        status_reason=text("status_reason") or ("" if is_kept else f"It was {status} where it came from."),
        is_private=text("scope") == "personal",
        more={name: texts(name) if FIELDS[name].is_list else text(name) for name in OTHER_FIELDS},
        rows=fields.get("rows"),
        exported_id=text("id"),
        exported_scope=text("scope"),
        exported_revision=int(revision),
        exported_successor=text("superseded_by"),
        exported_task_state=text("task_state"),
        exported_task_notes=_task_notes(path, fields.get("task_notes") or []),
        exported_links=texts("refers_to"),
    )
