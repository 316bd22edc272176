"""Finds and reads the files under the given paths. Every file is read, or reported with a reason."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cairn_cli import git
from cairn_cli.importer import documents, old_versions, skills
from cairn_cli.importer.formats import json_lines
from cairn_cli.importer.formats.page import Skipped, markup_of
from cairn_cli.importer.instructions.agent_files import TOOL_FOLDERS, is_instructions, why_not_knowledge
from cairn_cli.importer.record import Reading, Remark
from cairn_client.files import BadFile, read_text, repository_of, with_lf
from cairn_core.kinds.tables import ROWS_SUFFIX
from cairn_core.memory_files import FORMAT_KEY, is_files_folder

_HIDDEN_BUT_READ = (*TOOL_FOLDERS, ".adr")
_OTHERS_WORK = ("node_modules", "vendor", "site-packages", "__pycache__")
# Documents that their owner would miss, as opposed to code and images.
_OTHER_DOCUMENTS = (
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".epub", ".tex", ".org", ".textile", ".wiki", ".mediawiki", ".pod"),
    *(".rdoc", ".ipynb", ".qmd", ".rmd", ".dita", ".typ"),
)
_SUBMODULE_MODE = "160000"
_BY_NAME = "To import it, name the {} itself."


@dataclass
class _Wanted:
    is_named: bool = False
    is_skill: bool = False
    named_as: Path | None = None  # a link to it that has an instruction file's name


def _ignored_in(folder: Path) -> set[Path]:
    """What git ignores in the folder, which is built or private. Empty if the folder itself is ignored."""
    if not repository_of(folder) or git.ask(folder, "check-ignore", "."):
        return set()
    found = git.ask_paths(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    return {folder / path for path in found}


def _is_ours(path: Path) -> bool:
    """Whether a JSONL file is an export or a memory graph. Most are logs and transcripts."""
    try:
        with path.open("rb") as file:
            start = file.read(1000)
    except OSError:
        return True  # reading it will name the cause
    return any(mark.encode() in start for mark in (f'"{FORMAT_KEY}"', '"entityType"', '"relationType"'))


def _is_another_checkout(folder: Path) -> bool:
    """Whether it is a worktree or a nested clone, whose files would look like edits of the real ones.

    A submodule is neither.
    """
    if not os.path.lexists(folder / ".git") or not repository_of(folder.parent):
        return False
    staged = git.ask(folder.parent, "--literal-pathspecs", "ls-files", "--stage", "--", folder.name)
    return not staged.startswith(_SUBMODULE_MODE)


def _folder_passed_over(folder: Path, ignored: set[Path]) -> Remark | None:
    if is_files_folder(folder.as_posix()):
        return Remark(folder, "The files of an exported memory, which go with it.", is_routine=True)
    if folder.name in _OTHERS_WORK:
        return Remark(folder, "A folder of dependencies.", is_routine=True)
    if folder.name.startswith(".") and folder.name not in _HIDDEN_BUT_READ:
        return Remark(folder, f"A hidden folder. {_BY_NAME.format('folder')}", is_routine=True)
    if folder in ignored:
        return Remark(folder, f"A folder that git ignores. {_BY_NAME.format('folder')}", is_routine=True)
    if old_versions.is_a_copy_by_name(folder):
        return Remark(folder, old_versions.CAUSE)
    if folder.is_symlink():
        return Remark(folder, f"A link to a folder. {_BY_NAME.format('folder')}")
    if _is_another_checkout(folder):
        return Remark(folder, f"A worktree or another clone. {_BY_NAME.format('folder')}")
    return None


def _file_passed_over(path: Path, top: Path, ignored: set[Path]) -> Remark | None:
    name, suffix = path.name.lower(), path.suffix.lower()
    is_json = suffix == ".jsonl" or name == "memory.json"
    if name.startswith("._") or not (is_json or markup_of(name) or is_instructions(path)):
        if suffix == ".txt":
            return Remark(path, f"Plain text. {_BY_NAME.format('file')}", is_routine=name.startswith("requirements"))
        if suffix in _OTHER_DOCUMENTS:
            return Remark(path, "A document in a format that Cairn does not read.")
        return Remark(path, "Not a document.", is_routine=True)
    if name.endswith(ROWS_SUFFIX):
        return Remark(path, "The rows of an exported table, which go with it.", is_routine=True)
    if ignored and path in ignored:
        return Remark(path, f"Git ignores it. {_BY_NAME.format('file')}")
    if is_json and path.stem.lower() != "memory" and not (path.is_file() and _is_ours(path)):
        return Remark(path, "JSONL that is neither Cairn's export nor a memory server's graph.")
    if path.is_symlink():
        if not (real := Path(os.path.realpath(path))).is_relative_to(top):
            return Remark(path, f"A link out of the folder. {_BY_NAME.format('file')}")
        if not ignored.isdisjoint((real, *real.parents)):
            return Remark(path, f"A link to a file that git ignores. {_BY_NAME.format('file')}")
    return None


def _walk(top: Path, reading: Reading) -> Iterator[tuple[Path, bool]]:
    """Yields each file, and whether it is a skill's SKILL.md, which stands for its whole folder."""

    def closed(failure: OSError) -> None:
        reading.failed.append(Remark(Path(failure.filename), f"{failure.strerror}."))

    def is_kept(remark: Remark | None) -> bool:
        reading.skipped.extend([remark] if remark else [])
        return not remark

    ignored = _ignored_in(top)
    for name, folders, names in os.walk(top, onerror=closed):
        folder = Path(name)
        if skill := skills.file_in(folder, names):
            folders[:], names = ([n for n in each if not skills.owns(skill, n)] for each in (folders, names))
            if is_kept(_file_passed_over(skill, top, ignored)):
                yield skill, True
        folders[:] = [n for n in sorted(folders) if n != ".git" and is_kept(_folder_passed_over(folder / n, ignored))]
        for path in (folder / name for name in sorted(names) if name != ".git"):
            if is_kept(_file_passed_over(path, top, ignored)):
                yield path, False


def _wanted(paths: Sequence[Path], reading: Reading) -> dict[Path, _Wanted]:
    """The files to read, by real path, so that each is read once however many links lead to it."""
    wanted: dict[Path, _Wanted] = {}
    for typed in map(Path, map(os.path.expanduser, paths)):
        reading.roots.append(given := Path(os.path.realpath(typed)))
        is_folder = os.path.isdir(given)  # noqa: PTH112 (Path.is_dir raises on a closed folder)
        named = given if is_folder else Path(os.path.realpath(typed.parent), typed.name)
        skill = skills.holder_of(named) if os.path.lexists(named) else None
        if skill and skill != named:
            reading.notes.append(Remark(named, "It is part of a skill, which is imported whole.", is_routine=True))
        for path, is_skill in _walk(given, reading) if is_folder and not skill else [(skill or named, bool(skill))]:
            real = Path(os.path.realpath(path)) if os.path.islink(path) else path  # noqa: PTH114
            file = wanted.setdefault(real, _Wanted())
            file.is_named |= not is_folder
            file.is_skill |= is_skill and real.name == path.name
            if real is not path:
                if is_folder:
                    reading.skipped.append(Remark(path, "A link to a file that is read under its own name.", True))
                is_page = markup_of(real.name) or real.suffix == ".txt"  # a link must not make rules of an .env
                if is_page and is_instructions(path) and not is_instructions(real):
                    file.named_as = file.named_as or path
    return wanted


def _read(path: Path, file: _Wanted, reading: Reading) -> list[Path]:
    if file.is_skill:
        skills.read(path, _ignored_in(path.parent), reading)
        return []
    if not file.named_as and (cause := why_not_knowledge(path)) and os.path.lexists(path):
        raise Skipped(cause)
    text, suffix = read_text(path), path.suffix.lower()
    if not text.strip():
        raise Skipped("It is empty.")
    if suffix in (".jsonl", ".ndjson", ".json"):
        before = len(reading.records) + len(reading.failed)
        json_lines.read(path, with_lf(text), reading)
        if before == len(reading.records) + len(reading.failed):
            raise Skipped("It is empty.")
        return []
    if markup_of(path.name) or suffix == ".txt" or is_instructions(file.named_as or path):
        return documents.read(path, text, file.is_named, reading, file.named_as)
    raise BadFile(path, "Its name does not end like Markdown, reStructuredText, AsciiDoc, HTML or JSONL.")


def _without_included(wanted: dict[Path, _Wanted], reading: Reading) -> None:
    """Drops a page that an instruction file includes, since it would be recalled twice."""
    included = {path for record in reading.records if not record.is_private for path in record.included}
    twice = {r for r in reading.records if r.path in included and r.kind == "fact" and not wanted[r.path].is_named}
    reading.skipped += [Remark(r.path, "Its text is imported with the file that includes it.") for r in twice]
    reading.records = [record for record in reading.records if record not in twice]


def read_all(paths: Sequence[Path]) -> Reading:
    reading = Reading()
    wanted = _wanted(paths, reading)
    waiting = deque(wanted)
    while waiting:
        path = waiting.popleft()
        try:
            asked = (skills.holder_of(other) or other for other in _read(path, wanted[path], reading))
            more = [other for other in dict.fromkeys(asked) if other not in wanted]
        except Skipped as reason:
            reading.skipped.append(Remark(path, str(reason)))
        except BadFile as failure:
            reading.failed.append(Remark(path, failure.cause))
        else:
            wanted |= {other: _Wanted(is_skill=skills.holder_of(other) == other) for other in more}
            waiting += more
    _without_included(wanted, reading)
    # Earlier releases made memories of a skill's other files, and a sync ends those.
    attached = {path for record in reading.records if record.attached for path in record.included}
    reading.skipped = [remark for remark in reading.skipped if remark.path not in attached]
    reading.read_whole = {*wanted, *attached} - {remark.path for remark in reading.failed}
    old_versions.pass_over(reading)
    return reading
