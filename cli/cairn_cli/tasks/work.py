"""`cairn task add`, `edit`, `list`, `show`, `claim`, `report` and `reopen`."""

from itertools import islice
from pathlib import Path

from cairn_cli.memories.attachments import attached, print_files
from cairn_cli.memories.reads import given, headline, review_line
from cairn_cli.memories.writes import text_of
from cairn_cli.output import Json, block_quote, counted, named, one_line, print_json, quoted
from cairn_client import tasks
from cairn_client.configuration import find_scope
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument, require_one_of
from cairn_core.kinds.tasks import OBSTACLES, SETTINGS

_PAGE_ROWS = 100
_SHOWN_CLAIMS = 10


def _set(spec: Json) -> Json:
    """Drops the settings that are empty, but keeps a priority of 0."""
    return {name: value for name, value in spec.items() if value not in (None, "", [])}


def _minute(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC"


def _claim_line(claim: Json) -> str:
    when = f"until {_minute(claim['expires_at'])}" if claim["state"] == "working" else _minute(claim["started_at"])
    details = [f"exit status {claim['exit_status']}" if claim.get("exit_status") else "", claim.get("reason", "")]
    return ", ".join(filter(None, [f"{named(claim['holder'])}: {claim['state']}", when, *details]))


def _described(task: Json) -> str:
    lines = [headline(task)]
    for name, value in task.get("spec", {}).items():
        overdue = " (overdue)" if name == "due" and task.get("is_overdue") else ""
        lines.append(one_line(f"{name}: {', '.join(value) if isinstance(value, list) else value}{overdue}"))
    if claim := task.get("claim"):
        lines.append(_claim_line(claim))
    if obstacle := task.get("obstacle"):
        lines.append(OBSTACLES.get(obstacle, str(obstacle)))
    return "\n  ".join(lines)


def _print_whole(found: Json) -> None:
    print(found["notice"], _described(found["task"]), sep="\n\n")
    print_files(found["task"])
    print(f"\n{block_quote(found['task']['body'])}")
    if omitted := found.get("notes_omitted"):
        print(f"\nNot shown: {counted(omitted, 'earlier note')}.")
    for note in found["notes"]:
        print(f"\nUnreviewed note by {named(note['author']['name'])} ({note['state']}, {_minute(note['created_at'])}):")
        print(block_quote(note["text"]))


def _print_written(verb: str, written: Json) -> None:
    task = written["memory"]
    print(verb, _described(task))
    print_files(task)
    if review := written.get("review"):
        print(review_line(review))
    elif "schedule" in task.get("spec", {}) and task["trust"] != "approved" and not task.get("enabled"):
        if task["scope"] == "personal":
            print("It runs once you have confirmed it, on its page in the portal.")
        else:
            print(f"It runs once it is approved. To ask: cairn update {task['id'][:8]} --request-review")


def add(words: list[str], file: Path | None, fields: Json, spec: Json, paths: list[Path], as_json: bool) -> None:
    body, server = text_of(words, file), Server.configured()
    files = attached(server, paths) if paths else []
    made = server.call("memory_create", kind="task", body=body, **given(fields | {"spec": _set(spec), "files": files}))
    if as_json:
        return print_json(made)
    _print_written("Added" if made["created"] else "Already added:", made)
    if made["memory"]["scope"] == "personal":
        choices = f": {', '.join(made['scopes'])}" if made.get("scopes") else ""
        print(f"Only you can see it. To share a task, give --scope{choices}.")
    return None


def edit(task_id: str, settings: Json, clear: list[str], as_json: bool) -> None:
    cleared = {require_one_of("--clear", name.replace("-", "_"), SETTINGS): None for name in clear}
    if not (changes := cleared | {name: value for name, value in settings.items() if value is not None}):
        raise InvalidArgument("Say what to change, with a setting's option or with --clear.")
    server = Server.configured()
    task = server.call("task_get", id=task_id)["task"]
    newest = server.memory(task["id"], task.get("pending_revision", task["revision"]))  # which the server builds on
    spec = _set(newest.get("spec", {}) | changes)
    change = {"spec": spec} if spec else {"clear": ["spec"]}
    changed = server.call("memory_update", id=task["id"], expected_revision=task["latest_revision"], **change)
    return print_json(changed) if as_json else _print_written("Updated", changed)


def list_(scope: str, states: list[str], mine: bool, limit: int, as_json: bool) -> None:
    server, asked = Server.configured(), {"scope": find_scope(scope), "states": states, "mine": mine}
    found = server.call("task_list", limit=min(limit, _PAGE_ROWS), **asked)
    while (offset := found.get("next_offset")) and (wanted := limit - len(rows := found["results"])) > 0:
        found = server.call("task_list", limit=min(wanted, _PAGE_ROWS), offset=offset, **asked)
        found["results"] = rows + found["results"]
    if as_json:
        return print_json(found)
    if rows := found["results"]:
        print(found["notice"], *map(_described, rows), sep="\n\n", end="\n\n")
    total = counted(found["total"], "task")
    return print(f"{len(rows):,} of {total}. --limit shows more." if len(rows) < found["total"] else f"{total}.")


def show(task_id: str, as_json: bool) -> None:
    server = Server.configured()
    found = server.call("task_get", id=task_id)
    found["task"] |= server.memory(found["task"]["id"], found["task"]["revision"])
    if as_json:
        return print_json(found)
    _print_whole(found)
    if found["dependencies"]:
        print("\nDepends on:")
    for needed in found["dependencies"]:
        print(f"- {needed['id'][:8]} {needed['task_state'] or 'ended unfinished'}: {quoted(needed['title'])}")
    if next_run := found.get("next_run_at"):
        print(f"\nNext run: {_minute(next_run)}")
    if found["claims"]:
        print("\nLatest claims and runs:")
    for earlier in islice(found["claims"], _SHOWN_CLAIMS):
        print(f"- {_claim_line(earlier)}")
    return None


def claim(scope: str, options: Json, as_json: bool) -> None:
    claimed = tasks.claim(Server.configured(), "task_claim", scope=find_scope(scope), **options)
    if as_json:
        return print_json(claimed)
    if not claimed["task"]:
        return print(one_line(claimed["message"]))
    _print_whole(claimed)
    if (held := claimed["claim"])["state"] != "working":
        return print(f"\n{one_line(claimed['message'])}")
    print(f"\nIt is yours until {_minute(held['expires_at'])}. To renew, finish or hand over:")
    return print(f"  cairn task report {held['id']} working|done|failed|released --note TEXT")


def _note(typed: str) -> str:
    return text_of([typed], None) if typed else ""


def report(claim_id: str, state: str, note: str, as_json: bool) -> None:
    reported = tasks.report(Server.configured(), claim=claim_id, state=state, note=_note(note))
    if as_json:
        return print_json(reported)
    until = f" until {_minute(reported['claim']['expires_at'])}" if state == "working" else ""
    return print(f"Task {reported['id']}: {reported['task_state']}{until}.")


def reopen(task_id: str, note: str, as_json: bool) -> None:
    server = Server.configured()
    server.call("task_reopen", id=task_id, note=_note(note))
    found = server.call("task_get", id=task_id)
    return print_json(found) if as_json else print(_described(found["task"]))
