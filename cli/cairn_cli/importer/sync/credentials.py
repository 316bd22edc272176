"""For a record that was refused for a credential: finds where that is, and masks it."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from cairn_cli.importer.record import Record
from cairn_client.files import BadFile, read_text, shown, with_lf
from cairn_core.attachments import as_text
from cairn_core.text.titles import is_made_from, title_from, without_bullet

MASK = "[redacted]"
_MAX_ROUNDS = 5


@dataclass(frozen=True)
class Masked:
    record: Record
    places: list[str]  # each as `file:line`, or the file alone where the value is spelled another way there


def _places(record: Record, values: list[str]) -> list[str]:
    """Finds each value's line by searching the file, since a converted body has other line numbers."""
    places = []
    for path in (record.path, *record.included):
        with suppress(BadFile):
            text = with_lf(read_text(path))
            starts = {start for value in values for start in _starts(text, value.strip().partition("\n")[0])}
            places += [f"{shown(path)}:{line}" for line in sorted({text.count("\n", 0, s) + 1 for s in starts})]
    return places or [shown(record.path)]


def _starts(text: str, value: str) -> list[int]:
    starts = [-1]
    while len(starts) <= 20 and (start := text.find(value, starts[-1] + 1)) >= 0:
        starts.append(start)
    return starts[1:]


def masked(record: Record) -> Masked:
    """Scans as the server does. With nothing found, the record is unchanged and there are no places."""
    from cairn_core.scanning.secret_scan import SecretScanner

    cache_dir = Path(os.environ.get("CAIRN_CACHE_DIR") or platformdirs.user_cache_path("cairn"))
    scanner, original, found = SecretScanner(cache_dir), record, list[str]()
    for _ in range(_MAX_ROUNDS):  # one finding may hide another that overlaps it
        in_files = {file: text for file in record.attached if (text := as_text(file.data))}
        texts = (record.title, record.body, record.status_reason, *record.tags, *record.anchors, *in_files.values())
        values = sorted({value for text in texts for value in scanner.secrets_in(text)}, key=lambda v: (-len(v), v))
        if not values:
            break
        found += values

        def without(text: str, values: list[str] = values) -> str:
            for value in values:
                text = text.replace(value, MASK)
            return text

        fields = {name: without(getattr(record, name)) for name in ("title", "body", "status_reason")}
        lists = {name: list(map(without, getattr(record, name))) for name in ("tags", "anchors")}
        files = [replace(f, data=without(in_files[f]).encode()) if f in in_files else f for f in record.attached]
        record = replace(record, attached=files, **fields, **lists)  # type: ignore[arg-type]
    if not found:
        return Masked(record, [])
    if is_made_from(original.title, original.body):  # which may have cut a value short
        record.title = without_bullet(title_from(record.body))
    record.warnings = [*record.warnings, f"Values that look like credentials are masked: {len(found)}."]
    return Masked(record, _places(original, found[:20]))
