"""Reads a skill's folder as one record."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cairn_cli.importer.formats import front_matter
from cairn_cli.importer.formats.page import Skipped
from cairn_cli.importer.instructions.agent_files import DOCS_FOLDER, TOOL_FOLDERS
from cairn_cli.importer.record import Reading, Record, Remark
from cairn_client.attachments import read_folder
from cairn_client.files import BadFile, read_text, shown, with_lf
from cairn_core.attachments import SEARCHED_BYTES, as_text
from cairn_core.errors import InvalidArgument
from cairn_core.kinds.skills import SKILL_FILE, Skill, folder_name, problems, read_skill

_OWN_NAMES = (SKILL_FILE, "scripts", "references", "assets")
_SIGNS_OF_A_PROJECT = ("AGENTS.md", "CLAUDE.md", "docs", "src", *(set(TOOL_FOLDERS) - {".github"}))
_STANDARD_KEYS = ("name", "description", "license", "compatibility", "metadata", "allowed-tools")
_MAX_TAGS, _MAX_TAG_CHARS = 20, 64


def _skill_in(path: Path) -> Skill:
    with suppress(BadFile):
        return read_skill(read_text(path))
    return Skill("")


def file_in(folder: Path, names: Collection[str]) -> Path | None:
    """Finds the folder's SKILL.md. A `skill.md` in lower case needs more proof, as it may be a page about skills."""
    if SKILL_FILE in names:
        return folder / SKILL_FILE
    for path in (folder / name for name in names if name.lower() == SKILL_FILE.lower()):
        if folder.parent.name == "skills" or {"name", "description"} <= _skill_in(path).keys.keys():
            return path
    return None


def owns(skill_file: Path, name: str) -> bool:
    """Whether an entry of the folder belongs to the skill. At a project's top, or in its docs, most entries do not."""
    folder = skill_file.parent
    if folder.parent.name == "skills" or name in (*_OWN_NAMES, skill_file.name):
        return True
    is_project = os.path.lexists(folder / ".git") and any(os.path.lexists(folder / n) for n in _SIGNS_OF_A_PROJECT)
    return not (is_project or folder.name == "skills" or DOCS_FOLDER.fullmatch(folder.name.lower()))


def holder_of(path: Path) -> Path | None:
    """The SKILL.md of the outermost skill that holds the path. A stray one far above it does not count."""
    holder, below = None, path
    for folder in path.parents:
        with suppress(OSError):
            names = [n.name for n in folder.iterdir()] if below.name.lower() == "skill.md" else [SKILL_FILE]
            if (found := file_in(folder, names)) and found.exists() and owns(found, below.name):
                is_surely_one = folder.parent.name == "skills" or _skill_in(found).name == folder.name
                holder = found if is_surely_one or found == path else holder
        if os.path.lexists(folder / ".git"):
            break
        below = folder
    return holder


def _notes(path: Path, text: str, skill: Skill) -> list[str]:
    notes = [f"Some clients will not load it, since {problem}." for problem in problems(text)]
    if path.name != SKILL_FILE:
        notes.append(f"It is stored as {SKILL_FILE}, which is the name that clients look for.")
    if skill.name and folder_name(skill.name) != path.parent.name:
        notes.append(f"Its `name` is not its folder's, so it will be synced into {folder_name(skill.name)}/.")
    if own_keys := [key for key in skill.keys if key not in _STANDARD_KEYS]:
        notes.append(f"These keys are kept, but only some clients read them: {', '.join(own_keys[:10])}.")
    return notes


def read(path: Path, ignored: Collection[Path], reading: Reading) -> None:
    """`ignored` is what git ignores in its folder."""
    text, folder = read_text(path), path.parent
    if not (skill := read_skill(text)).body:
        raise Skipped("It has no description and no text, so its folder is not a skill.")
    others = [entry for entry in folder.iterdir() if not owns(path, entry.name)]
    try:
        files = read_folder(folder, {*others, *ignored} - {path})
    except BadFile as failure:
        raise BadFile(path, f"The skill is left out. {shown(failure.path)}: {failure.cause}") from None
    except InvalidArgument as refusal:
        raise BadFile(path, f"The skill is left out. {refusal.message}") from None
    tags = front_matter.split(with_lf(text))[0].items("tags")
    record = Record(path, skill.name or folder.name.strip(), skill.body, "skill")
    record.tags = [tag for tag in dict.fromkeys(tags) if len(tag) <= _MAX_TAG_CHARS][:_MAX_TAGS]
    record.included = [folder / file.path for file in files if file.path != path.name]
    record.attached = [replace(file, path=SKILL_FILE) if file.path == path.name else file for file in files]
    notes = _notes(path, text, skill)
    if sum(len(file.data) for file in files if as_text(file.data)) > SEARCHED_BYTES:
        notes.append(f"Search covers {SEARCHED_BYTES >> 20} MiB of its text files, the smallest first.")
    if others:
        notes.append(f"Its folder holds other things, so the skill has only {', '.join(_OWN_NAMES)}.")
    reading.records.append(record)
    reading.notes += [Remark(path, note) for note in notes]
    reading.skipped += [
        Remark(each, "Git ignores it, so it is left out of its skill.")
        for each in ignored
        if each != path and owns(path, each.relative_to(folder).parts[0])
    ]
