"""From the paths given to the records in them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from cairn_cli.client import git
from cairn_cli.client.files import BadFile, read_text, with_lf
from cairn_cli.client.importing import documents, instructions, json_lines
from cairn_cli.client.importing.record import Reading, Remark
from cairn_common.documents import FORMAT_KEY

_MARKDOWN = (".md", ".markdown", ".mdx", ".mdc")
_OTHER_MARKUP = (".adoc", ".asciidoc", ".rst")
_HIDDEN_BUT_READ = (".cursor", ".claude", ".github", ".adr")
_OTHERS_WORK = ("node_modules", "vendor", "site-packages", "ISSUE_TEMPLATE", "PULL_REQUEST_TEMPLATE")


def _ignored_in(folder: Path) -> set[Path]:
    """What git ignores there is built, or private. Naming an ignored folder overrides that."""
    if not git.repository_of(folder) or git.ask(folder, "check-ignore", "."):
        return set()
    found = git.ask_paths(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    return {folder / path for path in found}


def _is_ours(path: Path) -> bool:
    """Among a folder's JSONL files, most are logs and transcripts."""
    try:
        with path.open("rb") as file:
            start = file.read(1000)
    except OSError:
        return True  # reading it will name the cause
    return any(mark.encode() in start for mark in (f'"{FORMAT_KEY}"', '"entityType"', '"relationType"'))


def _walk(top: Path, reading: Reading) -> Iterator[Path]:
    def closed(failure: OSError) -> None:
        reading.failed.append(Remark(Path(failure.filename), f"{failure.strerror}."))

    ignored = _ignored_in(top)
    for folder, folders, names in os.walk(top, onerror=closed):
        folders[:] = sorted(
            name
            for name in folders
            if (name in _HIDDEN_BUT_READ or not name.startswith("."))
            and name not in _OTHERS_WORK
            and Path(folder, name) not in ignored
        )
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith("._")):
            suffix = path.suffix.lower()
            is_json = suffix == ".jsonl" or path.name.lower() == "memory.json"
            if not (is_json or suffix in _MARKDOWN + _OTHER_MARKUP or path.name == ".cursorrules"):
                continue
            if path in ignored:
                reading.skipped.append(Remark(path, "Git ignores it. To import it, name the file itself."))
            elif path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(top):
                reading.skipped.append(Remark(path, "A link out of the folder. To import it, name the file itself."))
            elif suffix in _OTHER_MARKUP:
                reading.skipped.append(Remark(path, "Not Markdown."))
            elif not is_json or path.stem.lower() == "memory" or (path.is_file() and _is_ours(path)):
                yield path


def _read(path: Path, is_named: bool, reading: Reading) -> None:
    text, suffix = read_text(path), path.suffix.lower()
    if not text.strip():
        raise documents.Skipped("It is empty.")
    if suffix in (".jsonl", ".ndjson", ".json"):
        json_lines.read(path, with_lf(text), reading)
    elif suffix in (*_MARKDOWN, ".txt") or instructions.is_instructions(path):
        documents.read(path, text, is_named, reading)
    else:
        raise BadFile(path, "Cairn imports Markdown and JSONL, and this has the name of neither.")


def read_all(paths: Sequence[Path]) -> Reading:
    reading = Reading()
    is_named: dict[Path, bool] = {}
    for given in (Path(os.path.realpath(os.path.expanduser(path))) for path in paths):  # noqa: PTH111
        reading.roots.append(given)
        if os.path.isdir(given):  # noqa: PTH112 (Path.is_dir raises on a closed folder)
            for path in _walk(given, reading):
                is_named.setdefault(Path(os.path.realpath(path)) if path.is_symlink() else path, False)
        else:
            is_named[given] = True
    for path, named in is_named.items():
        try:
            _read(path, named, reading)
        except documents.Skipped as reason:
            reading.skipped.append(Remark(path, str(reason)))
        except BadFile as failure:
            reading.failed.append(Remark(path, failure.cause))
    reading.read_whole = set(is_named) - {remark.path for remark in reading.failed}
    return reading
