"""The lines that a tool call adds to files, in each client's shape."""

# ruff: noqa: PTH113, PTH118, PTH123, PTH202

import json
import os
import re
from collections import Counter
from collections.abc import Iterator

from cairn_cli.output import Json

PATCH_MARK = "*** Begin Patch"

_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "path")
_WHOLE_TEXT_KEYS = ("content", "contents", "file_text", "code")
_OLD_KEYS = ("old_string", "oldString", "old_str")
_NEW_KEYS = ("new_string", "newString", "new_str")
_CELL_KEYS = ("new_source", "newCode")
_MAX_FILE_BYTES = 32 * 1024 * 1024


def _text(given: Json, keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if isinstance(value := given.get(key), list):
            value = "\n".join(str(line).removesuffix("\n") for line in value)
        if isinstance(value, str):
            return value.replace("\r\n", "\n").removeprefix("\ufeff")
    return None


def _on_disk(path: str) -> str:
    """Empty for a file that is new or cannot be read, so that every line counts as added."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _MAX_FILE_BYTES:
            return ""
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _beyond(old: list[str], new: list[str]) -> list[str]:
    """The lines of `new` that `old` lacks. A line that only moved does not count, but a second copy of one does."""
    left, added = Counter(old), []
    for line in new:
        if left[line] > 0:
            left[line] -= 1
        else:
            added.append(line)
    return added


def _replaced(text: str, replacements: list[Json]) -> list[str]:
    """The lines that the replacements add. They are applied to the file's text, since one may start in mid-line."""
    before, added = text, []
    for replacement in replacements:
        old, new = _text(replacement, _OLD_KEYS) or "", _text(replacement, _NEW_KEYS) or ""
        if old and old in text:
            everywhere = replacement.get("replace_all") or replacement.get("allow_multiple")
            text = text.replace(old, new, -1 if everywhere else 1)
        else:
            added += _beyond(_lines(old), _lines(new))
    return _beyond(_lines(before), _lines(text)) + added


def _cell_lines(notebook: str, cell_id: object) -> list[str]:
    try:
        for index, cell in enumerate(json.loads(notebook)["cells"]):
            if cell_id in (cell.get("id") or f"cell-{index}", f"cell-{index}"):
                return _lines("".join(cell["source"]))
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    return []


def added_by_tool(given: Json, folder: str, has_run: bool) -> Iterator[tuple[str, list[str]]]:
    """Each file's path and added lines. Once the call has run, the file no longer shows what it held."""
    steps = given.get("replacements") or given.get("edits") or [{}]
    by_path: dict[str, list[Json]] = {}
    for step in steps if isinstance(steps, list) else []:
        if isinstance(step, dict) and (name := _text(step, _PATH_KEYS) or _text(given, _PATH_KEYS)):
            by_path.setdefault(os.path.join(folder, name), []).append(given | step)
    for path, changes in by_path.items():
        if _text(changes[0], _WHOLE_TEXT_KEYS + _CELL_KEYS + _NEW_KEYS) is None:
            continue
        before, mode = "" if has_run else _on_disk(path), given.get("edit_mode") or given.get("editType")
        if (whole := _text(given, _WHOLE_TEXT_KEYS)) is not None:
            yield path, _beyond(_lines(before), _lines(whole))
        elif (cell := _text(given, _CELL_KEYS)) is None:
            yield path, _replaced(before, changes)
        elif mode != "delete":
            old = [] if mode == "insert" else _cell_lines(before, given.get("cell_id") or given.get("cellId"))
            yield path, _beyond(old, _lines(cell))


def added_by_shell(command: str | list[str], folder: str, has_run: bool) -> Iterator[tuple[str, list[str]]]:
    """Agents often write a file with a here-document or `sed`, especially after an edit was refused."""
    script = command if isinstance(command, str) else " ".join(command)
    is_redirected = ">" in script.replace(">&", "") and any(name in script for name in ("cat", "echo", "printf"))
    is_in_place = ("sed " in script or "perl " in script) and re.search(r" -\w*i| --in-place", script)
    if not (is_redirected or is_in_place or "tee" in script or "+++ " in script):  # most calls need not load the parser
        return
    from cairn_core.triggers.shell_writes import writes

    for path, text, appends in writes(command, folder):
        yield path, _beyond(_lines("" if appends or has_run else _on_disk(path)), _lines(text))


def added_by_patch(script: str, folder: str, has_run: bool) -> Iterator[tuple[str, list[str]]]:
    """For the patches of Codex and VS Code. A shell line may change folder before it applies one."""
    start, _, patch = script.replace("\r\n", "\n").partition(PATCH_MARK)
    if moved := re.match(r"""\s*cd\s+(["']?)(.+?)\1\s*&&""", start):
        folder = os.path.join(folder, moved[2])
    _, *parts = re.split(r"(?m)^[ \t]*\*\*\* (Add|Update|Delete) File: (.+)\n?", patch)
    for action, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        path, lines = os.path.join(folder, name.strip()), body.split("\n")
        if lines[0].startswith("*** Move to: "):
            yield path, []
            path = os.path.join(folder, lines[0].partition(": ")[2].strip())
        removed = [line[1:] for line in lines if line.startswith("-")]
        if action == "Add" and not has_run:
            removed = _lines(_on_disk(path))
        yield path, _beyond(removed, [line[1:] for line in lines if line.startswith("+")])
