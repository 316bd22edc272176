"""What an import did, with every file accounted for."""

import sys
from collections import Counter
from pathlib import Path

from cairn_cli.importer.record import Reading, Remark
from cairn_cli.importer.sync.item import Item
from cairn_cli.output import Json, counted, one_line, quoted
from cairn_client.files import shown
from cairn_core.scopes import PERSONAL

_ALWAYS_COUNTED = ("created", "updated", "unchanged")
_RARE = {"ended": "ended", "end_requested": "proposed for ending", "restore_requested": "proposed for restoring"}


def _item_json(item: Item) -> Json:
    record = item.record
    fields = {"path": shown(record.path), "title": one_line(record.title), "kind": record.kind, "action": item.action}
    known = {
        "status": record.status,
        "id": item.memory and item.memory["id"],
        "superseded_by": item.successor and shown(item.successor.record.path),
        "review": item.review_url,
        "gone": item.is_gone,
    }
    return fields | {name: value for name, value in known.items() if value}


def _remarks_json(remarks: list[Remark]) -> list[Json]:
    return [
        {"path": shown(remark.path), "cause": one_line(remark.cause)} | ({"routine": True} if remark.is_routine else {})
        for remark in sorted(dict.fromkeys(remarks), key=lambda remark: remark.path)
    ]


def _files(items: list[Item], reading: Reading) -> Json:
    """Each file counts once: as failed if any of it failed, or else as imported if any of it is."""
    failed = {remark.path for remark in reading.failed}
    records = [
        item.record for item in items if item.record.body and not (item.action == "failed" and item.record.attached)
    ]
    imported = {path for record in records for path in (record.path, *record.included)} - failed
    skipped = {remark.path for remark in reading.skipped} - imported - failed
    folders = sum(map(Path.is_dir, skipped))
    return {"imported": len(imported), "skipped": len(skipped) - folders, "failed": len(failed), "folders": folders}


def summarize(scope: str, items: list[Item], reading: Reading, dry_run: bool) -> Json:
    counts = Counter[str](item.action for item in items if item.action != "unchanged" or not item.is_gone)
    batches = Counter(item.batch_url for item in items if item.batch_url)
    return {
        "scope": scope,
        "dry_run": dry_run,
        **{action: counts[action] for action in (*_ALWAYS_COUNTED, *_RARE)},
        "reviews": sum(bool(item.review_url) for item in items),
        "batches": [{"url": url, "reviews": count} for url, count in batches.most_common()],
        "files": _files(items, reading),
        "memories": [_item_json(item) for item in items if item.action != "failed"],
        **{name: _remarks_json(getattr(reading, name)) for name in ("skipped", "notes", "failed")},
    }


def _print_remarks(label: str, remarks: list[Json]) -> None:
    routine: dict[str, list[str]] = {}
    for remark in remarks:
        if remark.get("routine"):
            routine.setdefault(remark["cause"], []).append(remark["path"])
        else:
            print(one_line(f"{label}: {remark['path']}: {remark['cause']}"))
    for cause, (first, *others) in routine.items():
        print(one_line(f"{label}: {first}{f' and {len(others):,} more' if others else ''}: {cause}"))


def _print_lines(summary: Json) -> None:
    for memory in summary["memories"]:
        action = memory["action"]
        if action in _RARE or (summary["dry_run"] and action != "unchanged"):
            done = f"{'would be ' if summary['dry_run'] else ''}{_RARE.get(action, action)}"
            labels = f"{memory['kind']}, {'gone' if memory.get('gone') else memory['status']}"
            print(one_line(f"{done}: {memory['path']}: {quoted(memory['title'])} ({labels})"))
    _print_remarks("skipped", summary["skipped"])
    _print_remarks("note", summary["notes"])
    for remark in summary["failed"]:
        print(one_line(f"failed: {remark['path']}: {remark['cause']}"), file=sys.stderr)


def _print_reviews(summary: Json, asked_for_review: bool) -> None:
    for batch in summary["batches"]:
        print(f"Awaiting review: {batch['reviews']:,}, at {batch['url']}")
    if others := summary["reviews"] - sum(batch["reviews"] for batch in summary["batches"]):
        url = next(memory["review"] for memory in summary["memories"] if "review" in memory)
        print(f"Awaiting review outside a batch: {others:,}, at {url.rpartition('/')[0]}")
    if summary["created"] and not (asked_for_review or summary["dry_run"] or summary["scope"] == PERSONAL):
        print("None of it is approved yet. To ask a maintainer, run this again with --request-review.")


def print_summary(summary: Json, asked_for_review: bool) -> None:
    _print_lines(summary)
    if hinted := summary["hints"]["changed"]:
        print(
            f"Git's history shows which code {counted(hinted, 'memory is', 'memories are')} about, which helps recall."
        )
    for note in summary["hints"]["notes"]:
        print(one_line(note))
    files = summary["files"]
    folders = f", and {counted(files['folders'], 'folder')} skipped" if files["folders"] else ""
    print(f"Files: {files['imported']:,} imported, {files['skipped']:,} skipped, {files['failed']:,} failed{folders}.")
    counts = [f"{summary[action]:,} {action}" for action in _ALWAYS_COUNTED]
    counts += [f"{len(summary[name]):,} {name}" for name in ("skipped", "failed")]
    counts += [f"{summary[action]:,} {words}" for action, words in _RARE.items() if summary[action]]
    print(f"{'Dry run for' if summary['dry_run'] else 'Imported into'} {summary['scope']}: {', '.join(counts)}.")
    _print_reviews(summary, asked_for_review)
