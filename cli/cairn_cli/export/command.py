"""`cairn export`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from cairn_cli.export import agents_block, attachments, stale_files, table_rows, task_notes
from cairn_cli.importer.sync.inventory import Inventory
from cairn_cli.memories.revisions import get_revisions
from cairn_cli.output import Json, counted, print_json
from cairn_client.configuration import require_scope
from cairn_client.files import project_root, read_if_there, shown, with_lf, write_text
from cairn_client.transport import Server
from cairn_core.memory_files import FORMAT_KEY, document_name, render_document
from cairn_core.scopes import PERSONAL, scope_path
from cairn_core.vocabulary import NOTICE


def _fetch(scope: str, history: bool = False, descendants: bool = False, **filters: str) -> list[Json]:
    server = Server.configured()
    rows = server.memories_of(scope, **filters, **({"descendants": "true"} if descendants else {}))

    def numbers(row: Json) -> Sequence[int]:
        return range(1, row["latest_revision"] + 1) if history else [row["revision"]]

    found = get_revisions(server, ((row["id"], number) for row in rows for number in numbers(row)))
    memories = []
    for row in rows:
        if memory := found.get((row["id"], row["revision"])):  # unless it was purged meanwhile
            memory = {name: value for name, value in row.items() if name not in ("snippet", "cut")} | memory
            earlier = [found[name] for number in numbers(row) if (name := (row["id"], number)) in found]
            memories.append(memory | {"history": earlier} if history else memory)
    return memories


def _with_links(memories: list[Json]) -> list[Json]:
    """Cairn lists those of the newest revision. For another, an import finds them again in the text."""
    server = Server.configured()
    entries = {
        e["id"]: e for scope in {memory["scope"] for memory in memories} for e in Inventory(server, scope).entries
    }
    for memory in memories:
        if (entry := entries.get(memory["id"], {})).get("refers_to") and entry["latest_revision"] == memory["revision"]:
            memory["refers_to"] = sorted(entry["refers_to"])
    return memories


def _report(scope: str, memories: list[Json], path: Path, as_json: bool, removed: int = 0) -> None:
    below = len({memory["scope"] for memory in memories} - {scope_path(scope), PERSONAL})
    if as_json:
        print_json({"scope": scope, "exported": len(memories), "removed": removed, "path": shown(path)})
    else:
        scopes = f"{scope} and {counted(below, 'scope')} below it" if below else scope
        print(f"Exported {counted(len(memories), 'memory', 'memories')} of {scopes} to {shown(path)}.")
        if removed:
            print(f"Removed {counted(removed, 'file')} of memories that are no longer there.")


def to_markdown(
    scope: str, folder: Path | None, status: str, history: bool, as_json: bool, descendants: bool = False
) -> None:
    scope, folder = require_scope(scope), folder or Path("cairn-export")
    memories = _with_links(_fetch(scope, history, descendants, status=status))
    top = scope_path(scope)
    top = memories[0]["scope"] if memories and top == PERSONAL else top  # which for a team's agent is its team
    server, paths = Server.configured(), {}
    for memory in memories:
        place = stale_files.folder_of(folder, top, memory["scope"])
        paths[memory["id"]] = place / document_name(memory)
        earlier = {place / "history" / memory["id"] / f"{r['revision']}.md": r for r in memory.get("history", [])}
        for path, revision in ({paths[memory["id"]]: task_notes.embed(server, memory)} | earlier).items():
            attachments.write_beside(server, path, revision)
            write_text(path, render_document(revision))
        table_rows.write_beside(server, paths[memory["id"]], memory)
    removed = stale_files.remove(server, folder, top, descendants, paths)
    _report(scope, memories, folder, as_json, removed)


def to_jsonl(
    scope: str, path: Path | None, status: str, history: bool, as_json: bool, descendants: bool = False
) -> None:
    scope = require_scope(scope)
    memories = _with_links(_fetch(scope, history, descendants, status=status))
    server = Server.configured()
    memories = [table_rows.embed(server, task_notes.embed(server, memory)) for memory in memories]
    rows = ({"notice": NOTICE, FORMAT_KEY: 1} | attachments.embed(server, memory) for memory in memories)
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    if path is None or path == Path("-"):
        sys.stdout.buffer.write(text.encode())
    else:
        write_text(path, text)
        _report(scope, memories, path, as_json)


def _warn_of_budget(block: agents_block.Block, path: Path, size: int, max_bytes: int) -> None:
    if block.titles_only or block.left_out:
        print(
            f"To keep {shown(path)} within {max_bytes:,} bytes, {block.titles_only:,} are there by title only, "
            f"and {block.left_out:,} are left out. --max-bytes changes that.",
            file=sys.stderr,
        )
    if block.rules_left_out:
        print(f"Among those: {counted(block.rules_left_out, 'standing rule')}.", file=sys.stderr)
    if size > max_bytes:
        print(
            f"The file is over {max_bytes:,} bytes all the same. Shorten the text outside the block.", file=sys.stderr
        )


def to_agents_md(
    scope: str,
    path: Path | None,
    only_check: bool,
    as_json: bool,
    descendants: bool = False,
    max_bytes: int = agents_block.MAX_FILE_BYTES,
) -> int:
    scope, path = scope_path(require_scope(scope)), path or project_root() / "AGENTS.md"
    listed = _fetch(scope, descendants=descendants, min_trust="approved")
    before = read_if_there(path)
    own_words = " ".join(agents_block.without_block(path, before).split())

    def is_there(memory: Json) -> bool:
        """What was imported from this very file would be read twice."""
        return f"/{path.name}" in memory["source"] and " ".join(memory["body"].split()) in own_words

    memories = [memory for memory in listed if memory["trust"] == "approved" and not is_there(memory)]
    own_bytes = agents_block.size_of(agents_block.with_block(path, before, ""))
    block = agents_block.build(scope, memories, max_bytes - own_bytes)
    after = agents_block.with_block(path, before, block.text)
    _warn_of_budget(block, path, len(after.encode()), max_bytes)
    is_current = with_lf(after) == with_lf(before)
    if not (only_check or is_current):
        write_text(path, after)
    counts = {"titles_only": block.titles_only, "left_out": block.left_out, "rules_left_out": block.rules_left_out}
    if as_json:
        outcome = {"up_to_date": is_current} if only_check else {"exported": block.whole}
        print_json({"scope": scope, "path": shown(path), **outcome, **counts})
    elif not only_check:
        print(f"Exported {counted(block.whole, 'memory', 'memories')} of {scope} to {shown(path)}.")
    elif is_current:
        print(f"{shown(path)} is up to date.")
    else:
        print(f"{shown(path)} is out of date. Run this command without --check, and commit the file.")
    return int(only_check and not is_current)
